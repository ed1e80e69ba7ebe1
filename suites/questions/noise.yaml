name: noise
description: >-
  Is log-polar more robust to pixel noise, or does its resampling merely smooth? First the condition of
  Kapoor (2024), where neither arm smooths. Then a twin that does, against Cartesian with the same resampling.
data: orl_faces
size: 64
resolution: 64   # so that the Cartesian arm gets the noisy pixels as they are
framing: full
seeds: [0, 1, 2, 3, 4, 5, 6, 7]   # from random weights, three leave the intervals too wide
backbone:        # ResNet-18 at half width, to suit a laptop
  {use: timm, model: resnet18, pretrained: false, options: {channels: [32, 64, 128, 256]}}
schedule: {use: curriculum, epochs: 16, lr: 2e-3}
gaze: jitter
augment: [flip]
arms:
  cartesian: {mapping: cartesian}
  kapoor2024: {mapping: kapoor2024}
  round trip: {mapping: round_trip}
  logpolar: {mapping: logpolar, baseline: round trip}
evaluations:
  - accuracy
  - {use: corruptions, names: [gaussian_noise, shot_noise, impulse_noise, speckle_noise]}
