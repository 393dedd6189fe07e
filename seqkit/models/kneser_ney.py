"""A language model for each class, with Kneser-Ney smoothing, as a table of n-gram weights.

A model that backs off to shorter contexts gives a log-probability that is a plain sum: each n-gram
in the text adds what it knows beyond the shorter ones, and pays for backing off where it is the
context of the next token.
"""

from collections.abc import Callable

import numpy as np

from seqkit.arrays import Array

DISCOUNT = 0.8


def ngram_weights(
    ngrams: Array, kept: Array, text: Array, labels: Array, classes: int
) -> tuple[Callable[[Array], Array], Array]:
    """The weights [n-grams, classes] of any n-grams, and the weight of each token for each class.

    ngrams  [steps, order]: the number of the n-gram of each length that ends at each step
    kept    [steps, order]: whether that n-gram may be stored; if not, its count goes to backing off
    text    [steps]: the text that a step is of. A text's first step is context alone.
    """
    position = np.arange(len(text)) - np.searchsorted(text, text)
    steps, order = np.flatnonzero(position > 0), ngrams.shape[1]
    by_class = [_distinct(ngrams[steps, n] * classes + labels[steps]) for n in range(order)]
    probs = np.full(len(steps), 1 / (len(np.unique(ngrams[steps, 0])) + 1))
    terms, each_token = [], np.zeros(classes)
    for n, (first, gram) in enumerate(by_class):
        at, count = steps[first], np.bincount(gram)
        if n + 1 < order:  # a shorter n-gram counts once for each token that it was seen after
            count = np.where(position[at] <= n, count, np.bincount(gram[by_class[n + 1][0]]))
        discounted = (count - DISCOUNT) * kept[at, n]
        lead, context = _distinct((ngrams[at - 1, n - 1] if n else 0) * classes + labels[at])
        total = np.bincount(context, count) + 1
        backoff = 1 - np.bincount(context, discounted) / total
        backed_off = backoff[context] * probs[first]
        found = backed_off + discounted / total[context]
        terms.append((ngrams[at, n], labels[at], np.log(found / backed_off)))
        if n:
            terms.append((ngrams[at[lead] - 1, n - 1], labels[at[lead]], np.log(backoff)))
        else:
            each_token[labels[at[lead]]] = np.log(backoff)
        probs = found[gram]

    def table(wanted: Array) -> Array:
        row = np.full(ngrams.max() + 1, len(wanted))
        row[wanted] = np.arange(len(wanted))
        weights = np.zeros((len(wanted) + 1, classes), np.float32)
        for numbers, label, values in terms:
            weights[row[numbers], label] += values  # only the spare last row comes twice
        return weights[:-1]

    return table, each_token


def _distinct(keys: Array) -> tuple[Array, Array]:
    """A row of each distinct key, and for each row the number of its key."""
    distinct, numbers = np.unique(keys, return_inverse=True)
    rows = np.empty(len(distinct), int)
    rows[numbers] = np.arange(len(keys))
    return rows, numbers
