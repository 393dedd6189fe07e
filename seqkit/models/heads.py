"""Heads: from a backbone's outputs to a prediction, and from that to a loss."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from seqkit.config import Pooling
from seqkit.data.batch import IGNORE, INPUTS
from seqkit.models.dropout import Dropout
from seqkit.models.precision import INT16


def _misses(prediction: Tensor, targets: Tensor) -> Tensor:
    """How far off each real number is, or 0 where its target is NaN and does not count."""
    return torch.where(targets.isnan(), 0, prediction.reshape(targets.shape) - targets)


def _binary(prediction: Tensor, targets: Tensor) -> Tensor:
    counts = (~targets.isnan()).float()
    return nn.functional.binary_cross_entropy_with_logits(
        prediction, targets.nan_to_num(), counts, reduction="sum"
    )


def _cross_entropy(prediction: Tensor, targets: Tensor, smoothing: float) -> Tensor:
    if prediction.ndim == 3 and not prediction.is_contiguous():  # steps come first in memory
        prediction, targets = prediction.transpose(0, 1), targets.T
    return nn.functional.cross_entropy(
        prediction.flatten(0, -2),
        targets.flatten().long(),
        ignore_index=IGNORE,
        reduction="sum",
        label_smoothing=smoothing,
    )


# Each is a sum over the targets that count.
LOSSES: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "binary": _binary,
    "squared": lambda prediction, targets: _misses(prediction, targets).square().sum(),
    "absolute": lambda prediction, targets: _misses(prediction, targets).abs().sum(),
}


class Head(nn.Module):
    """The base of every head. One is built as `Head(size, **options)`."""

    reads: tuple[str, ...] = (INPUTS,)  # the named inputs that `forward` takes
    loss_name: str | None = None  # cross_entropy, or one of `LOSSES`; else by the targets' type
    smoothing = 0.0  # of the labels, in training

    def forward(self, outputs: Tensor, lengths: Tensor | None, inputs: Tensor) -> Any:
        """From outputs [steps, batch, size] to a prediction [batch, ...]."""
        raise NotImplementedError

    def loss(self, prediction: Tensor, targets: Tensor) -> Tensor:
        """The sum over the targets that count."""
        name = self.loss_name or ("squared" if targets.is_floating_point() else "cross_entropy")
        if name == "cross_entropy":
            return _cross_entropy(prediction, targets, self.smoothing * self.training)
        return LOSSES[name](prediction, targets)

    def hits(self, prediction: Tensor, targets: Tensor) -> Tensor | None:
        """How many targets were right, or None where that has no meaning."""
        return None if targets.is_floating_point() else (prediction.argmax(-1) == targets).sum()


class TokenHead(Head):
    """Scores [batch, steps, classes]: a next token, or a tag, at every step."""

    kernels = False  # the trainer switches them on

    def __init__(
        self,
        size: int,
        classes: int,
        dropout: float = 0.0,
        loss: str | None = None,
        smoothing: float = 0.0,
    ) -> None:
        super().__init__()
        self.smoothing = smoothing
        self.dropout, self.linear, self.loss_name = Dropout(dropout), nn.Linear(size, classes), loss

    def forward(self, outputs: Tensor, lengths: Tensor | None, inputs: Tensor) -> Tensor:
        x, layer = self.dropout(outputs), self.linear
        if self.kernels and self.training and x.is_cpu and not torch.is_autocast_enabled("cpu"):
            from seqkit.models.kernels.products import Linear

            flat = Linear.apply(x.flatten(0, 1), layer.weight, layer.bias, INT16.get())
            scores: Tensor = flat.view(*x.shape[:2], -1)
        else:
            scores = layer(x)
        return scores.transpose(0, 1)


class LabelHead(Head):
    """Scores [batch, classes]: one label for a whole sequence.

    `steps` is how many steps `flatten` keeps. `prior` is added to the scores inside the loss
    alone, so the network learns scores that are free of that much class imbalance.
    """

    prior: Tensor

    def __init__(
        self,
        size: int,
        classes: int,
        pooling: Pooling = "last",
        bidirectional: bool | None = None,  # the network fills it in
        steps: int = 1,
        dropout: float = 0.0,
        smoothing: float = 0.0,
        prior: list[float] | None = None,
        loss: str | None = None,
    ) -> None:
        super().__init__()
        self.pooling, self.bidirectional = pooling, bidirectional
        self.steps, self.smoothing, self.loss_name = steps, smoothing, loss
        self.dropout = Dropout(dropout)
        self.linear = nn.Linear(size * steps if pooling == "flatten" else size, classes)
        self.register_buffer("prior", torch.tensor(prior or [0.0] * classes), persistent=False)

    def forward(self, outputs: Tensor, lengths: Tensor | None, inputs: Tensor) -> Tensor:
        if lengths is None:
            lengths = torch.full(outputs.shape[1:2], len(outputs))
        scores: Tensor = self.linear(self.dropout(self._pool(outputs, lengths.to(outputs.device))))
        return scores

    def loss(self, prediction: Tensor, targets: Tensor) -> Tensor:
        return super().loss(prediction + self.prior, targets)

    def _pool(self, outputs: Tensor, lengths: Tensor) -> Tensor:
        size = outputs.shape[2]
        if self.pooling == "last":
            last = outputs.gather(0, (lengths - 1).view(1, -1, 1).expand(1, -1, size))[0]
            if not self.bidirectional:
                return last
            # The backward direction ends at the first step.
            return torch.cat([last[:, : size // 2], outputs[0, :, size // 2 :]], dim=1)
        step = torch.arange(outputs.shape[0], device=outputs.device)
        real = (step[:, None] < lengths)[:, :, None].to(outputs.dtype)
        if self.pooling == "max":
            return _max_over_steps(outputs + (real - 1) * 1e30)
        if self.pooling == "mean":
            return (outputs * real).sum(0) / lengths[:, None]
        padding = outputs.new_zeros(self.steps, outputs.shape[1], size)
        return torch.cat([outputs * real, padding])[: self.steps].transpose(0, 1).flatten(1)


def _max_over_steps(x: Tensor) -> Tensor:
    if torch.jit.is_tracing():
        return x.amax(0)
    # As an image with its channels last, it takes a vectorised path, which `max` lacks on a CPU.
    return nn.functional.max_pool2d(x[None].permute(0, 3, 1, 2), (len(x), 1))[0, :, 0].T
