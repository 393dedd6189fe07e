"""Asking the CPU kernels for products in int16, as `torch.autocast` asks for bfloat16."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar

import torch

INT16 = ContextVar("int16", default=False)


@contextmanager
def computing_in(precision: str, device: torch.device) -> Iterator[None]:
    """`precision` is fp32, bf16 or int16."""
    before = INT16.set(precision == "int16")
    try:
        with torch.autocast(device.type, torch.bfloat16) if precision == "bf16" else nullcontext():
            yield
    finally:
        INT16.reset(before)
