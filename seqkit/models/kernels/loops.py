"""The time loop, forward and backward, for every cell. The names are those of `cells`.

A call works on the rows `mine` of the batch alone, so threads never wait for each other.
"""

import functools
from collections.abc import Callable

import numpy as np

from seqkit.arrays import Array
from seqkit.models.kernels.cells import Cell
from seqkit.models.kernels.packing import multiply
from seqkit.models.kernels.scalars import inlined, kernel, read

# fmt: off

@inlined
def _running(mine: Array, lengths: Array, t: int, room: Array) -> Array:
    count = 0
    for b in mine:
        room[count] = b
        count += lengths[b] > t
    return room[:count]


@inlined
def _clear_ended(mine: Array, lengths: Array, t: int, values: Array) -> None:
    for b in mine:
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
    forward = cell.forward

    @kernel
    def loop(mine: Array, lengths: Array, gates_x: Array, index: Array, panels: Array, bias: Array,
             scales: Array | None, gates_h: Array, state: Array, history: Array,
             saved: Array) -> None:
        room, by_gate = np.empty_like(mine), gates_h.reshape(len(gates_h), -1, state.shape[2])
        for t in range(len(index)):
            rows = _running(mine, lengths, t, room)
            multiply(history[t], rows, panels, bias, scales, gates_h)
            forward(rows, gates_x, index[t], by_gate, state, history[t + 1], saved[t % len(saved)])
            _clear_ended(mine, lengths, t, history[t + 1])

    return loop


@functools.cache
def backward_loop(cell: Cell) -> Callable[..., None]:
    """Besides the gates' gradients, it sums that of `gates_x` by `index`, and that of `gates_h`."""
    backward, additive = cell.backward, cell.additive

    @kernel
    def loop(mine: Array, lengths: Array, index: Array, panels: Array, no_bias: Array,
             scales: Array | None, saved: Array, d_outputs: Array, d_later: Array, d_state: Array,
             d_gates_x: Array, d_gates_h: Array, gates_x_sums: Array, gates_h_sum: Array,
             first_row: Array) -> None:
        room, by_gate = np.empty_like(mine), (len(lengths), -1, d_state.shape[2])
        for t in range(len(index) - 1, -1, -1):
            rows = _running(mine, lengths, t, room)
            backward(rows, saved[t], d_outputs[t], d_later, d_state,
                    d_gates_x[t].reshape(by_gate), d_gates_h[t].reshape(by_gate))
            multiply(d_gates_h[t], rows, panels, no_bias, scales, d_later)
            _add_rows(rows, d_gates_x[t], index[t], gates_x_sums)
            _clear_ended(mine, lengths, t, d_gates_h[t])
            if not additive:
                _add_rows(rows, d_gates_h[t], first_row, gates_h_sum)
                _clear_ended(mine, lengths, t, d_gates_x[t])

    return loop

# fmt: on
