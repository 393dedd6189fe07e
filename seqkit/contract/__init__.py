"""What a task must provide, what it may provide, and the plain data that it hands the core."""
