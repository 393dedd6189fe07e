"""Matrix products through the fastest library that torch has on this CPU.

torch sends float32 products to MKL, which runs at half of oneDNN's speed on AMD processors.
"""

import platform
from collections.abc import Callable

import torch
from torch import Tensor

_ONEDNN = platform.machine().lower() in ("x86_64", "amd64") and torch.backends.mkldnn.is_available()
_ONEDNN_BF16 = _ONEDNN and torch.ops.mkldnn._is_mkldnn_bf16_supported()
_SMALL = 500_000  # multiplications below which oneDNN's call costs more than it saves
_USES_TO_PACK = 24  # products after which packing the weight has paid for itself


def _suits_onednn(rows: int, weight: Tensor) -> bool:
    supported = _ONEDNN and (weight.dtype == torch.float32 or _ONEDNN_BF16)
    return supported and rows * weight.numel() >= _SMALL


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """x @ weight.T + bias, outside autograd."""
    if not weight.is_mkldnn and (x.dtype != torch.float32 or not _suits_onednn(len(x), weight)):
        return torch.nn.functional.linear(x, weight, bias)
    result: Tensor = torch.ops.mkldnn._linear_pointwise.default(x, weight, bias, "none", [], "")
    return result


def repeated_linear(
    weight: Tensor, bias: Tensor | None, rows: int, uses: int
) -> Callable[[Tensor], Tensor]:
    """`linear` for a weight that meets a batch of `rows` many times over."""
    if uses >= _USES_TO_PACK and _suits_onednn(rows, weight):
        weight = torch.ops.mkldnn._reorder_linear_weight(weight.contiguous(), rows)
    elif weight.dtype == torch.float32:
        weight = weight.contiguous()
    return lambda x: linear(x, weight, bias)


def weight_gradient(d_output: Tensor, x: Tensor) -> Tensor:
    """d_output.T @ x, in float32."""
    if d_output.dtype != torch.float32:
        return (d_output.T @ x).float()
    return linear(x.T, d_output.T).T.contiguous()
