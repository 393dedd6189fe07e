task: joint
data:
  encoding: utf-8
  separator: null
  header: null
  decimal: null
  day_first: null
  time_format: null
  sheet: null
  text: null
  label: null
  label_case: null
  group: null
  layout: {}
  path: null
  valid_path: null
  test_path: null
  download: null
  split: null
  seed: 0
  target: label
  interval: 0.9
  skip_labels: []
  unit: word
  min_count: 2
  keep_case: true
model:
  cell: lstm
  hidden: 4
  layers: 1
  bidirectional: true
  bias: true
  activation: tanh
  dropout: 0.4
  weight_dropout: 0.0
  recurrent: true
  backbone: {}
  input: embedding
  embedding: 4
  token_dropout: 0.08
  pooling: max
  boundaries: false
  spelling: true
  pretrained: null
  ngrams: 5
  markov: 5
train:
  epochs: 2
  batch_size: 16
  micro_batches: 1
  sampling: shuffled
  bptt: 64
  optimizer: muon
  lr: 0.01
  momentum: 0.0
  weight_decay: 0.1
  adam_boost: 1.0
  adam_decay: true
  warmup: 0.1
  decay: linear
  clip: 1.0
  monitor: accuracy
  patience: null
  max_seconds: null
  init_from: null
  refit: true
  seed: 0
  threads: 1
  processes: 1
  precision: auto
  device: auto
  kernels: auto
  tensorboard: false
  label_smoothing: 0.02
  balance: 0.15
  calibrate: true
report: false
tasks:
  intent:
    task: classify
    data:
      layout:
        text: '1'
        label: '2'
    weight: 1.0
  slots:
    task: tag
    data:
      layout: {}
    weight: 1.0
