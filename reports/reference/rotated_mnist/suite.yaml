name: rotated_mnist
description: 'Esteves et al. (2018), table 1: a small network on digits that are each rotated once. They report errors of 5.76% for Cartesian, 2.60% for log-polar at the centre, and 1.83% with a learned origin.'
data:
  use: moved_digits
  crop: 1.0
  copies: identical
  split_by: photo
  root: ../../data/mnist
  download: true
  train: 10000
  val: 2000
  test: 50000
  degrees: 180.0
  scale:
  - 1.0
  - 1.0
  canvas: 28
  shift: 0.0
  clutter: 0
  seed: 0
split: test
size: 28
resolution: 28
framing: full
seeds:
- 0
- 1
- 2
backbone:
  use: small_cnn
  width: 20
schedule:
  use: plain
  epochs: 20
  batch_size: 100
  optimizer: adamw
  lr: 0.01
  momentum: 0.9
  weight_decay: 0.01
  warmup: 0.1
  decay: cosine
  label_smoothing: 0.0
gaze:
  use: jitter
  amount: 0.05
  looks: 1
test_gaze: null
readout:
  use: mean
augment: []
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
  learned origin:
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
      use: learned_origin
      width: 20
      jitter: 0.05
      lr: 0.001
evaluations:
- use: accuracy
  id: null
  data: null
  split: null
  limit: null
  group: null
  own_classes: false
margin: null
precision: auto
compile: false
loggers: []
deterministic: false
photos: false
