# Run it on your own faces, a folder per person:  lpbench run kapoor2024/curriculum --data FOLDER
# "lab" marks a value from the lab's later code, and "guess" one that no source gives.
name: kapoor2024_curriculum
description: >-
  Kapoor (2024), sections 3.4, 4.1 and 4.2: the curriculum under its four conditions. Conditions 3 and 4
  share their log-polar arm, which is trained once.
data: {use: image_folder, path: faces, val: 0.1, test: 0.1}
size: 224          # lab
resolution: 224    # guess
framing: full
seeds: [0, 1, 2]   # the thesis has one
backbone: {use: timm, model: resnet18, pretrained: false}
schedule:
  use: curriculum
  first: 4
  sigma: 5
  epochs: 40       # lab: per stage
  optimizer: adam  # lab, as are lr and batch_size
  lr: 1e-3
  batch_size: 64
  weight_decay: 0  # guess, as are warmup and decay
  warmup: 0
  decay: constant
arms:
  cartesian 1: {mapping: cartesian, augment: [{use: rotation, degrees: 15, surround: black}]}
  logpolar 1: {mapping: kapoor2024, augment: [{use: rotation, degrees: 15, surround: black}]}
  cartesian 2: {mapping: cartesian, baseline: cartesian 2}
  logpolar 2: {mapping: kapoor2024, baseline: cartesian 2}
  cartesian 3: {mapping: cartesian, augment: [resized_crop], baseline: cartesian 3}   # guess: the window's area
  logpolar 3: {mapping: kapoor2024, gaze: saliency, baseline: cartesian 3}
  cartesian 4: {mapping: cartesian, augment: [crop], baseline: cartesian 4}           # guess: the window's side
  logpolar 4: {mapping: kapoor2024, gaze: saliency, baseline: cartesian 4}
evaluations:
  - accuracy
  - {use: rotation_scale, surround: black}   # guess: even spacing, black corners
  - corruptions
