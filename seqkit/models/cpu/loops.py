"""The time loop, forward and backward, for every cell. The names are those of `cells`.

A call works on its `own` rows of the batch alone, so threads never wait for each other.
"""

import functools
from collections.abc import Callable

import numpy as np

from seqkit.arrays import Array
from seqkit.models.cpu.cells import Cell
from seqkit.models.cpu.scalars import inlined, kernel, read
from seqkit.models.cpu.tiles import multiply

# fmt: off

@inlined
def _running(own: Array, lengths: Array, t: int, room: Array) -> Array:
    count = 0
    for b in own:
        room[count] = b
        count += lengths[b] > t
    return room[:count]


@inlined
def _clear_ended(own: Array, lengths: Array, t: int, values: Array) -> None:
    for b in own:
        if lengths[b] <= t:
            for j in range(values.shape[1]):
                values[b, j] = 0


@inlined
def _add_rows(rows: Array, values: Array, index: Array, totals: Array) -> None:
    for b in rows:
        row = index[b]
        for j in range(values.shape[1]):
            totals[row, j] += read(values[b, j])


@functools.cache
def forward_loop(cell: Cell) -> Callable[..., None]:
    advance = cell.forward

    @kernel
    def loop(own: Array, lengths: Array, drive: Array, index: Array, panels: Array, bias: Array,
             echo: Array, state: Array, history: Array, slopes: Array) -> None:
        room, by_gate = np.empty_like(own), echo.reshape(len(echo), -1, state.shape[2])
        for t in range(len(index)):
            rows = _running(own, lengths, t, room)
            multiply(history[t], rows, panels, bias, echo)
            advance(rows, drive, index[t], by_gate, state, history[t + 1], slopes[t % len(slopes)])
            _clear_ended(own, lengths, t, history[t + 1])

    return loop


@functools.cache
def backward_loop(cell: Cell) -> Callable[..., None]:
    """Besides the gates' gradients, it sums that of `drive` by `index`, and that of `echo`."""
    retreat, additive = cell.backward, cell.additive

    @kernel
    def loop(own: Array, lengths: Array, index: Array, panels: Array, no_bias: Array,
             slopes: Array, d_outputs: Array, d_later: Array, d_state: Array, d_drive: Array,
             d_echo: Array, drive_sums: Array, echo_sum: Array, first_row: Array) -> None:
        room, by_gate = np.empty_like(own), (len(lengths), -1, d_state.shape[2])
        for t in range(len(index) - 1, -1, -1):
            rows = _running(own, lengths, t, room)
            retreat(rows, slopes[t], d_outputs[t], d_later, d_state,
                    d_drive[t].reshape(by_gate), d_echo[t].reshape(by_gate))
            multiply(d_echo[t], rows, panels, no_bias, d_later)
            _add_rows(rows, d_drive[t], index[t], drive_sums)
            _clear_ended(own, lengths, t, d_echo[t])
            if not additive:
                _add_rows(rows, d_echo[t], first_row, echo_sum)
                _clear_ended(own, lengths, t, d_drive[t])

    return loop

# fmt: on
