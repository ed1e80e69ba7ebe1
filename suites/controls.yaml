name: controls
description: >-
  Why does the twin differ from Cartesian? Each control has one of its traits, or lacks one: training on all
  rotations, a linear radius, a seam, blur in the periphery, or its loss of detail without its geometry.
data: orl_faces
size: 64
seeds: [0, 1, 2]
backbone: {use: timm, model: resnet18.tv_in1k}
schedule: {use: plain, epochs: 12, lr: 1e-3}
gaze: jitter
augment: [flip]
arms:
  cartesian: {mapping: cartesian}
  logpolar: {mapping: logpolar}
  all rotations: {mapping: cartesian, augment: [flip, {use: rotation, degrees: 180}]}
  foveated: {mapping: foveated}
  round trip: {mapping: round_trip}
  polar: {mapping: polar, baseline: logpolar}
  unwrapped: {mapping: {use: logpolar, wrap: false}, baseline: logpolar}
evaluations:
  - accuracy
  - {use: rotation_scale, angles: [0, 45, 90, 180], scales: [1, 0.75]}
  - {use: translation, shifts: [0, 0.15, 0.3]}
  - {use: adversarial, epsilons: [0, 1, 4, 64], steps: 5, limit: 40}
