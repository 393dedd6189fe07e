"""What can be predicted, each with its head, loss, metrics and results. No torch."""
