"""Inputs as named arrays: text, and frames of numbers. No torch."""
