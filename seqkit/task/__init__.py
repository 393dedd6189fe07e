"""The Task contract, and the bases that plugins build on. No torch."""
