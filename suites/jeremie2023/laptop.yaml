# Put Imagenette and COCO beside this file, or name them:
#   lpbench run jeremie2023/laptop --data IMAGENETTE --set evaluations.likelihood_maps.data.path=COCO/annotations.json
# docs/findings.md has the results.
name: jeremie2023_laptop
description: >-
  The comparison of Jérémie, Daucé and Perrinet (2023) at the size of a laptop, with the paper's own mapping, and
  with a Cartesian network that is retrained as long as the polar one.
data: {use: image_folder, path: imagenette}
size: 64
framing: full
seeds: [0, 1, 2]
backbone: {use: timm, model: resnet18.tv_in1k}
schedule: {use: plain, epochs: 4, lr: 3e-4}
augment: [flip]
arms:
  cartesian: {mapping: cartesian}
  polar: {mapping: jeremie2023}
evaluations:
  - accuracy
  - {use: rotation_sweep, step: 45}
  - {use: rotation_scale, angles: 0, scales: [0.75, 0.5], controls: false}
  - {use: translation, shifts: 0.3}
  - use: likelihood_maps
    data: {use: coco, path: coco/annotations.json, truth: boxes, categories: animal, positives: 60, negatives: 0}
  - {use: saccades, limit: 150}
