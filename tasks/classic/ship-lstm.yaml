# Textbook forecasting: a plain LSTM of 30 reads 10 steps of ship motion, and gives the next.
task: forecast
data:
  path: ../../data/ship.csv
  targets: [roll, pitch, heave]
  lookback: 10
  horizon: 1
model:
  cell: lstm
  hidden: 30
  layers: 1
  dropout: 0
  segment: null
  columns: together
  relative: false
  linear: none
train:
  epochs: 20
  batch_size: 32
  bptt: 10  # for sampling: sequential
  sampling: shuffled
  loss: mse
  optimizer: adam
  lr: 0.001
  clip: 1
  weight_decay: 0
  warmup: 0
  decay: none
  precision: fp32
