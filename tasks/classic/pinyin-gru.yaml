# Textbook pinyin: one-hot letters, a GRU of 256, random sampling, clipped SGD.
task: pinyin
data:
  path: ../../data/pinyin.txt.gz
model:
  cell: gru
  hidden: 256
  layers: 1
  input: one_hot
  dropout: 0
  token_dropout: 0
  weight_dropout: 0
train:
  epochs: 4
  batch_size: 32
  bptt: 35
  sampling: random  # or sequential
  optimizer: sgd
  momentum: 0
  lr: 1
  clip: 1
  weight_decay: 0
  warmup: 0
  decay: none
  precision: fp32
