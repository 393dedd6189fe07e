"""The products over all steps at once.

torch sends float32 products to MKL, which runs at half speed on AMD processors, and has none for
int16. It keeps bfloat16, small products, and processors that have a matrix unit, such as Apple's.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from seqkit.arrays import Array
from seqkit.models.kernels.integers import round_columns
from seqkit.models.kernels.packing import multiply, multiply_words, pack
from seqkit.models.kernels.parallel import over_ranges
from seqkit.models.kernels.scalars import kernel
from seqkit.models.kernels.tiles import COLUMNS, HAS_AVX2, ROWS

_SMALL = 4_000_000  # multiplications below which packing costs more than it saves
_ROWS_AT_ONCE = 16 * ROWS
_STRIP = 3 * COLUMNS  # rows of a weight's gradient at once: whole tiles, and whole cache lines
_DEPTH = 256  # words of a panel that stay in the first-level cache


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None, int16: bool = False) -> Tensor:
    """x @ weight.T + bias, outside autograd."""
    if not (parts := _threads_for(x, len(x) * weight.numel())) or len(x) < _ROWS_AT_ONCE:
        return torch.nn.functional.linear(x, weight, bias)
    out = torch.empty(len(x), len(weight))
    given = x.detach().contiguous().numpy(), *pack(weight, bias, int16), out.numpy()
    over_ranges(_linear, len(x), parts, *given, multiple=ROWS)
    return out


def weight_gradient(d_output: Tensor, x: Tensor, int16: bool = False) -> Tensor:
    """d_output.T @ x, in float32."""
    if not (parts := _threads_for(x, d_output.numel() * x.shape[1])):
        return (d_output.T @ x).float()
    if d_output.shape[1] < x.shape[1]:  # the narrower one is packed whole
        return weight_gradient(x, d_output, int16).T.contiguous()
    panels, _, scales = pack(x.contiguous().T, None, int16)
    out = torch.zeros(d_output.shape[1], x.shape[1])
    given = d_output.detach().contiguous().numpy(), panels, scales, out.numpy()
    over_ranges(_weight_gradient, len(out), parts, *given, multiple=_STRIP)
    return out


def matmul(a: Tensor, b: Tensor, int16: bool = False) -> Tensor:
    """a @ b, outside autograd."""
    return linear(a, b.T, None, int16) if a.is_contiguous() else weight_gradient(a.T, b, int16)


class Linear(torch.autograd.Function):
    """`linear` under autograd."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor, int16: bool) -> Tensor:
        ctx.save_for_backward(x, weight)
        ctx.int16 = int16
        return linear(x, weight, bias, int16)

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, d_output: Tensor) -> tuple[Tensor, Tensor, Tensor, None]:
        x, weight = ctx.saved_tensors
        d_x = linear(d_output, weight.T, None, ctx.int16)
        return d_x, weight_gradient(d_output, x, ctx.int16), d_output.sum(0), None


def _threads_for(x: Tensor, multiplications: int) -> int:
    """0 where torch is to do the work."""
    return multiplications // _SMALL if HAS_AVX2 and x.dtype == torch.float32 else 0


# fmt: off

@kernel
def _linear(top: int, bottom: int, x: Array, panels: Array, bias: Array, scales: Array | None,
            out: Array) -> None:
    for start in range(top, bottom, _ROWS_AT_ONCE):
        stop = min(start + _ROWS_AT_ONCE, bottom)
        multiply(x[start:stop], np.arange(stop - start), panels, bias, scales, out[start:stop])


@kernel
def _weight_gradient(first: int, last: int, d_output: Array, panels: Array, scales: Array | None,
                     out: Array) -> None:
    words, strip_scales = np.empty((_DEPTH, _STRIP), np.int32), np.empty(_STRIP, np.float32)
    for start in range(0, panels.shape[1], _DEPTH):
        stop = min(start + _DEPTH, panels.shape[1])
        for left in range(first, last, _STRIP):
            right = min(left + _STRIP, last)
            if scales is None:
                for row in range(stop - start):
                    line = d_output[start + row, left:right].view(np.int32)
                    for j in range(len(line)):
                        words[row, j] = line[j]
            else:
                round_columns(d_output[2 * start : 2 * stop], left, right, words, 0, strip_scales)
            multiply_words(words.T, strip_scales, np.arange(right - left), panels, start, stop,
                           scales, None, out[left:right])

# fmt: on
