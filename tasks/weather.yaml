# The next 24 hours of weather at JFK airport, from the last four days.
task: forecast
data:
  path: ../data/weather.csv
  lookback: 96
  horizon: 24
