"""The gate arithmetic of each cell, for one time step. Gates are in torch.nn's order.

A forward kernel updates `state` and writes the new output. It also saves the slopes of what it
computed, so that the backward kernel is left with multiplications.

    rows      the rows of the batch that have not ended yet
    drive     [any, gates, hidden]      the input's share of the gates
    index     [batch]                   which row of `drive` each row of the batch takes
    echo      [batch, gates, hidden]    float32: the previous output's share of the gates
    state     [parts, batch, hidden]    float32: h, and for an LSTM c
    outputs   [batch, hidden]
    slopes    [batch, slopes, hidden]
    d_later   [batch, hidden]           float32: what returns through the next step's echo
    d_NAME    the gradient of NAME, with a row for each row of the batch
"""

from collections.abc import Callable
from dataclasses import dataclass

from seqkit.arrays import Array
from seqkit.models.cpu.scalars import ONE, ZERO, inlined, read, sigmoid, tanh, write

# fmt: off

@inlined
def _tanh_forward(rows: Array, drive: Array, index: Array, echo: Array,
                  state: Array, outputs: Array, slopes: Array) -> None:
    for b in rows:
        x = index[b]
        for j in range(state.shape[2]):
            h = tanh(read(drive[x, 0, j]) + echo[b, 0, j])
            state[0, b, j] = h
            write(outputs, (b, j), h)
            write(slopes, (b, 0, j), ONE - h * h)


@inlined
def _relu_forward(rows: Array, drive: Array, index: Array, echo: Array,
                  state: Array, outputs: Array, slopes: Array) -> None:
    for b in rows:
        x = index[b]
        for j in range(state.shape[2]):
            total = read(drive[x, 0, j]) + echo[b, 0, j]
            h = ZERO if total < ZERO else total
            state[0, b, j] = h
            write(outputs, (b, j), h)
            write(slopes, (b, 0, j), ONE if h > ZERO else ZERO)


@inlined
def _rnn_backward(rows: Array, slopes: Array, d_outputs: Array, d_later: Array,
                  d_state: Array, d_drive: Array, d_echo: Array) -> None:
    for b in rows:
        for j in range(d_state.shape[2]):
            d_h = read(d_outputs[b, j]) + d_later[b, j] + d_state[0, b, j]
            d_state[0, b, j] = ZERO
            write(d_echo, (b, 0, j), d_h * read(slopes[b, 0, j]))


@inlined
def _gru_forward(rows: Array, drive: Array, index: Array, echo: Array,
                 state: Array, outputs: Array, slopes: Array) -> None:
    for b in rows:
        x = index[b]
        for j in range(state.shape[2]):
            reset = sigmoid(read(drive[x, 0, j]) + echo[b, 0, j])
            keep = sigmoid(read(drive[x, 1, j]) + echo[b, 1, j])
            recalled = reset * echo[b, 2, j]
            new = tanh(read(drive[x, 2, j]) + recalled)
            kept = keep * (state[0, b, j] - new)
            state[0, b, j] = new + kept
            write(outputs, (b, j), new + kept)
            new_slope = (ONE - keep) * (ONE - new * new)
            write(slopes, (b, 0, j), new_slope * recalled * (ONE - reset))
            write(slopes, (b, 1, j), kept * (ONE - keep))
            write(slopes, (b, 2, j), new_slope)
            write(slopes, (b, 3, j), reset)
            write(slopes, (b, 4, j), keep)


@inlined
def _gru_backward(rows: Array, slopes: Array, d_outputs: Array, d_later: Array,
                  d_state: Array, d_drive: Array, d_echo: Array) -> None:
    for b in rows:
        for j in range(d_state.shape[2]):
            d_h = read(d_outputs[b, j]) + d_later[b, j] + d_state[0, b, j]
            d_reset = d_h * read(slopes[b, 0, j])
            d_keep = d_h * read(slopes[b, 1, j])
            d_new = d_h * read(slopes[b, 2, j])
            d_recalled = d_new * read(slopes[b, 3, j])
            d_state[0, b, j] = d_h * read(slopes[b, 4, j])
            write(d_drive, (b, 0, j), d_reset)
            write(d_drive, (b, 1, j), d_keep)
            write(d_drive, (b, 2, j), d_new)
            write(d_echo, (b, 0, j), d_reset)
            write(d_echo, (b, 1, j), d_keep)
            write(d_echo, (b, 2, j), d_recalled)


@inlined
def _lstm_forward(rows: Array, drive: Array, index: Array, echo: Array,
                  state: Array, outputs: Array, slopes: Array) -> None:
    for b in rows:
        x = index[b]
        for j in range(state.shape[2]):
            admit = sigmoid(read(drive[x, 0, j]) + echo[b, 0, j])
            keep = sigmoid(read(drive[x, 1, j]) + echo[b, 1, j])
            new = tanh(read(drive[x, 2, j]) + echo[b, 2, j])
            kept = keep * state[1, b, j]
            state[1, b, j] = kept + admit * new
            write(slopes, (b, 0, j), new * admit * (ONE - admit))
            write(slopes, (b, 1, j), kept * (ONE - keep))
            write(slopes, (b, 2, j), admit * (ONE - new * new))
            write(slopes, (b, 5, j), keep)
        for j in range(state.shape[2]):  # apart, each loop's chain of operations is half as long
            show = sigmoid(read(drive[x, 3, j]) + echo[b, 3, j])
            squashed = tanh(state[1, b, j])
            h = show * squashed
            state[0, b, j] = h
            write(outputs, (b, j), h)
            write(slopes, (b, 3, j), h * (ONE - show))
            write(slopes, (b, 4, j), show - h * squashed)


@inlined
def _lstm_backward(rows: Array, slopes: Array, d_outputs: Array, d_later: Array,
                   d_state: Array, d_drive: Array, d_echo: Array) -> None:
    for b in rows:
        for j in range(d_state.shape[2]):
            d_h = read(d_outputs[b, j]) + d_later[b, j] + d_state[0, b, j]
            d_c = d_state[1, b, j] + d_h * read(slopes[b, 4, j])
            d_state[0, b, j] = ZERO
            d_state[1, b, j] = d_c * read(slopes[b, 5, j])
            write(d_echo, (b, 0, j), d_c * read(slopes[b, 0, j]))
            write(d_echo, (b, 1, j), d_c * read(slopes[b, 1, j]))
            write(d_echo, (b, 2, j), d_c * read(slopes[b, 2, j]))
            write(d_echo, (b, 3, j), d_h * read(slopes[b, 3, j]))

# fmt: on


@dataclass(frozen=True)
class Cell:
    forward: Callable[..., None]
    backward: Callable[..., None]
    slopes: int
    additive: bool = True  # every gate sees drive + echo, so the two share one gradient


# Keyed by the `mode` of torch's recurrent modules.
CELLS = {
    "RNN_TANH": Cell(_tanh_forward, _rnn_backward, slopes=1),
    "RNN_RELU": Cell(_relu_forward, _rnn_backward, slopes=1),
    "GRU": Cell(_gru_forward, _gru_backward, slopes=5, additive=False),
    "LSTM": Cell(_lstm_forward, _lstm_backward, slopes=6),
}
