# The classic recipe on handwritten digits, where the last point is the hard one.
format: 1
description: The classic recipe on MNIST's handwritten digits.

data:
  name: mnist           # 60,000 training and 10,000 test images, 1x28x28, in 10 classes
  mean: 0.5
  std: 0.5

recipe:
  epochs: 5
  batch: 100
  optimiser: sgd
  lr: 1e-2
  momentum: 0.9

tiers: [90, 95, 98, 99]
counting: chars
imports: [torch, numpy]

seeds: [0, 1, 2]
close_call: 0.3

budget:
  tflop: 350
  seconds: 14400
  memory_gb: 8
