"""How many processor cores this process may use."""

import functools
import math
import os
from contextlib import suppress
from pathlib import Path


@functools.cache
def usable_cores() -> int:
    """Physical cores, within the process's affinity and its container's limit."""
    import psutil

    limits = [psutil.cpu_count(logical=False) or os.cpu_count() or 1]
    limits += [len(os.sched_getaffinity(0))] if hasattr(os, "sched_getaffinity") else []
    with suppress(OSError, ValueError):  # no cgroup, or one whose quota is "max"
        quota, period = Path("/sys/fs/cgroup/cpu.max").read_text().split()
        limits.append(math.ceil(int(quota) / int(period)))
    return int(min(limits))
