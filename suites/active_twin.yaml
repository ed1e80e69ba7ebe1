# Run it on faces in a folder per person:  lpbench run active_twin --data FOLDER
# The crop suits LFW, whose faces fill the central 60%. docs/findings.md has the results.
name: active_twin
description: >-
  Can a network that finds its own fixation, size and angle be right in every pose, without losing anything upright?
  Its rival is Cartesian trained with the same rotations, scales and shifts, for as much compute.
data: {use: image_folder, path: faces, crop: 0.6}
size: 64
seeds: [0, 1, 2]
backbone: {use: timm, model: resnet18.tv_in1k}
schedule: {use: plain, epochs: 12, lr: 1e-3, weight_decay: 0.05, label_smoothing: 0.1}
augment:
  - flip
  - &blur {use: blur, sigma: 2, p: 0.5}
  - &colours {use: color_jitter, brightness: 0.3, contrast: 0.3, saturation: 0.3, hue: 0.03}
arms:
  cartesian: {mapping: cartesian, gaze: {use: jitter, amount: 0.05}}
  cartesian augmented:
    mapping: cartesian
    schedule: {epochs: 13}   # one more epoch takes more FLOPs than training the active gaze does
    augment:
      - flip
      - {use: rotation, degrees: 180}
      - {use: zoom, least: 0.45, most: 1.2, p: 0.67}
      - {use: shift, amount: 0.15}
      - *blur
      - *colours
  active cartesian:   # its backbone trains exactly as the baseline's does, so the difference is the gaze's alone
    mapping: cartesian
    gaze: {use: jitter, amount: 0.05}
    test_gaze: {use: active, blurred: 0}
  active logpolar: {mapping: logpolar, gaze: active, augment: [flip, *colours]}   # the gaze brings its own blur
evaluations:
  - accuracy
  - rotation_scale
  # At scale 1 the disc has no surround, so those five cells are the same as above.
  - {use: rotation_scale, id: rotation_scale_black, surround: black, controls: false, scales: [0.875, 0.75, 0.625, 0.5]}
  - {use: rotation_sweep, step: 20}
  - {use: translation, shifts: 0.15}
