"""What a token's spelling tells, even of one that training never saw."""

import functools
import itertools
import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from seqkit.data.examples import Ragged
from seqkit.data.vocab import Vocab


@functools.lru_cache(2**16)
def word_features(word: str) -> tuple[str, ...]:
    """Its beginnings, its endings, and its shape: `Xx` for `Paris`, `d.d` for `3.14`."""
    lower = word.lower()
    kinds = "".join(
        "X" if c.isupper() else "x" if c.isalpha() else "d" if c.isdigit() else c for c in word
    )
    shape = re.sub(r"(.)\1+", r"\1", kinds)[:6]
    return (
        *(f"{n}<{lower[:n]}" for n in (2, 3, 4, 6)),
        *(f"{n}>{lower[-n:]}" for n in (1, 2, 3, 4)),
        f"={shape}",
    )


def features_of(tokens: Sequence[str], unit: str) -> list[tuple[str, ...]]:
    """A character has no spelling, so it gets the pairs that it makes with its neighbours."""
    if unit == "word":
        return [*map(word_features, tokens)]
    pairs = [a + b for a, b in itertools.pairwise([" ", *tokens, " "])]
    return [(f"<{before}", f">{after}") for before, after in itertools.pairwise(pairs)]


def count_features(sequences: Sequence[Sequence[str]], unit: str) -> Counter[str]:
    """How many different texts hold each feature."""
    texts = set(map(tuple, sequences))
    return Counter(
        itertools.chain.from_iterable(set().union(*features_of(text, unit)) for text in texts)
    )


def encode(sequences: Sequence[Sequence[str]], vocab: Vocab, unit: str) -> Ragged:
    """The ids [tokens, features] of each sequence."""
    features = [each for tokens in sequences for each in features_of(tokens, unit)]
    distinct = {each: i for i, each in enumerate(dict.fromkeys(features))}
    table = vocab.encode(itertools.chain.from_iterable(distinct)).reshape(len(distinct), -1)
    rows = np.fromiter(map(distinct.__getitem__, features), int)
    return Ragged(table[rows], np.fromiter(map(len, sequences), int))
