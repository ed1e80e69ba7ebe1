name: inversion
description: How much accuracy does turning a picture upside down cost, with and without
  the seam that zero padding leaves at angle 0? The inversion effect is the accuracy
  lost by turning, at 180 degrees.
data:
  use: orl_faces
  crop: 1.0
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
  freeze: []
  options: {}
schedule:
  use: plain
  epochs: 12
  batch_size: 32
  optimizer: adamw
  lr: 0.001
  momentum: 0.9
  weight_decay: 0.01
  warmup: 0.1
  decay: cosine
  label_smoothing: 0.0
gaze:
  use: jitter
  amount: 0.08
augment:
- use: flip
  p: 0.5
arms:
  cartesian:
    mapping:
      use: cartesian
      wrap: true
      antialias: true
  with seam:
    mapping:
      use: logpolar
      wrap: false
      antialias: true
      inner: 0.0
      outer: 1.0
      align: false
      fovea: 0.3
  without seam:
    mapping:
      use: logpolar
      wrap: true
      antialias: true
      inner: 0.0
      outer: 1.0
      align: false
      fovea: 0.3
evaluations:
- use: accuracy
  id: null
  data: null
  split: null
  limit: null
  group: null
- use: rotation_sweep
  id: null
  data: null
  split: null
  limit: null
  group: null
  disc: true
  step: 45.0
precision: auto
compile: false
photos: true
