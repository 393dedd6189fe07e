"""The one trainer, and what it needs around it. It knows no task."""
