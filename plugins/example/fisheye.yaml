size: 64
seeds: 0
schedule: {use: plain, epochs: 15, lr: 3e-3}
gaze: jitter
augment: [flip]
arms:
  cartesian: {mapping: cartesian}
  fisheye: {mapping: {use: fisheye, strength: 0.6}}
evaluations: [accuracy, translation]
