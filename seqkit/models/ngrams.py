"""A label head with further voices, which read the input's n-grams.

They remember rare spellings that the recurrence smooths over.
"""

import random
from typing import Any

import torch
from torch import Tensor, nn

from seqkit.models.heads import LabelHead

_GAIN = 2.0  # a rare n-gram gets few updates, so each has to count
_WIDEST = 32  # with more classes than this, the learnt scores are of low rank
_PROBES = 6  # one bucket in a million holds more keys, and then hides its rarest


class NgramHead(LabelHead):
    """Scores [batch, voices, classes]: the recurrence's, a linear layer's, and the Markov chains'.

    Either of the last two may be left out. Each voice that learns has a loss of its own, or the
    one that learns sooner would leave the other nothing to learn from.
    """

    factors: Tensor
    mix: Tensor  # the voices' weights, until calibration finds better

    def __init__(
        self,
        size: int,
        classes: int,
        ngrams: int,
        buckets: int,
        chains: dict[str, Any] | None,
        mix: list[float],
        **options: Any,
    ) -> None:
        super().__init__(size, classes, **options)
        self.ngrams, self.chains = ngrams, chains and Chains(classes, **chains)
        self.register_buffer("mix", torch.tensor(mix), persistent=False)
        if ngrams:
            self.table = nn.Parameter(torch.zeros(buckets, min(classes, _WIDEST)))
            self.spread = nn.Linear(_WIDEST, classes) if classes > _WIDEST else nn.Identity()
            factors = random.Random(0).sample(range(2**31), ngrams)
            self.register_buffer("factors", torch.tensor(factors))

    def forward(self, outputs: Tensor, lengths: Tensor | None, inputs: Tensor) -> Tensor:
        voices, ids = [super().forward(outputs, lengths, inputs)], inputs.long()
        if self.ngrams:
            voices.append(self._linear_scores(ids))
        if self.chains and not self.training:  # they know the training rows by heart
            voices.append(self.chains(ids))
        return torch.stack([voice.float() for voice in voices], 1)

    def _linear_scores(self, ids: Tensor) -> Tensor:
        buckets = (_windows(ids, self.ngrams) * self.factors).cumsum(2) % self.table.shape[0]
        real = (ids > 0).float()
        share = (real * (_GAIN / real.sum(1, keepdim=True).sqrt()))[:, :, None].expand_as(buckets)
        buckets, share = buckets.flatten(1), self.dropout(share.flatten(1))
        if torch.jit.is_tracing():  # ONNX would turn a bag into a loop
            summed = (share[:, None] @ self.table[buckets])[:, 0]
        else:
            summed = nn.functional.embedding_bag(
                buckets, self.table, mode="sum", per_sample_weights=share
            )
        scores: Tensor = self.spread(summed)
        return scores

    def loss(self, prediction: Tensor, targets: Tensor) -> Tensor:
        voices = prediction.unbind(1) if self.training else [self.mix @ prediction]
        return torch.stack([LabelHead.loss(self, voice, targets) for voice in voices]).mean()

    def hits(self, prediction: Tensor, targets: Tensor) -> Tensor | None:
        return super().hits(self.mix[: prediction.shape[1]] @ prediction, targets)


class Chains(nn.Module):
    """Each class's log-probability of the input, but for a term that all share, plus its `prior`.

    `seqkit.task.markov` fills the buffers. The keys stand in the order of their hash buckets.
    """

    factors: Tensor
    prior: Tensor
    keys: Tensor
    starts: Tensor
    table: Tensor
    each_token: Tensor

    def __init__(self, classes: int, rows: int, factors: list[int], prior: list[float]) -> None:
        super().__init__()
        self.order, self.rows = len(factors), rows
        self.register_buffer("factors", torch.tensor(factors))
        self.register_buffer("prior", torch.tensor(prior), persistent=False)
        self.register_buffer("keys", torch.zeros(rows, dtype=torch.int64))
        self.register_buffer("starts", torch.zeros(2 * rows - 1, dtype=torch.int32))
        self.register_buffer("table", torch.zeros(rows, classes, dtype=torch.float16))
        self.register_buffer("each_token", torch.zeros(classes))

    def forward(self, ids: Tensor) -> Tensor:
        keys = ((_windows(ids, self.order) + 1) * self.factors).cumsum(2).flatten(1)[:, :, None]
        first = self.starts[keys % (2 * self.rows - 1)].long()
        tried = (first + torch.arange(_PROBES, device=ids.device)) % self.rows
        rows = (tried * (self.keys[tried] == keys)).amax(2)
        following = (ids > 0).sum(1, keepdim=True) - 1  # no n-gram that ends in padding is known
        return self.table[rows].float().sum(1) + following * self.each_token + self.prior


def _windows(ids: Tensor, width: int) -> Tensor:
    """[batch, steps, width]: at each step its token, and those before it."""
    padded = nn.functional.pad(ids, (width, 0))
    return torch.stack([ids, *(padded[:, width - n : -n] for n in range(1, width))], 2)
