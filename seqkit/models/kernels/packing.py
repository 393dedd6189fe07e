"""A few rows times weights that were packed beforehand, as the time loop needs it.

A BLAS call would pack the weights anew at every step, and could not skip rows that have ended.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from seqkit.arrays import Array
from seqkit.models.kernels.integers import round_columns, round_rows
from seqkit.models.kernels.parallel import over_ranges
from seqkit.models.kernels.scalars import inlined, kernel
from seqkit.models.kernels.tiles import COLUMNS, ROWS, tile

_WORTH_A_THREAD = 100_000  # numbers to round


class Packed(NamedTuple):
    panels: Array  # [panels, words, COLUMNS]
    bias: Array
    scales: Array | None  # of each output, if the weights are int16


def pack(weight: Tensor, bias: Tensor | None = None, int16: bool = False) -> Packed:
    """For a weight [outputs, inputs]."""
    weight, outputs = weight.detach(), len(weight)
    start, scales = np.zeros((2, outputs + -outputs % COLUMNS), np.float32)
    if bias is not None:
        start[:outputs] = bias.detach().numpy()
    if int16:
        words = _rounded(weight, scales)
    else:
        words = (weight if weight.itemsize == 4 else weight.contiguous()).view(torch.int32)
    if len(start) > outputs:
        words = torch.nn.functional.pad(words.T, (0, len(start) - outputs)).T
    panels = words.unflatten(0, (-1, COLUMNS)).transpose(1, 2).contiguous()
    return Packed(panels.numpy(), start, scales if int16 else None)


def _rounded(weight: Tensor, scales: Array) -> Tensor:
    """[outputs, words]. It reads the weight in the order in which that is stored."""
    outputs, pairs, parts = len(weight), -(-weight.shape[1] // 2), weight.numel() // _WORTH_A_THREAD
    if weight.T.is_contiguous():
        x, words = weight.T.numpy(), np.empty((pairs, outputs), np.int32)
        over_ranges(_round_columns, outputs, parts, x, words, scales, multiple=COLUMNS)
        return torch.from_numpy(words).T
    x, halves = weight.contiguous().numpy(), np.empty((outputs, 2 * pairs), np.int16)
    over_ranges(_round_rows, outputs, parts, x, halves, scales)
    return torch.from_numpy(halves.view(np.int32))


@kernel
def _round_rows(top: int, bottom: int, x: Array, halves: Array, scales: Array) -> None:
    round_rows(x, np.arange(top, bottom), halves, scales)


@kernel
def _round_columns(left: int, right: int, x: Array, words: Array, scales: Array) -> None:
    round_columns(x, left, right, words, left, scales[left:])


@inlined
def multiply(
    x: Array, rows: Array, panels: Array, bias: Array, scales: Array | None, out: Array
) -> None:
    """out[rows] = x[rows] @ weight.T + bias, for the parts of a `Packed` weight."""
    if scales is None:
        multiply_words(x, None, rows, panels, 0, panels.shape[1], None, bias, out)
    else:
        halves = np.empty((len(x), 2 * panels.shape[1]), np.int16)
        x_scales = np.empty(len(x), np.float32)
        round_rows(x, rows, halves, x_scales)
        multiply_words(halves, x_scales, rows, panels, 0, panels.shape[1], scales, bias, out)


# fmt: off

@inlined
def multiply_words(x: Array, x_scales: Array | None, rows: Array, panels: Array, start: int,
                   stop: int, scales: Array | None, bias: Array | None, out: Array) -> None:
    """With the panels' words from `start` to `stop`. The other names are those of `tile`."""
    for panel in range(len(panels)):
        words = panels[panel, start:stop]
        for first in range(0, len(rows), ROWS):
            tile(x, x_scales, rows[first:], words, scales, bias, panel * COLUMNS, out)

# fmt: on
