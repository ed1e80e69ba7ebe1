name: faces_curriculum
description: >-
  A pretrained ResNet-18, its log-polar twin, and a twin that finds its own fixation, size and angle learn faces by
  the curriculum of Kapoor (2024). They are tested upright, rotated, scaled and corrupted.
data: orl_faces
size: 64
seeds: [0, 1, 2]
backbone: {use: timm, model: resnet18.tv_in1k, pretrained: true}
# Most steps go to the last stage, where all 40 people are present. With fewer, the twin's score depends on its seed.
schedule: {use: curriculum, epochs: 2, last_epochs: 20, batch_size: 32, lr: 1e-3, label_smoothing: 0.1}
gaze: {use: jitter, amount: 0.1}
augment: [flip]
arms:
  cartesian: {mapping: cartesian}
  logpolar: {mapping: logpolar}
  active: {mapping: logpolar, gaze: active}
evaluations: [accuracy, rotation_scale, corruptions]
