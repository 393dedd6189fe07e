"""Inputs: from a batch [batch, steps, ...] to the vectors [steps, batch, size] of a backbone."""

import torch
from torch import Tensor, nn

from seqkit.data.vocab import UNKNOWN
from seqkit.models.backbones import Lookup


class Input(nn.Module):
    size: int


class TokenInput(Input):
    """Token ids as learnt vectors or, without an `embedding` size, as one-hot vectors.

    `token_dropout` hides that share of the tokens in training, which also teaches the network
    what to do with a token that it has never seen.
    """

    def __init__(self, tokens: int, embedding: int | None = None, token_dropout: float = 0) -> None:
        super().__init__()
        self.tokens, self.token_dropout = tokens, token_dropout
        self.size = embedding or tokens
        self.embedding = nn.Embedding(tokens, embedding) if embedding else None

    def forward(self, ids: Tensor) -> Tensor:
        vectors = self.compact(ids)
        return vectors.dense() if isinstance(vectors, Lookup) else vectors

    def compact(self, ids: Tensor) -> Tensor | Lookup:
        """The result of `forward`, as a table and ids where that is the smaller form."""
        ids = self._hide(ids.T.long())
        if self.embedding is not None:
            return Lookup(self.embedding.weight, ids)
        if self.training and self.tokens <= ids.numel():
            return Lookup(torch.eye(self.tokens, device=ids.device), ids)
        return nn.functional.one_hot(ids, self.tokens).float()

    def _hide(self, ids: Tensor) -> Tensor:
        if not (self.training and self.token_dropout):
            return ids
        hidden = torch.rand(ids.shape, device=ids.device) < self.token_dropout
        return ids.masked_fill(hidden, UNKNOWN)


class VectorInput(Input):
    """Vectors as they are."""

    def __init__(self, features: int) -> None:
        super().__init__()
        self.size = features

    def forward(self, vectors: Tensor) -> Tensor:
        return vectors.transpose(0, 1)
