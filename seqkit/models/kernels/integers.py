"""Vectors as int16, for processors without bfloat16: they multiply twice as many of those at once.

Each vector is scaled to the same Euclidean length. By Cauchy-Schwarz no dot product of two can then
overflow an int32, and a vector of a thousand numbers keeps about ten bits of each.
"""

import numba
import numpy as np

from seqkit.arrays import Array
from seqkit.models.kernels.scalars import ONE, ZERO, Scalar, inlined, nearest_int

_LENGTH = np.float32(32_000)
_LEAST_LENGTH = np.float32(1e-16)  # below it, the squares underflow


@inlined
def _scale(sum_of_squares: Scalar) -> Scalar:
    """It is NaN or infinite if any number is, and so is then every product."""
    return (np.sqrt(sum_of_squares) + _LEAST_LENGTH) / _LENGTH


@numba.extending.register_jitable(fastmath={"reassoc", "contract"})  # or it is not vectorised
def _sum_of_squares(x: Array, row: int) -> Scalar:
    total = ZERO
    for j in range(x.shape[1]):
        total += x[row, j] * x[row, j]
    return total


@inlined
def round_rows(x: Array, rows: Array, rounded: Array, scales: Array) -> None:
    """For these rows, x is about rounded * scales. An odd length gets a zero after it."""
    for row in rows:
        scales[row] = _scale(_sum_of_squares(x, row))
        factor, rounded[row, -1] = ONE / scales[row], 0
        for j in range(x.shape[1]):
            rounded[row, j] = nearest_int(x[row, j] * factor)


@inlined
def round_columns(x: Array, left: int, right: int, words: Array, at: int, scales: Array) -> None:
    """The same for these columns, into `words[:, at:]`. A word holds the numbers of two rows."""
    squares = np.zeros(right - left, np.float32)
    for row in range(len(x)):
        line = x[row, left:right]
        for j in range(len(line)):
            squares[j] += line[j] * line[j]
    for j in range(len(squares)):
        scales[j] = _scale(squares[j])
    factors = ONE / scales[: len(squares)]
    for row in range(0, len(x), 2):
        paired = row + 1 < len(x)
        low, high, out = x[row, left:right], x[row + paired, left:right], words[row // 2, at:]
        for j in range(len(low)):
            second = nearest_int(high[j] * factors[j]) if paired else np.int32(0)
            out[j] = np.int32(second << 16) | np.int32(nearest_int(low[j] * factors[j]) & 0xFFFF)
