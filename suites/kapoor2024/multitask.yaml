# Run it on your own faces, a folder per person:  lpbench run kapoor2024/multitask --data FOLDER
# "lab" marks a value from the lab's later code, and "guess" one that no source gives.
name: kapoor2024_multitask
description: >-
  Kapoor (2024), section 3.2 and figures 3.5, 4.3 and 4.5: classifying while redrawing a log-polar view.
data: {use: image_folder, path: faces, val: 0.1, test: 0.1}
size: 224          # lab
resolution: 224    # guess
framing: full
seeds: [0, 1, 2]   # the thesis has one
backbone: {use: timm, model: vgg16, pretrained: false}   # the thesis also tried resnet18
schedule:
  use: multitask
  weight: 0.5      # guess, as is the decoder's width
  target: kapoor2024
  reach: 1
  epochs: 40       # guess, from the lab's curriculum
  optimizer: adam  # lab, as are lr and batch_size
  lr: 1e-3
  batch_size: 64
  weight_decay: 0  # guess, as are warmup and decay
  warmup: 0
  decay: constant
arms:
  cartesian: {mapping: cartesian}
  logpolar: {mapping: kapoor2024}
evaluations:
  - accuracy
  - {use: rotation_scale, surround: black}   # guess: even spacing, black corners
  - corruptions
