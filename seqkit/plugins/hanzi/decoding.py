"""Beam search over the characters that syllables can stand for, for many sentences at once."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from seqkit import Array, Ragged
from seqkit.plugins.hanzi import ngrams
from seqkit.plugins.hanzi.lexicon import OTHER
from seqkit.plugins.hanzi.ngrams import NgramModel

_DEMOTION = 3.0  # nats, in ranking a beam that is outdone


class Lattice(NamedTuple):
    """For each syllable, the same number of candidates."""

    tokens: Array  # [steps, candidates]
    logprobs: Array  # by the network; minus infinity where a candidate only fills a place


class Paths(NamedTuple):
    tokens: Array  # [beams, steps], best first
    scores: Array


def search(
    lattices: Sequence[Lattice], model: NgramModel, weights: Sequence[float], beams: int
) -> list[Paths]:
    """`weights` are those of the network's log-probabilities and of the n-gram model's."""
    tokens, logprobs = (Ragged.of(each) for each in zip(*lattices, strict=True))
    found: dict[int, Paths] = {}
    for rows in tokens.batches(128):
        ids, network, lengths = (
            tokens.padded(rows, OTHER),
            logprobs.padded(rows),
            tokens.lengths[rows],
        )
        network = np.where(np.isfinite(network), weights[0] * np.nan_to_num(network), -np.inf)
        index, paths = np.arange(len(rows))[:, None], np.empty((len(rows), 1, 0), np.int32)
        contexts, scores = np.full((len(rows), 1), OTHER, np.int64), np.zeros((len(rows), 1))
        for step in range(ids.shape[1]):
            fits = model.score(contexts[:, :, None], ids[:, None, step])
            totals = scores[:, :, None] + network[:, None, step] + weights[1] * fits
            ranks = totals - _DEMOTION * _is_outdone(paths, scores)[:, :, None]
            best = np.argsort(-ranks.reshape(len(rows), -1), axis=1, kind="stable")[:, :beams]
            totals = totals.reshape(len(rows), -1)
            parent, chosen = best // ids.shape[2], ids[index, step, best % ids.shape[2]]
            scores, contexts = totals[index, best], ngrams.advanced(contexts[index, parent], chosen)
            paths = np.concatenate([paths[index, parent], chosen[:, :, None]], axis=2)
            for i in np.flatnonzero(lengths == step + 1).tolist():
                real = np.argsort(-scores[i], kind="stable")[: np.isfinite(scores[i]).sum()]
                found[int(rows[i])] = Paths(paths[i, real], scores[i, real])
    return [found[row] for row in range(len(lattices))]


def _is_outdone(paths: Array, scores: Array) -> Array:
    """Whether a better beam ends in the same token.

    Such a beam will hardly win, so it is kept only as a runner-up, where there is room.
    """
    same = (paths[:, :, None, -1:] == paths[:, None, :, -1:]).all(axis=3)
    return np.asarray((same & (scores[:, :, None] < scores[:, None])).any(axis=2))
