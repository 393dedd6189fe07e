# Textbook digits: images at 50x50, a bidirectional GRU of 50, all steps into one linear layer.
task: vectors
data:
  path: ../../data/digits.npz
  size: [50, 50]
model:
  cell: gru
  hidden: 50
  layers: 1
  bidirectional: true
  pooling: flatten
  projection: null
  stride: 1
  dropout: 0
train:
  epochs: 10
  batch_size: 64
  optimizer: adam
  lr: 0.001
  clip: null
  weight_decay: 0
  warmup: 0
  decay: none
  augment: 0
  label_smoothing: 0
  balance: 0
  calibrate: false
  precision: fp32
