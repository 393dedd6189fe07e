"""What users ask for: run, evaluate, predict, check, compare, tune, export and learn."""
