"""Tokens to ids and back."""

import itertools
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

import numpy as np

from seqkit import limits
from seqkit.arrays import Array
from seqkit.data.examples import Ragged

PAD, UNKNOWN = 0, 1


def count_tokens(sequences: Iterable[Sequence[str]]) -> Counter[str]:
    return Counter(itertools.chain.from_iterable(sequences))


class Vocab:
    """Special tokens first, then the others. A string counts as a sequence of characters.

    Text never maps to a special token, even where it spells one.
    """

    def __init__(self, tokens: Iterable[str] = (), specials: Iterable[str] = ()) -> None:
        self.specials = ["<pad>", "<unk>", *specials]
        self.tokens = [*self.specials, *dict.fromkeys(tokens)]
        first = len(self.specials)
        self._ids = {token: i for i, token in enumerate(self.tokens[first:], first)}
        self._telling = self._ids.keys() - {" "}

    @classmethod
    def build(
        cls, sequences: Iterable[Sequence[str]], min_count: int = 1, specials: Iterable[str] = ()
    ) -> Vocab:
        return cls(specials=specials).extended(count_tokens(sequences), min_count)

    def extended(self, counts: Mapping[str, int], min_count: int = 1) -> Vocab:
        """A vocab that keeps every id, and adds the new tokens, the most frequent first."""
        frequent = [token for token, count in counts.items() if count >= min_count]
        frequent.sort(key=lambda token: (-counts[token], token))
        vocab = Vocab([*self._ids, *frequent], self.specials[2:])
        limits.check(len(vocab), limits.VOCAB_TOKENS, "distinct tokens", "Raise data.min_count")
        return vocab

    def __len__(self) -> int:
        return len(self.tokens)

    def __contains__(self, token: str) -> bool:
        return token in self._ids

    def encode(self, tokens: Iterable[str]) -> Array:
        return np.fromiter(map(self._ids.get, tokens, itertools.repeat(UNKNOWN)), np.int32)

    def encode_all(self, sequences: Sequence[Sequence[str]]) -> Ragged:
        lengths = np.fromiter(map(len, sequences), int, len(sequences))
        if len(sequences) < 16 or not isinstance(sequences[0], str):
            return Ragged(self.encode(itertools.chain.from_iterable(sequences)), lengths)
        text = "".join(each if isinstance(each, str) else "\0" for each in sequences)  # or [""]
        codes = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)
        present = np.flatnonzero(np.bincount(codes))
        table = np.zeros(present[-1] + 1, np.int32)
        table[present] = self.encode(map(chr, present.tolist()))
        return Ragged(table[codes], lengths)

    def decode(self, ids: Iterable[int]) -> list[str]:
        return [self.tokens[i] for i in ids]

    def knows_any(self, tokens: Iterable[str]) -> bool:
        """Whether any of them has an id of its own, other than a space."""
        return not self._telling.isdisjoint(tokens)

    def unknown(self, tokens: Iterable[str]) -> list[str]:
        """The distinct tokens that have no id of their own, in order."""
        return [token for token in dict.fromkeys(tokens) if token not in self._ids]

    def to_json(self) -> dict[str, Any]:
        return {"specials": self.specials[2:], "tokens": list(self._ids)}

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Self:
        return cls(saved["tokens"], saved["specials"])
