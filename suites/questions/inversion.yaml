# For objects, run it again on a folder per class:
#   lpbench run questions/inversion --data OBJECTS --set name=inversion_objects --set schedule.epochs=2
name: inversion
description: >-
  How much accuracy does turning a picture upside down cost, with and without the seam that zero padding
  leaves at angle 0? The inversion effect is the accuracy lost by turning, at 180 degrees.
data: orl_faces
size: 64
seeds: [0, 1, 2]
backbone: {use: timm, model: resnet18.tv_in1k}
schedule: {use: plain, epochs: 12, lr: 1e-3}
gaze: jitter
augment: [flip]
arms:
  cartesian: {mapping: cartesian}
  with seam: {mapping: {use: logpolar, wrap: false}}
  without seam: {mapping: logpolar}
evaluations:
  - accuracy
  - {use: rotation_sweep, step: 45}
