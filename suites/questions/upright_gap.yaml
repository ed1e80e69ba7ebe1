# The epochs give every arm 320 steps on these faces. On other data, `--dry-run` shows each arm's steps.
name: upright_gap
description: >-
  Do the curriculum and the multitask loss of Kapoor (2024) narrow log-polar's gap on upright faces, at equal
  steps? Each log-polar arm is compared with the Cartesian arm of its own schedule.
data: orl_faces
size: 64
resolution: 64
framing: full
seeds: [0, 1, 2, 3, 4, 5, 6, 7]   # from random weights, three leave the intervals too wide
backbone:   # ResNet-18 at half width, to suit a laptop
  {use: timm, model: resnet18, pretrained: false, options: {channels: [32, 64, 128, 256]}}
schedule: {use: plain, epochs: 40, lr: 2e-3}
gaze: jitter
augment: [flip]
arms:
  cartesian: {mapping: cartesian}
  logpolar: {mapping: kapoor2024}
  cartesian curriculum:
    mapping: cartesian
    schedule: &curriculum {use: curriculum, epochs: 16, lr: 2e-3}
    baseline: cartesian curriculum
  logpolar curriculum: {mapping: kapoor2024, schedule: *curriculum, baseline: cartesian curriculum}
  cartesian multitask:
    mapping: cartesian
    schedule: &multitask {use: multitask, epochs: 40, lr: 2e-3, target: kapoor2024}
    baseline: cartesian multitask
  logpolar multitask: {mapping: kapoor2024, schedule: *multitask, baseline: cartesian multitask}
evaluations: [accuracy]
