"""A fast CPU recurrence: one matrix product and one compiled gate kernel per time step."""
