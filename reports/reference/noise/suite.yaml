name: noise
description: Is log-polar more robust to pixel noise, or does its resampling merely
  smooth? First the condition of Kapoor (2024), where neither arm smooths. Then a
  twin that does, against Cartesian with the same resampling.
data:
  use: orl_faces
  crop: 1.0
  val: 0.1
  test: 0.3
  split_seed: 0
split: test
size: 64
resolution: 64
framing: full
seeds:
- 0
- 1
- 2
- 3
- 4
- 5
- 6
- 7
backbone:
  use: timm
  model: resnet18
  pretrained: false
  checkpoint: null
  head: auto
  freeze: []
  options:
    channels:
    - 32
    - 64
    - 128
    - 256
schedule:
  use: curriculum
  epochs: 16
  batch_size: 32
  optimizer: adamw
  lr: 0.002
  momentum: 0.9
  weight_decay: 0.01
  warmup: 0.1
  decay: cosine
  label_smoothing: 0.0
  identities: true
  first: 4
  blur: true
  sigma: 5.0
  last_epochs: null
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
  kapoor2024:
    mapping:
      use: kapoor2024
      wrap: false
      antialias: false
      position: circumscribed
      log_polar_distance: 2.0
      mask: true
      smoothing: nearest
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
  logpolar:
    mapping:
      use: logpolar
      wrap: true
      antialias: true
      inner: 0.0
      outer: 1.0
      align: false
      fovea: 0.3
    baseline: round trip
evaluations:
- use: accuracy
  id: null
  data: null
  split: null
  limit: null
  group: null
- use: corruptions
  id: null
  data: null
  split: null
  limit: null
  names:
  - gaussian_noise
  - shot_noise
  - impulse_noise
  - speckle_noise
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
precision: auto
compile: false
photos: true
