name: faces_curriculum
description: A pretrained ResNet-18, its log-polar twin, and a twin that finds its own fixation, size and angle learn faces by the curriculum of Kapoor (2024). They are tested upright, rotated, scaled and corrupted.
data:
  use: orl_faces
  crop: 1.0
  copies: identical
  split_by: photo
  val: 0.1
  test: 0.3
  split_seed: 0
split: test
size: 64
resolution: 128
framing: disc
seeds:
- 0
- 1
- 2
backbone:
  use: timm
  model: resnet18.tv_in1k
  pretrained: true
  checkpoint: null
  head: auto
  class_order: null
  freeze: []
  options: {}
  mean: null
  std: null
  folder: null
schedule:
  use: curriculum
  epochs: 2
  batch_size: 32
  optimizer: adamw
  lr: 0.001
  momentum: 0.9
  weight_decay: 0.01
  warmup: 0.1
  decay: cosine
  label_smoothing: 0.1
  identities: true
  first: 4
  blur: true
  sigma: 5.0
  last_epochs: 20
gaze:
  use: jitter
  amount: 0.1
  looks: 1
test_gaze: null
readout:
  use: mean
augment:
- use: flip
  p: 0.5
arms:
  cartesian:
    mapping:
      use: cartesian
      wrap: true
      antialias: true
      learn: []
      learn_lr: null
  logpolar:
    mapping:
      use: logpolar
      wrap: true
      antialias: true
      learn: []
      learn_lr: null
      inner: 0.0
      outer: 1.0
      align: false
      fovea: 0.3
  active:
    mapping:
      use: logpolar
      wrap: true
      antialias: true
      learn: []
      learn_lr: null
      inner: 0.0
      outer: 1.0
      align: false
      fovea: 0.3
    gaze:
      use: active
      glimpses: 3
      looks: 1
      steps: 1500
      lr: 0.008
      least_scale: 0.45
      most_shift: 0.3
      false_moves: 0.02
      jitter: 0.05
      blurred: 0.6
evaluations:
- use: accuracy
  id: null
  data: null
  split: null
  limit: null
  group: null
  own_classes: false
- use: rotation_scale
  id: null
  data: null
  split: null
  limit: null
  group: null
  surround: photo
  disc: true
  angles:
  - 0.0
  - 45.0
  - 90.0
  - 135.0
  - 180.0
  scales:
  - 1.0
  - 0.875
  - 0.75
  - 0.625
  - 0.5
  controls: true
- use: corruptions
  id: null
  data: null
  split: null
  limit: null
  names:
  - gaussian_noise
  - shot_noise
  - impulse_noise
  - defocus_blur
  - glass_blur
  - motion_blur
  - zoom_blur
  - snow
  - frost
  - fog
  - brightness
  - contrast
  - elastic_transform
  - pixelate
  - jpeg_compression
  - speckle_noise
  - gaussian_blur
  - spatter
  - saturate
  severities:
  - 1
  - 2
  - 3
  - 4
  - 5
  jpeg: auto
  frost_photos: null
  released: null
  seed: 0
margin: null
precision: auto
compile: false
loggers: []
deterministic: false
photos: true
