"""The built-in tasks. They use the public API alone, as any other plugin does."""
