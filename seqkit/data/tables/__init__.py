"""The one reader of tables. Import it inside functions: polars would slow a cold `predict`."""
