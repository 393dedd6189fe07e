"""Heads: from a backbone's outputs to a prediction, and from that to a loss."""

import torch
from torch import Tensor, nn

from seqkit.config import Pooling
from seqkit.data.batch import IGNORE
from seqkit.models.dropout import Dropout


class Head(nn.Module):
    """The base of every head. One is built as `Head(size, **options)`.

    Whole-number targets are classes, scored on the last axis. Real ones are met by least squares.
    """

    def forward(self, outputs: Tensor, lengths: Tensor | None, inputs: Tensor) -> Tensor:
        """From outputs [steps, batch, size] to a prediction [batch, ...]."""
        raise NotImplementedError

    def loss(self, prediction: Tensor, targets: Tensor) -> Tensor:
        """The sum over the targets that count."""
        if targets.is_floating_point():
            return misses(prediction, targets).square().sum()
        scores = prediction.flatten(0, -2)
        return nn.functional.cross_entropy(scores, targets.flatten().long(), reduction="sum")

    def hits(self, prediction: Tensor, targets: Tensor) -> Tensor | None:
        """How many targets were right, or None where that has no meaning."""
        return None if targets.is_floating_point() else (prediction.argmax(-1) == targets).sum()


def misses(prediction: Tensor, targets: Tensor) -> Tensor:
    """How far off each real number is, or 0 where its target is NaN and does not count."""
    return torch.where(targets.isnan(), 0, prediction.reshape(targets.shape) - targets)


class TokenHead(Head):
    """Scores [batch, steps, classes]: a next token, or a tag, at every step."""

    def __init__(self, size: int, classes: int, dropout: float = 0.0) -> None:
        super().__init__()
        self.dropout = Dropout(dropout)
        self.linear = nn.Linear(size, classes)

    def forward(self, outputs: Tensor, lengths: Tensor | None, inputs: Tensor) -> Tensor:
        scores: Tensor = self.linear(self.dropout(outputs))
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
        bidirectional: bool = False,
        steps: int = 1,
        dropout: float = 0.0,
        smoothing: float = 0.0,
        prior: list[float] | None = None,
    ) -> None:
        super().__init__()
        self.pooling, self.bidirectional = pooling, bidirectional
        self.steps, self.smoothing = steps, smoothing
        self.dropout = Dropout(dropout)
        self.linear = nn.Linear(size * steps if pooling == "flatten" else size, classes)
        self.register_buffer("prior", torch.tensor(prior or [0.0] * classes), persistent=False)

    def forward(self, outputs: Tensor, lengths: Tensor | None, inputs: Tensor) -> Tensor:
        if lengths is None:
            lengths = torch.full(outputs.shape[1:2], len(outputs))
        scores: Tensor = self.linear(self.dropout(self._pool(outputs, lengths.to(outputs.device))))
        return scores

    def loss(self, prediction: Tensor, targets: Tensor) -> Tensor:
        if targets.is_floating_point():
            return super().loss(prediction, targets)
        return nn.functional.cross_entropy(
            prediction + self.prior,
            targets.long(),
            ignore_index=IGNORE,
            reduction="sum",
            label_smoothing=self.smoothing if self.training else 0.0,
        )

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
            return (outputs + (real - 1) * 1e30).max(0).values
        if self.pooling == "mean":
            return (outputs * real).sum(0) / lengths[:, None]
        padding = outputs.new_zeros(self.steps, outputs.shape[1], size)
        return torch.cat([outputs * real, padding])[: self.steps].transpose(0, 1).flatten(1)
