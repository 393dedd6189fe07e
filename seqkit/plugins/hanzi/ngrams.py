"""An n-gram language model with interpolated, modified Kneser-Ney smoothing, in sorted arrays."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from seqkit import Array

BITS = 15  # for each token of a key
ORDER = 4


@dataclass(frozen=True)
class NgramModel:
    """An n-gram's key is its ids side by side, the newest lowest. No id is 0."""

    keys: Array
    logprobs: Array
    backoffs: Array  # of each n-gram as the context of a longer one

    @classmethod
    def fit(cls, ids: Array, tokens: int) -> Self:
        """`ids` is the whole text. Every token up to `tokens` gets some probability."""
        keys = [ids.astype(np.int64)]
        for n in range(1, ORDER):
            keys.append(keys[-1][1:] | keys[0][:-n] << BITS * n)
        grams, counts = np.unique(keys[-1], return_counts=True)
        levels = [(grams, counts)]
        for n in range(
            ORDER - 1, 0, -1
        ):  # a shorter one counts once for each token that it follows
            ends, follows = np.unique(levels[0][0] & _mask(n), return_counts=True)
            grams = np.unique(keys[n - 1]) if n > 1 else np.arange(1, tokens)
            counts = np.zeros(len(grams), int)
            counts[grams.searchsorted(ends)] = follows
            levels.insert(0, (grams, counts))
        shorter, probs = np.zeros(1, np.int64), np.array([1 / (tokens - 1)])
        logprobs, backoffs = [], []
        for n, (grams, counts) in enumerate(levels):
            context, discounts = shorter.searchsorted(grams >> BITS), _discounts(counts)
            total = np.bincount(context, counts, len(shorter))
            spare = np.where(
                total > 0, np.bincount(context, discounts, len(shorter)) / np.maximum(total, 1), 1
            )
            lower = probs[shorter.searchsorted(grams & _mask(n))]
            probs = (counts - discounts) / np.maximum(total[context], 1) + spare[context] * lower
            shorter = grams
            logprobs.append(np.log(probs))
            backoffs.append(np.log(spare))
        whole = (
            np.concatenate(each).astype(np.float16)
            for each in (logprobs, [*backoffs[1:], 0 * probs])
        )
        return cls(np.concatenate([grams for grams, _ in levels]), *whole)

    def score(self, contexts: Array, ids: Array) -> Array:
        """Log-probabilities of tokens after contexts, which are the keys of their last tokens."""
        total: Array = self.logprobs[ids - 1].astype(np.float32)
        for n in range(1, ORDER):
            context = contexts & _mask(n)
            (before, known), (at, found) = self._find(context), self._find(context << BITS | ids)
            total = np.where(found, self.logprobs[at], total + self.backoffs[before] * known)
        return total

    def _find(self, keys: Array) -> tuple[Array, Array]:
        at = np.minimum(self.keys.searchsorted(keys), len(self.keys) - 1)
        return at, self.keys[at] == keys

    def state(self) -> dict[str, Array]:
        return {f"ngram_{name}": array for name, array in vars(self).items()}

    @classmethod
    def restore(cls, state: Mapping[str, Array]) -> Self:
        return cls(*(state[f"ngram_{name}"] for name in ("keys", "logprobs", "backoffs")))


def advanced(contexts: Array, ids: Array) -> Array:
    return np.asarray((contexts << BITS | ids) & _mask(ORDER - 1))


def _mask(tokens: int) -> int:
    return (1 << BITS * tokens) - 1


def _discounts(counts: Array) -> Array:
    """Chen and Goodman's estimates, for counts of one, two, and more."""
    n = np.bincount(np.minimum(counts, 5), minlength=6) + 1
    r = np.arange(1, 4)
    each = np.clip(r - (r + 1) * n[1] / (n[1] + 2 * n[2]) * n[r + 1] / n[r], 0.1, r - 0.05)
    return np.asarray(np.append(0, each)[np.minimum(counts, 3)])
