"""HTTP: a thin shell over `Service`."""
