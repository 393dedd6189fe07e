"""Run folders: how they are written, verified, found and opened."""
