"""One folder for each kind of task. Nothing in the core imports them."""
