name: active_digits
description: A small network trained on upright digits, with and without the active gaze, tested at every angle.
data:
  use: timm_dataset
  crop: 1.0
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
  source: torch/mnist
  root: ../../data/mnist
  image_key: null
  label_key: null
  download: false
split: test
size: 28
resolution: 56
framing: disc
seeds:
- 0
- 1
- 2
backbone:
  use: small_cnn
  width: 20
schedule:
  use: plain
  epochs: 1
  batch_size: 64
  optimizer: adamw
  lr: 0.01
  momentum: 0.9
  weight_decay: 0.01
  warmup: 0.1
  decay: cosine
  label_smoothing: 0.0
gaze:
  use: center
test_gaze: null
readout:
  use: mean
augment: []
arms:
  active:
    mapping:
      use: cartesian
      wrap: true
      antialias: true
      learn: []
      learn_lr: null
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
- use: rotation_sweep
  id: null
  data: null
  split: null
  limit: 1000
  group: null
  surround: photo
  disc: true
  step: 20.0
margin: null
precision: auto
compile: false
loggers: []
deterministic: false
photos: false
