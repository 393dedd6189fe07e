"""Work shared out over torch's own threads.

A pool of our own would fight them for the cores: after each torch operation they spin for a
while, waiting for the next.
"""

import ctypes
import functools
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import torch

_WORK = ctypes.CFUNCTYPE(None, ctypes.py_object)
_gomp_parallel = getattr(ctypes.CDLL(torch._C.__file__), "GOMP_parallel", None)
if _gomp_parallel:
    _gomp_parallel.argtypes = (_WORK, ctypes.py_object, ctypes.c_uint, ctypes.c_uint)
_call = _WORK(lambda work: work())


@functools.cache
def _fallback_pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor()


def parallel_for(function: Callable[[int], None], parts: int) -> None:
    """Call `function(part)` for each part, all at once. It must let go of the GIL to gain."""
    if parts == 1:
        function(0)
        return
    if not _gomp_parallel:  # a build of torch without OpenMP's GNU interface
        list(_fallback_pool().map(function, range(parts)))
        return
    waiting, errors = iter(range(parts)), []

    def work() -> None:
        try:
            for part in waiting:
                function(part)
        except BaseException as error:  # it cannot cross the C call
            errors.append(error)

    _gomp_parallel(_call, work, torch.get_num_threads(), 0)
    if errors:
        raise errors[0]


def over_ranges(
    function: Callable[..., None], count: int, parts: int, *arguments: Any, multiple: int = 1
) -> None:
    """Call `function(start, stop, *arguments)` for at most so many parts of `range(count)`."""
    size = -(-count // (multiple * max(1, min(parts, torch.get_num_threads())))) * multiple
    parallel_for(
        lambda part: function(part * size, min(count, (part + 1) * size), *arguments),
        -(-count // size),
    )
