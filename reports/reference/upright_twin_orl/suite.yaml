name: upright_twin_orl
description: Can a twin match Cartesian upright, hold its score at every angle without
  training on rotations, and keep half of it at half size? The arm `aligned` rolls
  each view to its axis of mirror symmetry.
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
  epochs: 15
  batch_size: 32
  optimizer: adamw
  lr: 0.001
  momentum: 0.9
  weight_decay: 0.05
  warmup: 0.1
  decay: cosine
  label_smoothing: 0.1
gaze:
  use: jitter
  amount: 0.02
augment:
- use: flip
  p: 0.5
- use: zoom
  least: 0.55
  most: 1.1
  p: 0.7
arms:
  cartesian:
    mapping:
      use: cartesian
      wrap: true
      antialias: true
  logpolar:
    mapping:
      use: logpolar
      wrap: true
      antialias: true
      inner: 0.0
      outer: 1.0
      align: false
      fovea: 0.3
  aligned:
    mapping:
      use: logpolar
      wrap: true
      antialias: true
      inner: 0.0
      outer: 1.0
      align: true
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
  step: 40.0
- use: rotation_scale
  id: null
  data: null
  split: null
  limit: null
  group: null
  disc: true
  angles:
  - 0.0
  scales:
  - 0.5
precision: auto
compile: false
photos: true
