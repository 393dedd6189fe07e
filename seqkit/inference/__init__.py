"""Using a trained network. Only the torch engine imports torch."""
