"""The gate arithmetic of each cell, for one time step. Gates are in torch.nn's order.

A forward kernel updates `state` and writes the new output. It also saves the derivatives of what it
computed, so that the backward kernel is left with multiplications.

    rows      the rows of the batch that have not ended yet
    gates_x   [any, gates, hidden]      the input's share of the gates
    index     [batch]                   which row of `gates_x` each row of the batch takes
    gates_h   [batch, gates, hidden]    float32: the previous output's share of the gates
    state     [parts, batch, hidden]    float32: h, and for an LSTM c
    outputs   [batch, hidden]
    saved     [batch, any, hidden]      the saved derivatives
    d_later   [batch, hidden]           float32: what returns through the next step's gates_h
    d_NAME    the gradient of NAME, with a row for each row of the batch
"""

from collections.abc import Callable
from dataclasses import dataclass

from seqkit.arrays import Array
from seqkit.models.kernels.scalars import ONE, ZERO, inlined, read, sigmoid, tanh, write

# fmt: off

@inlined
def _tanh_forward(rows: Array, gates_x: Array, index: Array, gates_h: Array,
                  state: Array, outputs: Array, saved: Array) -> None:
    for b in rows:
        x = index[b]
        for j in range(state.shape[2]):
            h = tanh(read(gates_x[x, 0, j]) + gates_h[b, 0, j])
            state[0, b, j] = h
            write(outputs, (b, j), h)
            write(saved, (b, 0, j), ONE - h * h)


@inlined
def _relu_forward(rows: Array, gates_x: Array, index: Array, gates_h: Array,
                  state: Array, outputs: Array, saved: Array) -> None:
    for b in rows:
        x = index[b]
        for j in range(state.shape[2]):
            total = read(gates_x[x, 0, j]) + gates_h[b, 0, j]
            h = ZERO if total < ZERO else total
            state[0, b, j] = h
            write(outputs, (b, j), h)
            write(saved, (b, 0, j), ONE if h > ZERO else ZERO)


@inlined
def _rnn_backward(rows: Array, saved: Array, d_outputs: Array, d_later: Array,
                  d_state: Array, d_gates_x: Array, d_gates_h: Array) -> None:
    for b in rows:
        for j in range(d_state.shape[2]):
            d_h = read(d_outputs[b, j]) + d_later[b, j] + d_state[0, b, j]
            d_state[0, b, j] = ZERO
            write(d_gates_h, (b, 0, j), d_h * read(saved[b, 0, j]))


@inlined
def _gru_forward(rows: Array, gates_x: Array, index: Array, gates_h: Array,
                 state: Array, outputs: Array, saved: Array) -> None:
    for b in rows:
        x = index[b]
        for j in range(state.shape[2]):
            reset = sigmoid(read(gates_x[x, 0, j]) + gates_h[b, 0, j])
            update = sigmoid(read(gates_x[x, 1, j]) + gates_h[b, 1, j])
            recalled = reset * gates_h[b, 2, j]
            new = tanh(read(gates_x[x, 2, j]) + recalled)
            kept = update * (state[0, b, j] - new)
            state[0, b, j] = new + kept
            write(outputs, (b, j), new + kept)
            d_new_gate = (ONE - update) * (ONE - new * new)
            write(saved, (b, 0, j), d_new_gate * recalled * (ONE - reset))
            write(saved, (b, 1, j), kept * (ONE - update))
            write(saved, (b, 2, j), d_new_gate)
            write(saved, (b, 3, j), reset)
            write(saved, (b, 4, j), update)


@inlined
def _gru_backward(rows: Array, saved: Array, d_outputs: Array, d_later: Array,
                  d_state: Array, d_gates_x: Array, d_gates_h: Array) -> None:
    for b in rows:
        for j in range(d_state.shape[2]):
            d_h = read(d_outputs[b, j]) + d_later[b, j] + d_state[0, b, j]
            d_reset = d_h * read(saved[b, 0, j])
            d_update = d_h * read(saved[b, 1, j])
            d_new = d_h * read(saved[b, 2, j])
            d_recalled = d_new * read(saved[b, 3, j])
            d_state[0, b, j] = d_h * read(saved[b, 4, j])
            write(d_gates_x, (b, 0, j), d_reset)
            write(d_gates_x, (b, 1, j), d_update)
            write(d_gates_x, (b, 2, j), d_new)
            write(d_gates_h, (b, 0, j), d_reset)
            write(d_gates_h, (b, 1, j), d_update)
            write(d_gates_h, (b, 2, j), d_recalled)


@inlined
def _lstm_forward(rows: Array, gates_x: Array, index: Array, gates_h: Array,
                  state: Array, outputs: Array, saved: Array) -> None:
    for b in rows:
        x = index[b]
        for j in range(state.shape[2]):
            input_gate = sigmoid(read(gates_x[x, 0, j]) + gates_h[b, 0, j])
            forget_gate = sigmoid(read(gates_x[x, 1, j]) + gates_h[b, 1, j])
            new = tanh(read(gates_x[x, 2, j]) + gates_h[b, 2, j])
            kept = forget_gate * state[1, b, j]
            state[1, b, j] = kept + input_gate * new
            write(saved, (b, 0, j), new * input_gate * (ONE - input_gate))
            write(saved, (b, 1, j), kept * (ONE - forget_gate))
            write(saved, (b, 2, j), input_gate * (ONE - new * new))
            write(saved, (b, 5, j), forget_gate)
        for j in range(state.shape[2]):  # apart, each loop's chain of operations is half as long
            output_gate = sigmoid(read(gates_x[x, 3, j]) + gates_h[b, 3, j])
            squashed = tanh(state[1, b, j])
            h = output_gate * squashed
            state[0, b, j] = h
            write(outputs, (b, j), h)
            write(saved, (b, 3, j), h * (ONE - output_gate))
            write(saved, (b, 4, j), output_gate - h * squashed)


@inlined
def _lstm_backward(rows: Array, saved: Array, d_outputs: Array, d_later: Array,
                   d_state: Array, d_gates_x: Array, d_gates_h: Array) -> None:
    for b in rows:
        for j in range(d_state.shape[2]):
            d_h = read(d_outputs[b, j]) + d_later[b, j] + d_state[0, b, j]
            d_c = d_state[1, b, j] + d_h * read(saved[b, 4, j])
            d_state[0, b, j] = ZERO
            d_state[1, b, j] = d_c * read(saved[b, 5, j])
            write(d_gates_h, (b, 0, j), d_c * read(saved[b, 0, j]))
            write(d_gates_h, (b, 1, j), d_c * read(saved[b, 1, j]))
            write(d_gates_h, (b, 2, j), d_c * read(saved[b, 2, j]))
            write(d_gates_h, (b, 3, j), d_h * read(saved[b, 3, j]))

# fmt: on


@dataclass(frozen=True)
class Cell:
    forward: Callable[..., None]
    backward: Callable[..., None]
    gates: int
    saved: int
    additive: bool = True  # every gate sees gates_x + gates_h, so the two share one gradient


# Keyed by the `mode` of torch's recurrent modules.
CELLS = {
    "RNN_TANH": Cell(_tanh_forward, _rnn_backward, gates=1, saved=1),
    "RNN_RELU": Cell(_relu_forward, _rnn_backward, gates=1, saved=1),
    "GRU": Cell(_gru_forward, _gru_backward, gates=3, saved=5, additive=False),
    "LSTM": Cell(_lstm_forward, _lstm_backward, gates=4, saved=6),
}
