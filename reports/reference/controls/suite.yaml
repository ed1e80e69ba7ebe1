name: controls
description: 'Why does the twin differ from Cartesian? Each control has one of its
  traits, or lacks one: training on all rotations, a linear radius, a seam, blur in
  the periphery, or its loss of detail without its geometry.'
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
  logpolar:
    mapping:
      use: logpolar
      wrap: true
      antialias: true
      inner: 0.0
      outer: 1.0
      align: false
      fovea: 0.3
  all rotations:
    mapping:
      use: cartesian
      wrap: true
      antialias: true
    augment:
    - use: flip
      p: 0.5
    - use: rotation
      degrees: 180.0
  foveated:
    mapping:
      use: foveated
      wrap: true
      then:
        use: cartesian
        wrap: true
        antialias: true
      degrees: 30.0
      half_resolution: 2.5
      levels: 6
  round trip:
    mapping:
      use: round_trip
      wrap: true
      through:
        use: logpolar
        wrap: true
        antialias: true
        inner: 0.0
        outer: 1.0
        align: false
        fovea: 0.3
  polar:
    mapping:
      use: polar
      wrap: true
      antialias: true
      inner: 0.0
      outer: 1.0
      align: false
    baseline: logpolar
  unwrapped:
    mapping:
      use: logpolar
      wrap: false
      antialias: true
      inner: 0.0
      outer: 1.0
      align: false
      fovea: 0.3
    baseline: logpolar
evaluations:
- use: accuracy
  id: null
  data: null
  split: null
  limit: null
  group: null
- use: rotation_scale
  id: null
  data: null
  split: null
  limit: null
  group: null
  disc: true
  angles:
  - 0.0
  - 45.0
  - 90.0
  - 180.0
  scales:
  - 1.0
  - 0.75
- use: translation
  id: null
  data: null
  split: null
  limit: null
  group: null
  shifts:
  - 0.0
  - 0.15
  - 0.3
  directions: 4
- use: adversarial
  id: null
  data: null
  split: null
  limit: 40
  epsilons:
  - 0.0
  - 1.0
  - 4.0
  - 64.0
  steps: 5
precision: auto
compile: false
photos: true
