"""Reports: figures as PNG, and one HTML page that holds them all."""
