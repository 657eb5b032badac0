# The classic recipe on generated images. Its scores say nothing about CIFAR-10.
format: 1
description: Generated images of the same shape as CIFAR-10, with no download and seconds to play.

data:
  name: practice
  train_size: 4000      # 50000 and 10000 make a run as long as a classic one
  test_size: 1000

recipe:
  epochs: 5
  batch: 100
  optimiser: sgd
  lr: 1e-2
  momentum: 0.9

tiers: [30, 40, 50, 60, 70]
counting: chars
imports: [torch, numpy]

seeds: [0, 1, 2]
close_call: 1.5

budget:
  tflop: 350
  seconds: 14400
  memory_gb: 8
