"""A label head with a second voice: a linear reading of the input's n-grams."""

import random
from typing import Any

import torch
from torch import Tensor, nn

from seqkit.models.heads import LabelHead

_GAIN = 2.0  # a rare n-gram gets few updates, so each has to count
_WIDEST = 32  # with more classes than this, the n-grams' scores are of low rank


class NgramHead(LabelHead):
    """Scores [batch, 2, classes]: the recurrence's, and the n-grams'.

    The n-grams remember rare spellings that the recurrence smooths over. Each voice has a loss of
    its own, or the one that learns sooner would leave the other nothing to learn from.
    """

    factors: Tensor
    mix: Tensor  # the voices' weights, until calibration finds better

    def __init__(
        self, size: int, classes: int, ngrams: int, buckets: int, mix: list[float], **options: Any
    ) -> None:
        super().__init__(size, classes, **options)
        self.table = nn.Parameter(torch.zeros(buckets, min(classes, _WIDEST)))
        self.spread = nn.Linear(_WIDEST, classes) if classes > _WIDEST else nn.Identity()
        self.register_buffer("mix", torch.tensor(mix), persistent=False)
        self.register_buffer("factors", torch.tensor(random.Random(0).sample(range(2**31), ngrams)))

    def forward(self, outputs: Tensor, lengths: Tensor | None, inputs: Tensor) -> Tensor:
        recurrent = super().forward(outputs, lengths, inputs)
        ids, longest = inputs.long(), len(self.factors)
        padded = nn.functional.pad(ids, (longest, 0))
        earlier = torch.stack([ids, *(padded[:, longest - n : -n] for n in range(1, longest))], 2)
        buckets = ((earlier * self.factors).cumsum(2) % self.table.shape[0]).flatten(1)
        real = (ids > 0).float()
        share = (real * (_GAIN / real.sum(1, keepdim=True).sqrt()))[:, :, None].expand_as(earlier)
        share = self.dropout(share.flatten(1))
        if torch.jit.is_tracing():  # ONNX would turn a bag into a loop
            summed = (share[:, None] @ self.table[buckets])[:, 0]
        else:
            summed = nn.functional.embedding_bag(
                buckets, self.table, mode="sum", per_sample_weights=share
            )
        return torch.stack([recurrent.float(), self.spread(summed).float()], 1)

    def loss(self, prediction: Tensor, targets: Tensor) -> Tensor:
        if not self.training:
            return super().loss(self.mix @ prediction, targets)
        return (
            super().loss(prediction[:, 0], targets) + super().loss(prediction[:, 1], targets)
        ) / 2

    def hits(self, prediction: Tensor, targets: Tensor) -> Tensor | None:
        return super().hits(self.mix @ prediction, targets)
