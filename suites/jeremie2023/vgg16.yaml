# Put ImageNet and AP-10K beside this file, or name them:
#   lpbench run jeremie2023/vgg16 --data IMAGENET \
#     --set evaluations.rotation_sweep.data.path=AP10K/annotations/ap10k-val-split1.json \
#     --set evaluations.rotation_sweep.data.images=AP10K/data \
#     --set evaluations.likelihood_maps.data.path=AP10K/annotations/ap10k-val-split1.json \
#     --set evaluations.likelihood_maps.data.images=AP10K/data
# "lab" marks a value from the authors' later code, and "guess" one that no source gives.
name: jeremie2023_vgg16
description: >-
  Jérémie, Daucé and Perrinet (2023), figure 4 and tables 1 and 2, with VGG-16. The paper retrains only
  the polar network; the last arm is compared with a Cartesian network that is retrained as long.
data: {use: image_folder, path: imagenet, val: 0}   # with train and val folders; val is scored
size: 256
framing: full
seeds: 0
backbone: {use: timm, model: vgg16.tv_in1k, pretrained: true}   # guess: torchvision's first weights
schedule:          # lab
  use: plain
  epochs: 20
  batch_size: 256
  optimizer: sgd
  lr: 5e-5
  momentum: 0.98
  weight_decay: 0  # guess, as are warmup and decay
  warmup: 0
  decay: constant
augment: [flip]    # lab
arms:
  cartesian: {mapping: cartesian, schedule: none}
  polar: {mapping: jeremie2023}
  cartesian retrained: {mapping: cartesian}
  polar against retrained: {mapping: jeremie2023, baseline: cartesian retrained}   # the same run as polar
evaluations:
  - {use: accuracy, group: animal}
  - use: rotation_sweep    # figure 4
    group: animal
    data: &ap10k {use: coco, path: ap10k/annotations/ap10k-val-split1.json, images: ap10k/data}   # guess: the split
  - {use: likelihood_maps, cells: area, data: *ap10k}   # table 1
  - saccades               # table 2
