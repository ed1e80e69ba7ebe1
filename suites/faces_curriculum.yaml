name: faces_curriculum
description: >-
  A pretrained ResNet-18 and its log-polar twin learn faces by the curriculum of Kapoor (2024),
  and are tested upright, turned, scaled and corrupted.
data: orl_faces
size: 64
seeds: [0, 1, 2]
backbone: {use: timm, model: resnet18.a1_in1k, pretrained: true}
schedule: {use: curriculum, epochs: 8, batch_size: 32, lr: 3e-3}   # epochs per stage
gaze: jitter
augment: [flip]
arms:
  cartesian: {mapping: cartesian}
  logpolar: {mapping: logpolar}
evaluations: [accuracy, rotation_scale, corruptions]
