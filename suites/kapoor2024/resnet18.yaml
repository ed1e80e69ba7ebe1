# Run it on your own faces, a folder per person:  lpbench run kapoor2024/resnet18 --data FOLDER
# "lab" marks a value from the lab's later code, and "guess" one that no source gives.
name: kapoor2024_resnet18
description: >-
  Kapoor (2024), section 3.1 and figure 3.1: ResNet-18, with and without augmentation.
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
  logpolar: {mapping: kapoor2024}
  cartesian augmented:
    mapping: cartesian
    augment: [flip, color_jitter, {use: rotation, degrees: 15, surround: black}]   # guess: their strengths
  logpolar augmented: {mapping: kapoor2024, gaze: saliency, baseline: cartesian augmented}
evaluations:
  - accuracy
  - {use: rotation_scale, surround: black}   # guess: even spacing, black corners
