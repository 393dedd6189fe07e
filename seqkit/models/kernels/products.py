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
    if not _suits_onednn(x, len(x) * weight.numel()):
        return torch.nn.functional.linear(x, weight, bias)
    result: Tensor = torch.ops.mkldnn._linear_pointwise.default(x, weight, bias, "none", [], "")
    return result


def weight_gradient(d_output: Tensor, x: Tensor) -> Tensor:
    """d_output.T @ x, in float32."""
    if not _suits_onednn(x, d_output.numel() * x.shape[1]):
        return (d_output.T @ x).float()
    if x.shape[1] <= 256:  # the operator below first copies both, which only pays for wide ones
        return linear(x.T, d_output.T).T.contiguous()
    like = x.new_empty(d_output.shape[1], x.shape[1])
    gradients = torch.ops.aten.mkldnn_linear_backward_weights.default
    result: Tensor = gradients(d_output.to_mkldnn(), x.to_mkldnn(), like, False)[0]
    return result


def _suits_onednn(x: Tensor, multiplications: int) -> bool:
    return _ONEDNN and x.dtype == torch.float32 and multiplications >= _SMALL
