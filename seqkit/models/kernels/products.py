"""The products over all steps at once, through the fastest library that torch has.

torch sends float32 products to MKL, which runs at half of oneDNN's speed on AMD processors.
"""

import platform

import torch
from torch import Tensor

_ONEDNN = platform.machine().lower() in ("x86_64", "amd64") and torch.backends.mkldnn.is_available()
_SMALL = 1_000_000  # multiplications below which oneDNN's call costs more than it saves


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """x @ weight.T + bias, outside autograd."""
    if not _ONEDNN or x.dtype != torch.float32 or len(x) * weight.numel() < _SMALL:
        return torch.nn.functional.linear(x, weight, bias)
    result: Tensor = torch.ops.mkldnn._linear_pointwise.default(x, weight, bias, "none", [], "")
    return result


def weight_gradient(d_output: Tensor, x: Tensor) -> Tensor:
    """d_output.T @ x, in float32."""
    if d_output.dtype != torch.float32:
        return (d_output.T @ x).float()
    return linear(x.T, d_output.T).T.contiguous()
