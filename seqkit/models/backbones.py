"""Backbones: `(x, lengths, state) -> (outputs, state)`, whatever the cell."""

import functools
import inspect
import warnings
from annotationlib import Format
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from seqkit.config import ModelConfig
from seqkit.errors import SeqkitError, did_you_mean, log
from seqkit.models.dropout import dropout
from seqkit.registry import BACKBONES

State = tuple[Tensor, ...]  # each [any, batch, any]


class Backbone(nn.Module):
    """The base of every backbone. A subclass sets `output_size` and writes the two methods."""

    output_size: int

    def zero_state(self, batch: int) -> State:
        raise NotImplementedError

    def forward(
        self, x: Tensor, lengths: Tensor | None = None, state: State | None = None
    ) -> tuple[Tensor, State]:
        """From x [steps, batch, features] to outputs [steps, batch, output_size].

        Steps past a row's length are padding, and must not change its earlier outputs.
        """
        raise NotImplementedError


def build_backbone(input_size: int, config: ModelConfig | None = None, **settings: Any) -> Backbone:
    """The backbone that `config.cell` names. Without a config, `settings` make one."""
    config = config or ModelConfig(**settings)
    factory = BACKBONES.get(config.cell)
    signature = inspect.signature(factory, annotation_format=Format.FORWARDREF)
    accepted = list(signature.parameters)[2:]
    for key in config.backbone.keys() - accepted:
        raise SeqkitError(f"model.backbone.{key}: unknown key; {did_you_mean(key, accepted)}")
    return factory(input_size, config, **config.backbone)


class Lookup(NamedTuple):
    """Vectors that are rows of a table. A recurrence is faster when it knows that."""

    table: Tensor  # [tokens, features]
    ids: Tensor  # [steps, batch]

    def dense(self) -> Tensor:
        return nn.functional.embedding(self.ids, self.table)

    def trimmed(self) -> Tensor | Lookup:
        """With only the rows in use, or as plain vectors where few of those come twice."""
        used, ids = map(torch.from_numpy, np.unique(self.ids.numpy(), return_inverse=True))
        if 2 * len(used) > ids.numel():
            return self.dense()
        return Lookup(nn.functional.embedding(used, self.table), ids.view(self.ids.shape))


class Recurrent(Backbone):
    """RNN, GRU or LSTM. torch's module holds the weights, and runs them off the CPU."""

    MODULES = {"rnn": nn.RNN, "gru": nn.GRU, "lstm": nn.LSTM}  # noqa: RUF012

    def __init__(self, input_size: int, config: ModelConfig) -> None:
        super().__init__()
        options: dict[str, Any] = (
            {"nonlinearity": config.activation} if config.cell == "rnn" else {}
        )
        self.rnn: nn.RNNBase = self.MODULES[config.cell](
            input_size,
            config.hidden,
            config.layers,
            bias=config.bias,
            dropout=config.dropout if config.layers > 1 else 0.0,
            bidirectional=config.bidirectional,
            **options,
        )
        self.directions = 1 + config.bidirectional
        self.output_size = config.hidden * self.directions
        self.weight_dropout = config.weight_dropout
        self.kernels = True  # on a CPU; else stock torch

    def zero_state(self, batch: int) -> State:
        zeros = next(self.parameters()).new_zeros(self._state_shape(batch))
        return tuple(part.contiguous() for part in zeros.unbind(1))

    def _state_shape(self, batch: int) -> tuple[int, int, int, int]:
        parts = 2 if self.rnn.mode == "LSTM" else 1
        return self.rnn.num_layers * self.directions, parts, batch, self.rnn.hidden_size

    def forward(
        self, x: Tensor | Lookup, lengths: Tensor | None = None, state: State | None = None
    ) -> tuple[Tensor, State]:
        weights = {
            name: dropout(weight, self.weight_dropout * ("weight_hh" in name), self.training)
            for name, weight in self.rnn.named_parameters()
        }
        first = x.table if isinstance(x, Lookup) else x
        if (
            self.kernels
            and first.is_cpu
            and first.dtype != torch.float64
            and not torch.jit.is_tracing()
        ):
            self.kernels = kernels_work(self.rnn.mode)
            if self.kernels:
                return self._on_cpu(x, lengths, state, list(weights.values()))
        return self._in_torch(x.dense() if isinstance(x, Lookup) else x, lengths, state, weights)

    def _on_cpu(
        self, x: Tensor | Lookup, lengths: Tensor | None, state: State | None, weights: list[Tensor]
    ) -> tuple[Tensor, State]:
        from seqkit.models.kernels.cells import CELLS
        from seqkit.models.kernels.recurrence import run_layer

        if isinstance(x, Lookup) and 4 * len(x.table) > x.ids.numel():
            x = x.trimmed()
        x, ids = x if isinstance(x, Lookup) else (x, None)
        steps, batch = (x if ids is None else ids).shape[:2]
        spans = np.full(batch, steps) if lengths is None else lengths.long().contiguous().numpy()
        if spans.shape != (batch,) or not 0 < spans.min() <= spans.max() <= steps:
            raise ValueError(f"the lengths must be {batch} numbers from 1 to {steps}")
        starts = torch.stack(state, dim=1) if state else torch.zeros(self._state_shape(batch))
        if starts.shape != self._state_shape(batch):
            raise ValueError("the state must have the shape that `zero_state` gives")
        each = len(weights) // len(starts)

        ends: list[Tensor] = []
        for layer in range(self.rnn.num_layers):
            x = dropout(x, self.rnn.dropout, self.training and layer > 0)
            outputs = []
            for direction in range(self.directions):
                unit = len(ends)
                layer_weights = weights[unit * each : (unit + 1) * each]
                output, end = run_layer(
                    CELLS[self.rnn.mode],
                    x,
                    ids,
                    layer_weights,
                    starts[unit],
                    spans,
                    reverse=direction > 0,
                )
                outputs.append(output)
                ends.append(end)
            x, ids = torch.cat(outputs, dim=2) if self.directions > 1 else outputs[0], None
        return x, torch.stack(ends, dim=1).unbind()

    def _in_torch(
        self, x: Tensor, lengths: Tensor | None, state: State | None, weights: dict[str, Tensor]
    ) -> tuple[Tensor, State]:
        if torch.is_autocast_enabled(x.device.type):
            # Autocast would run cuDNN in float16, whose gradients underflow without loss scaling.
            with torch.autocast(x.device.type, enabled=False):
                return self._in_torch(x.float(), lengths, state, weights)
        given: Any = x
        # An export needs no packing: it hands the lengths to ONNX's own recurrent operators.
        if lengths is not None and not torch.jit.is_tracing() and lengths.min() < len(x):
            given = pack_padded_sequence(x, lengths.cpu(), enforce_sorted=False)
        arguments = (given, state[0] if state and len(state) == 1 else state)
        if self.training and self.weight_dropout:
            with warnings.catch_warnings(action="ignore"):  # cuDNN says that it must copy them
                outputs, end = torch.func.functional_call(self.rnn, weights, arguments)
        else:
            outputs, end = self.rnn(*arguments)
        if given is not x:
            outputs, _ = pad_packed_sequence(outputs, total_length=len(x))
        return outputs, end if isinstance(end, tuple) else (end,)


@functools.cache
def kernels_work(mode: str) -> bool:
    try:
        from seqkit.models.kernels.cells import CELLS
        from seqkit.models.kernels.recurrence import compile_for

        compile_for(CELLS[mode])
    except Exception as error:  # numba is missing, does not know this processor, or worse
        cause = f"{type(error).__name__}: {str(error).strip().partition(chr(10))[0][:120]}"
        log.warning(
            f"seqkit's CPU kernels cannot be used, so stock torch runs, more slowly ({cause})"
        )
        return False
    return True


for _name in Recurrent.MODULES:
    BACKBONES.add(_name, Recurrent)
