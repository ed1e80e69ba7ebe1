# Jérémie et al. (2023) at the size of a laptop. Put your data beside this file, or name it:
#   lpbench run animal_search --data PHOTOS \
#     --set evaluations.accuracy.data.path=IMAGENET_VAL \
#     --set evaluations.rotation_scale.data.path=IMAGENET_VAL \
#     --set evaluations.saccades.data.path=IMAGENET_VAL \
#     --set evaluations.likelihood_maps.data.path=COCO/annotations.json
name: animal_search
description: >-
  A pretrained ResNet-18, untouched, against a log-polar twin distilled from it on unlabelled photos.
  Both search whole pictures for animals, and classify after saccades.
data: {use: image_folder, path: data/photos, labelled: false, val: 0.02, test: 0}
size: 224
seeds: 0
backbone: {use: timm, model: resnet18.a1_in1k, pretrained: true}
schedule: {use: distill, epochs: 6, batch_size: 16, lr: 1e-3, features: 2}
augment: [flip, {use: resized_crop, area: 0.35}]
arms:
  cartesian: {mapping: cartesian, schedule: none}
  logpolar: {mapping: logpolar}
evaluations:
  - use: accuracy
    group: animal
    data: &imagenet {use: image_folder, path: data/imagenet_val, test: 1}
  - {use: rotation_scale, angles: [0, 45, 180], scales: 1, data: *imagenet}
  - use: likelihood_maps
    ratios: [0.3, 0.45]
    data:
      use: coco
      path: data/coco/annotations.json
      truth: boxes
      categories: animal
      positives: 60
      negatives: 60
      without: person
  - {use: saccades, data: *imagenet, limit: 200}
