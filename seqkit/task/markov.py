"""A Markov chain for each class, with Kneser-Ney smoothing, as a table of n-gram weights.

A chain that backs off to shorter contexts gives a log-probability that is a plain sum: each n-gram
in the text adds what it knows beyond the shorter ones, and pays for backing off where it is the
context of the next token. So a network can hold all the chains as one table, and look n-grams up.
"""

import random
from typing import Any

import numpy as np

from seqkit.arrays import Array
from seqkit.data.examples import Ragged

# An n-gram's key is the sum of (id + 1) * factor, newest token first. Id 0 stands before the text.
*FACTORS, _LABEL_FACTOR = random.Random(0).sample(range(2**40), 9)

_DISCOUNT = 0.8
_MOST_WEIGHTS = 2**23  # it decides the shape of saved weights, so it must stay


def count_windows(texts: Ragged, labels: Array, order: int, earlier: Array | None) -> Array:
    """A row for each distinct window: its tokens newest first, its label, and how often it came."""
    position = np.arange(len(texts.values)) - np.repeat(texts.starts, texts.lengths)
    tokens = [np.roll(texts.values, back) * (position >= back) for back in range(order)]
    columns = [*tokens, np.repeat(labels, texts.lengths), np.ones_like(position)]
    windows = np.stack(columns, axis=1, dtype=np.int32)[position > 0]
    windows = windows if earlier is None else np.vstack([earlier, windows], dtype=np.int32)
    first, group = _distinct(_keys(windows[:, :order]), windows[:, order])
    distinct: Array = windows[first]
    distinct[:, -1] = np.bincount(group, windows[:, -1])
    return distinct


def weight_table(windows: Array, classes: int) -> dict[str, Array]:
    """The buffers of `seqkit.models.ngrams.Chains`. Past a size, the rarest n-grams go."""
    keys, labels, weights, uses = map(np.concatenate, zip(*_terms(windows), strict=True))
    known, row = np.unique(keys, return_inverse=True)
    commonest = np.argsort(-np.bincount(row, uses), kind="stable")[: _MOST_WEIGHTS // classes]
    buckets = known[commonest] % (2 * len(commonest) + 1)
    kept = commonest[np.argsort(buckets, kind="stable")]

    place = np.zeros(len(known), int)  # row 0 is for n-grams that are not in the table
    place[kept] = np.arange(1, len(kept) + 1)
    table = np.zeros((len(kept) + 1, classes), np.float32)
    np.add.at(table, (place[row], labels), weights)
    table[0] = 0
    return {
        "keys": np.append(-1, known[kept]),
        "starts": np.searchsorted(np.sort(buckets), np.arange(2 * len(kept) + 1)) + 1,
        "table": table.astype(np.float16),
        "each_token": table[place[0]],  # the empty context, whose key of 0 sorts first
    }


def _terms(windows: Array) -> list[tuple[Array, ...]]:
    """Keys, labels, weights and counts: of the n-grams of each length, and of their contexts."""
    tokens, labels, counts = windows[:, :-2], windows[:, -2], windows[:, -1]
    order = tokens.shape[1]
    grams = [_distinct(_keys(tokens[:, : n + 1]), labels) for n in range(order)]
    chance = np.full(len(tokens), 1 / (len(np.unique(tokens[:, 0])) + 1))
    terms: list[tuple[Array, ...]] = []
    for n, (first, gram) in enumerate(grams):
        count = uses = np.bincount(gram, counts)
        if n + 1 < order:  # a shorter n-gram counts once for each token that it was seen after
            at_start = tokens[first, n + 1] == 0  # where nothing can come before it
            count = np.where(at_start, uses, np.bincount(gram[grams[n + 1][0]]))
        label, context_keys = labels[first], _keys(tokens[first, 1 : n + 1])
        lead, context = _distinct(context_keys, label)
        total = np.bincount(context, count) + 1
        spare = (_DISCOUNT * np.bincount(context) + 1) / total
        backed_off = spare[context] * chance[first]
        own = backed_off + (count - _DISCOUNT) / total[context]
        terms.append((_keys(tokens[first, : n + 1]), label, np.log(own / backed_off), uses))
        terms.append((context_keys[lead], label[lead], np.log(spare), np.bincount(context, uses)))
        chance = own[gram]
    return terms


def _keys(tokens: Array) -> Array:
    keys: Array = (tokens + 1) @ np.array(FACTORS[: tokens.shape[1]], np.int64)
    return keys


def _distinct(keys: Array, labels: Array) -> tuple[Any, ...]:
    """The first row of each pair of key and label, and for each row the number of its pair."""
    pairs = keys + labels.astype(np.int64) * _LABEL_FACTOR
    return np.unique(pairs, return_index=True, return_inverse=True)[1:]
