"""One recurrent layer as an autograd function."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from seqkit.arrays import Array
from seqkit.models.kernels import tiles
from seqkit.models.kernels.cells import Cell
from seqkit.models.kernels.loops import backward_loop, forward_loop
from seqkit.models.kernels.packing import pack
from seqkit.models.kernels.parallel import parallel_for
from seqkit.models.kernels.products import linear, weight_gradient
from seqkit.models.precision import INT16

_WORTH_A_THREAD = 10_000_000  # multiplications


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
    bf16 = bf16 and tiles.HAS_BF16 and state.shape[2] % 2 == 0  # they are multiplied in pairs
    learning = torch.is_grad_enabled()
    with torch.autocast("cpu", enabled=False):
        x = x.to(torch.bfloat16 if bf16 else torch.float32)
        outputs, state = _Layer.apply(cell, ids, lengths, learning, x, state, *weights)
    return (_Reorder.apply(outputs, order) if reverse else outputs), state


def compile_for(cell: Cell) -> None:
    """Run a tiny layer, so that kernels which cannot be compiled or loaded fail here."""
    weights = [torch.zeros(cell.gates * 2, 2) for _ in range(2)]
    run_layer(
        cell, torch.zeros(1, 1, 2), None, weights, torch.zeros(2, 1, 2), np.ones(1, int), False
    )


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
    tensor = tensor.detach()
    return (tensor.view(torch.int16) if tensor.dtype == torch.bfloat16 else tensor).numpy()


def _shares(batch: int, work: int) -> list[Array]:
    """The rows of each thread."""
    parts = min(torch.get_num_threads(), -(-batch // tiles.ROWS), 1 + work // _WORTH_A_THREAD)
    return [np.arange(batch * i // parts, batch * (i + 1) // parts) for i in range(parts)]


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
        w_ih, w_hh = (weight.to(x.dtype) for weight in weights[:2])
        b_ih, b_hh = (weights[2].to(x.dtype), weights[3]) if weights[2:] else (None, None)
        steps, batch = (x if ids is None else ids).shape[:2]
        width, hidden = w_hh.shape
        ctx.int16 = int16 = INT16.get() and tiles.HAS_AVX2

        # For tokens, the input's share is worked out once for each token, not for each position.
        flat_x = x.reshape(-1, x.shape[-1])
        gates_x = _array(linear(flat_x, w_ih, b_ih, int16)).reshape(len(flat_x), -1, hidden)
        index = np.arange(steps * batch).reshape(steps, batch) if ids is None else ids.numpy()
        index = np.ascontiguousarray(index, np.int64)
        if ids is not None and not 0 <= index.min() <= index.max() < len(gates_x):
            raise IndexError("a token id is outside the table")  # the kernels do not check

        history = x.new_empty(steps + 1, batch, hidden)  # the first state, then every output
        history[0] = state[0]
        saved_as = torch.bfloat16 if int16 else x.dtype  # half as much to write and to read
        saved = torch.empty(steps if learning else 1, batch, cell.saved, hidden, dtype=saved_as)
        state = state.to(torch.float32, memory_format=torch.contiguous_format, copy=True)
        shares = _shares(batch, steps * batch * width * hidden)
        given = (lengths, gates_x, index, *pack(w_hh, b_hh, int16))
        wanted = [_array(each) for each in (torch.empty(batch, width), state, history, saved)]
        parallel_for(lambda part: forward_loop(cell)(shares[part], *given, *wanted), len(shares))

        ctx.save_for_backward(flat_x, w_ih, w_hh, history, saved)
        ctx.cell, ctx.lengths, ctx.shares, ctx.has_bias = cell, lengths, shares, b_ih is not None
        ctx.index, ctx.x_shape = None if ids is None else index, x.shape
        return history[1:], state

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, d_outputs: Tensor, d_state: Tensor) -> tuple[Tensor | None, ...]:
        x, w_ih, w_hh, history, saved = ctx.saved_tensors
        (steps, batch, hidden), width, parts = d_outputs.shape, len(w_hh), len(ctx.shares)
        d_gates_h = x.new_empty(steps, batch, width)
        d_gates_x = d_gates_h if ctx.cell.additive else torch.empty_like(d_gates_h)
        d_state = d_state.clone(memory_format=torch.contiguous_format)
        d_later = torch.zeros(batch, hidden)

        # Each thread sums into rows of its own: one for each token, and a last one for the gates_h.
        tokens, first_row = ctx.index is not None, np.zeros((steps, batch), np.int64)
        sums = torch.zeros(parts, (len(x) if tokens else 1) + 1, width)
        given = (ctx.lengths, ctx.index if tokens else first_row, *pack(w_hh.T, None, ctx.int16))
        tensors = (saved, d_outputs.contiguous(), d_later, d_state, d_gates_x, d_gates_h)
        arrays, thread_sums = [_array(each) for each in tensors], sums.numpy()

        def work(part: int) -> None:
            totals = thread_sums[part, :-1], thread_sums[part, -1:], first_row[0]
            backward_loop(ctx.cell)(ctx.shares[part], *given, *arrays, *totals)

        parallel_for(work, parts)
        d_state[0] += d_later
        sums = sums.sum(0)
        d_b_ih = sums[:-1].sum(0)
        d_biases = (
            (d_b_ih, d_b_ih.clone() if ctx.cell.additive else sums[-1]) if ctx.has_bias else ()
        )
        d_gates_x = sums[:-1].to(x.dtype) if tokens else d_gates_x.flatten(0, 1)
        d_x = None
        if ctx.needs_input_grad[4]:
            d_x = linear(d_gates_x, w_ih.T, None, ctx.int16).view(ctx.x_shape)
        d_w_ih = weight_gradient(d_gates_x, x, ctx.int16)
        d_w_hh = weight_gradient(d_gates_h.flatten(0, 1), history[:-1].flatten(0, 1), ctx.int16)
        return None, None, None, None, d_x, d_state, d_w_ih, d_w_hh, *d_biases
