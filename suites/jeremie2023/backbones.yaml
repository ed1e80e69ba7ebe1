# Run it on ImageNet validation photos, a folder per WordNet id:  lpbench run jeremie2023/backbones --data FOLDER
name: jeremie2023_backbones
description: >-
  Jérémie, Daucé and Perrinet (2023), figure 4: does rotation cost an untouched VGG-16 more than an untouched ResNet?
data: {use: image_folder, path: imagenet_val, test: 1}
seeds: 0
schedule: none
arms:
  resnet50: {mapping: cartesian, backbone: {use: timm, model: resnet50.tv_in1k}}
  vgg16: {mapping: cartesian, backbone: {use: timm, model: vgg16.tv_in1k}}
evaluations:
  - {use: rotation_sweep, step: 120, group: animal, limit: 200}
