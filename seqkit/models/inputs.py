"""Inputs: from a batch [batch, steps, ...] to the vectors [steps, batch, size] of a backbone."""

import torch
from torch import Tensor, nn

from seqkit.data.vocab import UNKNOWN
from seqkit.models.backbones import Lookup
from seqkit.models.dropout import dropout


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


class NgramInput(TokenInput):
    """Each token's vector, plus hashed vectors for the runs of tokens that end at it."""

    def __init__(
        self,
        tokens: int,
        embedding: int,
        token_dropout: float = 0,
        ngrams: int = 3,
        buckets: int = 2**14,
        ngram_dropout: float = 0,
    ) -> None:
        super().__init__(tokens, embedding, token_dropout)
        self.longest, self.ngram_dropout = ngrams, ngram_dropout
        self.ngrams = nn.Embedding(buckets, embedding)
        nn.init.zeros_(self.ngrams.weight)  # a run that training never saw then adds nothing

    def compact(self, ids: Tensor) -> Tensor:
        assert self.embedding is not None
        ids = ids.T.long()
        vectors: Tensor = self.embedding(self._hide(ids))
        code = ids
        for _ in range(1, self.longest):
            earlier = torch.cat([torch.zeros_like(code[:1]), code[:-1]])
            code = (earlier * 1_000_003 + ids * 7_919 + 1) % (2**31 - 1)
            kept = dropout(torch.ones_like(vectors[..., :1]), self.ngram_dropout, self.training)
            vectors = vectors + self.ngrams(code % self.ngrams.num_embeddings) * kept
        return vectors


class VectorInput(Input):
    """Vectors as they are."""

    def __init__(self, features: int) -> None:
        super().__init__()
        self.size = features

    def forward(self, vectors: Tensor) -> Tensor:
        return vectors.transpose(0, 1)
