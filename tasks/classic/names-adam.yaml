# Textbook names: one-hot letters, a GRU of 128, one name a step, Adam.
task: names
data:
  path: ../../data/names
  skip_labels: [Other]
model:
  cell: gru
  hidden: 128
  layers: 1
  bidirectional: false
  input: one_hot
  pooling: last
  boundaries: false
  ngrams: 0
  dropout: 0
  token_dropout: 0
  weight_dropout: 0
train:
  epochs: 1
  batch_size: 1
  sampling: shuffled
  optimizer: adam
  lr: 0.001
  clip: null
  weight_decay: 0
  warmup: 0
  decay: none
  label_smoothing: 0
  balance: 0
  calibrate: false
  precision: fp32
