"""Inputs: from a batch [batch, steps, ...] to the vectors [steps, batch, size] of a backbone."""

import torch
from torch import Tensor, nn

from seqkit.data.batch import INPUTS
from seqkit.data.vocab import UNKNOWN
from seqkit.models.backbones import Lookup
from seqkit.models.dropout import Dropout


class Input(nn.Module):
    size: int
    reads: tuple[str, ...] = (INPUTS,)  # the named inputs that `forward` takes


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
        ids = _hide(ids.T.long(), self.token_dropout * self.training)
        if self.embedding is not None:
            return Lookup(self.embedding.weight, ids)
        if self.training and self.tokens <= ids.numel():
            return Lookup(torch.eye(self.tokens, device=ids.device), ids)
        return nn.functional.one_hot(ids, self.tokens).float()


class WordInput(Input):
    """A word as the sum of vectors for itself and its spelling, so that an unseen word has one.

    With `pretrained`, a vector of that size from a frozen encoder joins them.
    """

    def __init__(
        self,
        tokens: int,
        features: int,
        embedding: int,
        token_dropout: float,
        dropout: float,
        pretrained: int = 0,
    ) -> None:
        super().__init__()
        self.size, self.token_dropout, self.dropout = (
            embedding + pretrained,
            token_dropout,
            Dropout(dropout),
        )
        self.reads = (INPUTS, "spelling", *["vectors"] * bool(pretrained))
        self.embedding = nn.Embedding.from_pretrained(
            torch.randn(tokens, embedding) * 0.05, freeze=False
        )
        self.spelling = nn.Parameter(torch.randn(features, embedding) * 0.05)

    def forward(self, ids: Tensor, spelling: Tensor, vectors: Tensor | None = None) -> Tensor:
        share = self.token_dropout * self.training
        x = self.embedding(_hide(ids.T.long(), share))
        features = _hide(spelling.transpose(0, 1).long(), share)
        if torch.jit.is_tracing():  # ONNX would turn a bag into a loop
            x = x + self.spelling[features].sum(2)
        else:
            x = x + nn.functional.embedding_bag(
                features.flatten(0, 1), self.spelling, mode="sum"
            ).view(x.shape)
        dropped: Tensor = self.dropout(
            x if vectors is None else torch.cat([x, vectors.transpose(0, 1).float()], 2)
        )
        return dropped


class VectorInput(Input):
    """Vectors as they are."""

    def __init__(self, features: int) -> None:
        super().__init__()
        self.size = features

    def forward(self, vectors: Tensor) -> Tensor:
        return vectors.transpose(0, 1)


def _hide(ids: Tensor, share: float) -> Tensor:
    return (
        ids.masked_fill(torch.rand(ids.shape, device=ids.device) < share, UNKNOWN) if share else ids
    )
