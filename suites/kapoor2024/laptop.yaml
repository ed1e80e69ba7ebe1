# Run it on faces in a folder per person:  lpbench run kapoor2024/laptop --data FOLDER
# The crop suits LFW. docs/findings.md has the results.
name: kapoor2024_laptop
description: >-
  The experiments of Kapoor (2024) at the size of a laptop: augmentation, the multitask loss, distance and the
  curriculum, with the thesis's own mapping. The networks are pretrained, and all take about as many steps.
data: {use: image_folder, path: faces, crop: 0.6}
size: 64
framing: full
seeds: [0, 1, 2]
backbone: {use: timm, model: resnet18.tv_in1k}
schedule: {use: plain, epochs: 5, label_smoothing: 0.1}
arms:
  cartesian: {mapping: cartesian}
  logpolar: {mapping: kapoor2024}
  cartesian augmented:
    mapping: cartesian
    augment: [flip, color_jitter, {use: rotation, degrees: 15, surround: black}]
  logpolar augmented: {mapping: kapoor2024, gaze: saliency, baseline: cartesian augmented}
  cartesian multitask:
    mapping: cartesian
    schedule: &multitask {use: multitask, epochs: 5, label_smoothing: 0.1, target: kapoor2024, reach: 1}
  logpolar multitask: {mapping: kapoor2024, schedule: *multitask, baseline: cartesian multitask}
  logpolar distant: {mapping: {use: kapoor2024, log_polar_distance: 8}}
  cartesian curriculum:
    mapping: cartesian
    schedule: &curriculum {use: curriculum, epochs: 1, last_epochs: 4, label_smoothing: 0.1}
  logpolar curriculum: {mapping: kapoor2024, schedule: *curriculum, baseline: cartesian curriculum}
evaluations:
  - accuracy
  - {use: rotation_scale, limit: 300}
  - {use: corruptions, severities: [3, 5], limit: 200}
  - {use: adversarial, epsilons: 1, steps: 5, limit: 64}
