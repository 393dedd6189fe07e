# Two weeks of daily sales for each shop and product, given the planned promotions.
task: forecast
data:
  path: ../data/shops.csv
  id: [shop, product]
  targets: [sales]
  known: [promotion]
  horizon: 14
