"""Tasks that are built as any plugin is, on the public names alone."""
