# Run it on your own faces, a folder per person:  lpbench run kapoor2024/distance --data FOLDER
# "lab" marks a value from the lab's later code, and "guess" one that no source gives.
name: kapoor2024_distance
description: >-
  Kapoor (2024), section 3.3 and figure 3.8: faces as if from afar, shrunk onto white or under a wider
  radial range.
data: {use: image_folder, path: faces, val: 0.1, test: 0.1}
size: 224          # lab
resolution: 224    # guess
framing: full
seeds: [0, 1, 2]   # the thesis has one
backbone: {use: timm, model: resnet18, pretrained: false}
schedule:
  use: plain
  epochs: 40       # guess, from the lab's curriculum
  optimizer: adam  # lab, as are lr and batch_size
  lr: 1e-3
  batch_size: 64
  weight_decay: 0  # guess, as are warmup and decay
  warmup: 0
  decay: constant
arms:
  cartesian: {mapping: cartesian}
  logpolar: {mapping: kapoor2024, gaze: saliency}   # guess: the fixations of figure 3.7 are used in training
  logpolar range 8: {mapping: {use: kapoor2024, log_polar_distance: 8}, gaze: saliency}     # guess
  logpolar range 64: {mapping: {use: kapoor2024, log_polar_distance: 64}, gaze: saliency}   # guess
  cartesian quarter: {mapping: {use: distant, scale: 0.25}}
  logpolar quarter:
    mapping: {use: distant, scale: 0.25, then: kapoor2024}
    gaze: saliency
    baseline: cartesian quarter
  cartesian eighth: {mapping: {use: distant, scale: 0.125}}
  logpolar eighth:
    mapping: {use: distant, scale: 0.125, then: kapoor2024}
    gaze: saliency
    baseline: cartesian eighth
evaluations: [accuracy]
