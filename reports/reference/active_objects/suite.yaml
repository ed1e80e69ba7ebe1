name: active_objects
description: Objects have no one pose. Does the active gaze help when they are rotated, and do no harm when they aren't?
data:
  use: image_folder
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
  path: ../../data/imagenette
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
  epochs: 2
  batch_size: 32
  optimizer: adamw
  lr: 0.0003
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
  limit: null
  group: null
  surround: photo
  disc: true
  step: 40.0
margin: null
precision: auto
compile: false
loggers: []
deterministic: false
photos: false
