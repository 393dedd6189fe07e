"""A fast CPU recurrence: each thread takes its own rows through every step, in compiled code."""
