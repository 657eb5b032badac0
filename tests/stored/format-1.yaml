# The classic course. To make your own, copy this file: its name is the course's name.
format: 1
description: The game as select766 proposed it in 2021, with a reconstructed training recipe.

data:
  name: cifar-10        # 50,000 training and 10,000 test images, 3x32x32, in 10 classes
  mean: 0.5             # a model sees (pixel / 255 - mean) / std, here -1 to 1
  std: 0.5

recipe:                 # always float32 and cross-entropy, reshuffled every epoch
  epochs: 5
  batch: 100
  optimiser: sgd
  lr: 1e-2
  momentum: 0.9

tiers: [30, 40, 50, 60, 70]   # test accuracy in percent; reaching the line exactly counts
counting: chars               # chars or bytes; the other unit has a board too
imports: [torch, numpy]       # the standard library is always allowed

seeds: [0, 1, 2]        # the first decides, unless it is a close call
close_call: 1.5         # this near a tier line, every seed runs and the median counts

budget:                 # for one run
  tflop: 350            # six blocks of 256 channels just fit
  seconds: 14400
  memory_gb: 8

published:              # select766's records: tier and characters
  30: 67
  40: 83
  50: 88
  60: 89
  70: 119
