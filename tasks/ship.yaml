# A simulated ship's roll, pitch and heave, five seconds ahead.
task: forecast
data:
  path: ../data/ship.csv
  targets: [roll, pitch, heave]
  lookback: 64
  horizon: 10
