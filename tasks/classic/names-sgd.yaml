# Textbook names: one-hot letters, a plain RNN of 128, one name a step, class-balanced SGD.
task: names
data:
  path: ../../data/names
  skip_labels: [Other]
model:
  cell: rnn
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
  epochs: 4
  batch_size: 1
  sampling: balanced
  optimizer: sgd
  momentum: 0
  lr: 0.005
  clip: 3
  weight_decay: 0
  warmup: 0
  decay: none
  label_smoothing: 0
  balance: 0
  calibrate: false
  precision: fp32
