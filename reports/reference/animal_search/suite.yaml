name: animal_search
description: A pretrained ResNet-18, untouched, against a log-polar twin distilled
  from it on unlabelled photos. Both search whole pictures for animals, and classify
  after saccades.
data:
  use: image_folder
  crop: 1.0
  val: 0.02
  test: 0.0
  split_seed: 0
  path: ../../data/photos
  labelled: false
split: test
size: 224
resolution: 224
framing: disc
seeds:
- 0
backbone:
  use: timm
  model: resnet18.a1_in1k
  pretrained: true
  checkpoint: null
  head: auto
  freeze: []
  options: {}
schedule:
  use: distill
  epochs: 6
  batch_size: 16
  optimizer: adamw
  lr: 0.001
  momentum: 0.9
  weight_decay: 0.01
  warmup: 0.1
  decay: cosine
  label_smoothing: 0.0
  teacher: null
  teacher_size: null
  teacher_framing: full
  temperature: 1.0
  features: 2.0
gaze:
  use: center
augment:
- use: flip
  p: 0.5
- use: resized_crop
  area: 0.35
  aspect: 1.3333333333333333
arms:
  cartesian:
    mapping:
      use: cartesian
      wrap: true
      antialias: true
    schedule:
      use: none
  logpolar:
    mapping:
      use: logpolar
      wrap: true
      antialias: true
      inner: 0.0
      outer: 1.0
      fovea: 0.3
evaluations:
- use: accuracy
  id: null
  data:
    use: image_folder
    crop: 1.0
    val: 0.0
    test: 1.0
    split_seed: 0
    path: ../../data/imagenet_val
    labelled: true
  split: null
  limit: null
  group:
    name: animal
    classes: []
- use: rotation_scale
  id: null
  data:
    use: image_folder
    crop: 1.0
    val: 0.0
    test: 1.0
    split_seed: 0
    path: ../../data/imagenet_val
    labelled: true
  split: null
  limit: null
  group: null
  disc: true
  angles:
  - 0.0
  - 45.0
  - 180.0
  scales:
  - 1.0
- use: likelihood_maps
  id: null
  data:
    use: coco
    crop: 1.0
    val: 0.0
    test: 1.0
    split_seed: 0
    path: ../../data/coco/annotations.json
    images: null
    truth: boxes
    categories:
    - animal
    without:
    - person
    positives: 60
    negatives: 60
    labelled: false
    sigma: 0.14
  split: null
  limit: null
  group:
    name: animal
    classes: []
  ratios:
  - 0.3
  - 0.45
  grid: 8
  cells: fixation
  threshold: 0.2
- use: saccades
  id: null
  data:
    use: image_folder
    crop: 1.0
    val: 0.0
    test: 1.0
    split_seed: 0
    path: ../../data/imagenet_val
    labelled: true
  split: null
  limit: 200
  grids:
  - - 3
    - 0.6
  - - 7
    - 0.33
precision: auto
compile: false
photos: true
