name: upright_gap
description: Do the curriculum and the multitask loss of Kapoor (2024) narrow log-polar's
  gap on upright faces, at equal steps? Each log-polar arm is compared with the Cartesian
  arm of its own schedule.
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
  use: plain
  epochs: 40
  batch_size: 32
  optimizer: adamw
  lr: 0.002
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
      use: kapoor2024
      wrap: false
      antialias: false
      position: circumscribed
      log_polar_distance: 2.0
      mask: true
      smoothing: nearest
  cartesian curriculum:
    mapping:
      use: cartesian
      wrap: true
      antialias: true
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
    baseline: cartesian curriculum
  logpolar curriculum:
    mapping:
      use: kapoor2024
      wrap: false
      antialias: false
      position: circumscribed
      log_polar_distance: 2.0
      mask: true
      smoothing: nearest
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
    baseline: cartesian curriculum
  cartesian multitask:
    mapping:
      use: cartesian
      wrap: true
      antialias: true
    schedule:
      use: multitask
      epochs: 40
      batch_size: 32
      optimizer: adamw
      lr: 0.002
      momentum: 0.9
      weight_decay: 0.01
      warmup: 0.1
      decay: cosine
      label_smoothing: 0.0
      weight: 0.5
      target:
        use: kapoor2024
        wrap: false
        antialias: false
        position: circumscribed
        log_polar_distance: 2.0
        mask: true
        smoothing: nearest
      reach: 0.6
      width: 128
      norm: batch
    baseline: cartesian multitask
  logpolar multitask:
    mapping:
      use: kapoor2024
      wrap: false
      antialias: false
      position: circumscribed
      log_polar_distance: 2.0
      mask: true
      smoothing: nearest
    schedule:
      use: multitask
      epochs: 40
      batch_size: 32
      optimizer: adamw
      lr: 0.002
      momentum: 0.9
      weight_decay: 0.01
      warmup: 0.1
      decay: cosine
      label_smoothing: 0.0
      weight: 0.5
      target:
        use: kapoor2024
        wrap: false
        antialias: false
        position: circumscribed
        log_polar_distance: 2.0
        mask: true
        smoothing: nearest
      reach: 0.6
      width: 128
      norm: batch
    baseline: cartesian multitask
evaluations:
- use: accuracy
  id: null
  data: null
  split: null
  limit: null
  group: null
precision: auto
compile: false
photos: true
