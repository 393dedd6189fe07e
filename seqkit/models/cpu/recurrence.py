"""The time loop, forward and backward, for every cell."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from seqkit.arrays import Array
from seqkit.models.cpu.cells import Cell, add_rows
from seqkit.models.cpu.products import linear, repeated_linear, weight_gradient


def run_layer(
    cell: Cell,
    x: Tensor,
    ids: Tensor | None,
    weights: list[Tensor],
    state: Tensor,
    lengths: Array,
    reverse: bool,
) -> tuple[Tensor, Tensor]:
    """One layer in one direction. Outputs past a row's length are zero, and its state stops there.

    x        [steps, batch, features], or with `ids` a table [tokens, features]
    ids      [steps, batch]
    weights  torch.nn's weight_ih and weight_hh, then bias_ih and bias_hh if there are any
    state    [parts, batch, hidden]
    """
    if reverse:
        order = _mirror(lengths, len(x if ids is None else ids))
        x, ids = (_Reorder.apply(x, order), None) if ids is None else (x, ids.take(order))
    bf16 = torch.is_autocast_enabled("cpu") and torch.get_autocast_dtype("cpu") == torch.bfloat16
    learning = torch.is_grad_enabled()
    with torch.autocast("cpu", enabled=False):
        x = x.to(torch.bfloat16 if bf16 else torch.float32)
        outputs, state = _Layer.apply(cell, ids, lengths, learning, x, state, *weights)
    return (_Reorder.apply(outputs, order) if reverse else outputs), state


def _mirror(lengths: Array, steps: int) -> Tensor:
    """[steps, batch] positions that turn each row around within its own length."""
    t = np.arange(steps)[:, None]
    mirrored = np.where(t < lengths, lengths - 1 - t, t)
    return torch.from_numpy(mirrored * len(lengths) + np.arange(len(lengths)))


class _Reorder(torch.autograd.Function):
    """Mirroring undoes itself, so its gradient is a second gather instead of a slow scatter."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, order: Tensor) -> Tensor:
        ctx.order = order
        return x.flatten(0, 1).index_select(0, order.flatten()).view(x.shape)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return _Reorder.forward(ctx, gradient, ctx.order), None


def _array(tensor: Tensor) -> Array:
    return (tensor.view(torch.int16) if tensor.dtype == torch.bfloat16 else tensor).numpy()


def _sum_rows(values: Tensor, index: Array, count: int) -> Tensor:
    totals = torch.zeros(count, values.shape[1])
    add_rows(totals.numpy(), index, _array(values))
    return totals


class _Layer(torch.autograd.Function):
    """The names are those of `cells`. Each call has its own buffers, so calls can overlap."""

    @staticmethod
    def forward(
        ctx: Any,
        cell: Cell,
        ids: Tensor | None,
        lengths: Array,
        learning: bool,
        x: Tensor,
        state: Tensor,
        *weights: Tensor,
    ) -> tuple[Tensor, Tensor]:
        w_ih, w_hh, *biases = (weight.detach().to(x.dtype) for weight in weights)
        b_ih, b_hh = biases or (None, None)
        steps, batch = (x if ids is None else ids).shape[:2]
        hidden = w_hh.shape[1]
        gates = (len(w_hh) // hidden, hidden)

        # For tokens, the input's share is worked out once for each token, not for each position.
        flat_x = x.detach().reshape(-1, x.shape[-1])
        drive = _array(linear(flat_x, w_ih, b_ih)).reshape(-1, *gates)
        index = np.arange(steps * batch) if ids is None else ids.flatten().long().numpy()
        if ids is not None and not 0 <= index.min() <= index.max() < len(drive):
            raise IndexError("a token id is outside the table")  # the kernels do not check
        index = index.reshape(steps, batch)

        shortest, everyone = lengths.min(), np.arange(batch)
        rows = [everyone if t < shortest else everyone[lengths > t] for t in range(steps)]
        history = x.new_empty(steps + 1, batch, hidden)  # the first state, then every output
        history[0] = state[0]
        history[shortest + 1 :] = 0
        slopes = x.new_empty(steps if learning else 1, batch, cell.slopes, hidden)
        state = state.detach().to(torch.float32, memory_format=torch.contiguous_format, copy=True)

        recur = repeated_linear(w_hh, b_hh, batch, steps)
        now, outputs, saved = state.numpy(), _array(history[1:]), _array(slopes)
        for t, previous in enumerate(history[:-1].unbind()):
            echo = _array(recur(previous)).reshape(batch, *gates)
            cell.forward(rows[t], drive, index[t], echo, now, outputs[t], saved[t * learning])

        ctx.save_for_backward(flat_x, w_ih, w_hh, history, slopes)
        ctx.cell, ctx.rows, ctx.shortest, ctx.has_bias = cell, rows, shortest, bool(biases)
        ctx.index, ctx.x_shape = None if ids is None else index.ravel(), x.shape
        return history[1:], state

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, d_outputs: Tensor, d_state: Tensor) -> tuple[Tensor | None, ...]:
        x, w_ih, w_hh, history, slopes = ctx.saved_tensors
        steps, batch, hidden = d_outputs.shape

        def gate_gradients() -> Tensor:
            gradients: Tensor = x.new_empty(steps, batch, len(w_hh))
            gradients[ctx.shortest :] = 0
            return gradients

        d_echo = gate_gradients()
        d_drive = d_echo if ctx.cell.additive else gate_gradients()
        d_state = d_state.clone(memory_format=torch.contiguous_format)
        d_later = x.new_zeros(batch, hidden)

        recur = repeated_linear(w_hh.T, None, batch, steps)
        saved, d_out, d_now = _array(slopes), _array(d_outputs.contiguous()), d_state.numpy()
        to_drive, to_echo = (_array(d).reshape(steps, batch, -1, hidden) for d in (d_drive, d_echo))
        for t, d_step in reversed(list(enumerate(d_echo.unbind()))):
            ctx.cell.backward(
                ctx.rows[t], saved[t], d_out[t], _array(d_later), d_now, to_drive[t], to_echo[t]
            )
            d_later = recur(d_step)
        d_state[0] += d_later

        d_echo, d_drive = d_echo.flatten(0, 1), d_drive.flatten(0, 1)
        if ctx.index is not None:
            d_drive = _sum_rows(d_drive, ctx.index, len(x))
        d_biases = []
        if ctx.has_bias:
            d_b_ih = _sum_rows(d_drive, np.zeros(len(d_drive), int), 1)[0]
            same = ctx.cell.additive
            d_b_hh = d_b_ih.clone() if same else _sum_rows(d_echo, np.zeros(len(d_echo), int), 1)[0]
            d_biases = [d_b_ih, d_b_hh]
        d_drive = d_drive.to(x.dtype)
        d_x = linear(d_drive, w_ih.T).view(ctx.x_shape) if ctx.needs_input_grad[4] else None
        d_weights = weight_gradient(d_drive, x), weight_gradient(d_echo, history[:-1].flatten(0, 1))
        return None, None, None, None, d_x, d_state, *d_weights, *d_biases
