# The classic data and the same five epochs, with the recipe that one would choose today.
format: 1
description: CIFAR-10 in five epochs with a modern recipe, and tiers up to 90%.

data:
  name: cifar-10
  mean: [0.49, 0.48, 0.45]      # each channel's own, so that pixels have mean 0 and spread 1
  std: [0.25, 0.24, 0.26]

recipe:
  epochs: 5
  batch: 100
  optimiser: adamw
  lr: 6e-3                      # the peak
  warmup: 0.15                  # the share of the steps spent climbing to the peak
  schedule: linear              # then down to zero
  weight_decay: 0.05
  label_smoothing: 0.1
  flip: true

tiers: [50, 60, 70, 80, 90]
counting: chars
imports: [torch, numpy]

seeds: [0, 1, 2]
close_call: 1

budget:
  tflop: 350
  seconds: 14400
  memory_gb: 8
