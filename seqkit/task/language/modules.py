"""The n-gram model that stands beside a language model's network. It knows the rarer words."""

import random

import numpy as np
import torch
from torch import Tensor, nn

from seqkit.arrays import Array
from seqkit.data.batch import WITH_CONTEXT, Dataset
from seqkit.data.streams import Stream
from seqkit.models.kneser_ney import DISCOUNT
from seqkit.models.members import Member
from seqkit.task.language.settings import NGRAM_TOKENS

_MOST_NGRAMS = 2**20
_FOLLOWERS = 16  # that are read for each context. The share of any others goes to backing off.


class KneserNey(Member):
    """Log-probabilities [batch, steps, tokens] of the next token, by interpolated Kneser-Ney.

    The n-grams that came twice stand in the order of their contexts' hash buckets. Each has a
    discounted share, and a code: its context's checksum times `tokens`, plus its last token.
    """

    reads = (WITH_CONTEXT,)
    factors: Tensor
    lengths: Tensor
    starts: Tensor
    codes: Tensor
    shares: Tensor
    unigram: Tensor

    def __init__(self, tokens: int, order: int) -> None:
        super().__init__()
        self.tokens, self.context = tokens, order - 1
        factors = random.Random(0).sample(range(2**38), self.context)
        self.register_buffer("factors", torch.tensor(factors))
        self.register_buffer("lengths", torch.tensor(context_lengths(order)), persistent=False)
        self.register_buffer("starts", torch.zeros(1, dtype=torch.int32))
        self.register_buffer("codes", torch.zeros(_FOLLOWERS, dtype=torch.int32))
        self.register_buffer("shares", torch.zeros(_FOLLOWERS, dtype=torch.float16))
        self.register_buffer("unigram", torch.full((tokens,), 1 / tokens))

    def forward(self, lengths: Tensor, *inputs: Tensor) -> Tensor:
        hashes = self._hashes(inputs[0])
        followers = torch.arange(_FOLLOWERS, dtype=torch.int32, device=hashes.device)
        places = self.starts[hashes % len(self.starts)].unsqueeze(3) + followers
        tokens = self.codes[places] - self._checksums(hashes).int().unsqueeze(3)
        inside = tokens.clamp(0, self.tokens - 1)
        shares = self.shares[places].float() * (tokens == inside)
        # Each context passes what is left of its probability on to the next shorter one.
        backoff = (1 - shares.sum(3, keepdim=True)).clamp(min=1e-4)
        left = backoff.log().cumsum(2).exp()
        probs = left[:, :, -1] * self.unigram
        found = (shares * (left / backoff)).flatten(2)
        return probs.scatter_add(2, inside.flatten(2).long(), found).log()

    def learn(self, data: Dataset, head: str) -> None:
        assert isinstance(data, Stream)
        ids = np.pad(data.last(NGRAM_TOKENS), (self.context, 0))
        starts = range(0, len(ids) - self.context, 2**14)
        pieces = (ids[None, at : at + 2**14 + self.context] for at in starts)
        hashes = torch.cat([self._hashes(torch.from_numpy(each))[0] for each in pieces]).numpy()
        targets = ids[self.context + 1 :]
        steps, counts, found = np.arange(len(targets)), np.ones(len(targets)), []
        for level in range(len(self.lengths)):
            # A shorter n-gram counts once for each longer one that ends in it.
            contexts = hashes[steps, level] % (2**62 // self.tokens)
            keys = contexts * self.tokens + targets[steps]
            order = np.argsort(keys)
            first = np.flatnonzero(np.diff(keys[order], prepend=-1))
            continued = np.diff(first, append=len(keys))
            steps, counts = steps[order[first]], np.add.reduceat(counts[order], first)
            context = np.cumsum(np.diff(contexts[order[first]], prepend=-1) != 0)
            shares = (continued - DISCOUNT) / np.bincount(context, continued)[context]
            kept = np.flatnonzero(counts > 1)
            found.append(
                (hashes[steps[kept], level], targets[steps[kept]], shares[kept], counts[kept])
            )
        unigram = torch.from_numpy(np.bincount(targets[steps], minlength=self.tokens) + 0.5)
        self.unigram = (unigram / unigram.sum()).float()
        self._store(*map(np.concatenate, zip(*found, strict=True)))

    def _store(self, hashes: Array, targets: Array, shares: Array, counts: Array) -> None:
        commonest = np.argsort(-counts, kind="stable")[:_MOST_NGRAMS]
        size = len(commonest) | 1
        buckets = hashes[commonest] % size
        order = commonest[np.argsort(buckets, kind="stable")]
        sizes = np.bincount(buckets, minlength=size)
        self.starts = torch.from_numpy(sizes.cumsum() - sizes).int()
        codes = self._checksums(torch.from_numpy(hashes[order])) + torch.from_numpy(targets[order])
        self.codes = nn.functional.pad(codes.int(), (0, _FOLLOWERS))
        self.shares = nn.functional.pad(torch.from_numpy(shares[order]).half(), (0, _FOLLOWERS))

    def _hashes(self, ids: Tensor) -> Tensor:
        """[batch, steps, lengths], of the contexts that end at each step after the first few."""
        back = torch.arange(self.context, device=ids.device)
        ends = torch.arange(self.context, ids.shape[1], device=ids.device)
        terms = (ids.long()[:, ends.unsqueeze(1) - back] + 1) * self.factors
        return terms.cumsum(2).index_select(2, self.lengths - 1)

    def _checksums(self, hashes: Tensor) -> Tensor:
        return hashes % ((2**31 - 1) // self.tokens - 1 | 1) * self.tokens


def context_lengths(order: int) -> list[int]:
    """Longest first. Long contexts are a few tokens apart, which halves the table at no loss."""
    lengths = [order - 1]
    while lengths[-1] > 1:
        lengths.append(lengths[-1] - (1 + (lengths[-1] - 2) // 5))
    return lengths
