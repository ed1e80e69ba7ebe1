name: active_twin
description: Can a network that finds its own fixation, size and angle be right in every pose, without losing anything upright? Its rival is Cartesian trained with the same rotations, scales and shifts, for as much compute.
data:
  use: image_folder
  crop: 0.6
  copies: similar
  split_by: photo
  val: 0.1
  test: 0.2
  split_seed: 0
  white_level: null
  train_split: null
  val_split: null
  test_split: null
  exclude: []
  split_folders: true
  subfolders: auto
  path: ../../data/lfw128
  labelled: true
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
  use: plain
  epochs: 12
  batch_size: 32
  optimizer: adamw
  lr: 0.001
  momentum: 0.9
  weight_decay: 0.05
  warmup: 0.1
  decay: cosine
  label_smoothing: 0.1
gaze:
  use: center
test_gaze: null
readout:
  use: mean
augment:
- use: flip
  p: 0.5
- use: blur
  sigma: 2.0
  p: 0.5
- use: color_jitter
  brightness: 0.3
  contrast: 0.3
  saturation: 0.3
  hue: 0.03
  p: 0.8
arms:
  cartesian:
    mapping:
      use: cartesian
      wrap: true
      antialias: true
      learn: []
      learn_lr: null
    gaze:
      use: jitter
      amount: 0.05
      looks: 1
  cartesian augmented:
    mapping:
      use: cartesian
      wrap: true
      antialias: true
      learn: []
      learn_lr: null
    schedule:
      use: plain
      epochs: 13
      batch_size: 32
      optimizer: adamw
      lr: 0.001
      momentum: 0.9
      weight_decay: 0.05
      warmup: 0.1
      decay: cosine
      label_smoothing: 0.1
    augment:
    - use: flip
      p: 0.5
    - use: rotation
      surround: photo
      degrees: 180.0
    - use: zoom
      surround: photo
      least: 0.45
      most: 1.2
      p: 0.67
    - use: shift
      surround: photo
      amount: 0.15
    - use: blur
      sigma: 2.0
      p: 0.5
    - use: color_jitter
      brightness: 0.3
      contrast: 0.3
      saturation: 0.3
      hue: 0.03
      p: 0.8
  active cartesian:
    mapping:
      use: cartesian
      wrap: true
      antialias: true
      learn: []
      learn_lr: null
    gaze:
      use: jitter
      amount: 0.05
      looks: 1
    test_gaze:
      use: active
      glimpses: 3
      looks: 1
      steps: 1500
      lr: 0.008
      least_scale: 0.45
      most_shift: 0.3
      false_moves: 0.02
      jitter: 0.05
      blurred: 0.0
  active logpolar:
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
    augment:
    - use: flip
      p: 0.5
    - use: color_jitter
      brightness: 0.3
      contrast: 0.3
      saturation: 0.3
      hue: 0.03
      p: 0.8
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
- use: rotation_scale
  id: rotation_scale_black
  data: null
  split: null
  limit: null
  group: null
  surround: black
  disc: true
  angles:
  - 0.0
  - 45.0
  - 90.0
  - 135.0
  - 180.0
  scales:
  - 0.875
  - 0.75
  - 0.625
  - 0.5
  controls: false
- use: rotation_sweep
  id: null
  data: null
  split: null
  limit: null
  group: null
  surround: photo
  disc: true
  step: 20.0
- use: translation
  id: null
  data: null
  split: null
  limit: null
  group: null
  surround: photo
  shifts:
  - 0.15
  directions: 4
margin: null
precision: auto
compile: false
loggers: []
deterministic: false
photos: false
