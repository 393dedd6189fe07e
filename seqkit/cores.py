"""How many processor cores this process may use."""

import functools


@functools.cache
def usable_cores() -> int:
    """Physical cores, within the process's affinity and its container's limit."""
    import joblib

    cores: int = joblib.cpu_count(only_physical_cores=True)
    return cores
