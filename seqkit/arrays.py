"""The array type that the numpy side of seqkit passes around, and the maths it shares."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[Any]


def log_softmax(scores: Array) -> Array:
    """Log-probabilities over the last axis, in float64."""
    shifted: Array = scores.astype(np.float64) - scores.max(axis=-1, keepdims=True)
    shifted -= np.log(np.exp(shifted).sum(axis=-1, keepdims=True))
    return shifted


def standardize(values: Array, scale: Array) -> Array:
    """Values less their mean, over their standard deviation, which are the two rows of `scale`."""
    standard: Array = ((values - scale[0]) / scale[1]).astype(np.float32, copy=False)
    return standard


def scale_of(values: Array) -> Array:
    """[2, columns]: the mean and the standard deviation, which is 1 for a constant.

    NaN is skipped.
    """
    known = ~np.isnan(values)
    count = np.maximum(known.sum(0), 1)
    mean = values.sum(0, where=known, dtype=float) / count
    std = np.sqrt(np.square(values - mean).sum(0, where=known) / count)
    return np.stack([mean, np.where(std > 1e-9 * np.abs(mean), std, 1.0)])


def normal_quantiles(levels: Iterable[float]) -> Array:
    from statistics import NormalDist

    return np.array([NormalDist().inv_cdf(level) for level in levels])


def error_quantiles(
    errors: Array, levels: Array, usual: float, independent: float | None = None
) -> Array:
    """The quantiles of errors to come, from those so far, of which so many are `independent`.

    Few errors say little of the tails. These then come from Student's t, with a spread that
    counts the `usual` one as two more errors, and so are wider the less is known.
    """
    count = min(len(errors), np.inf if independent is None else independent)
    normal = normal_quantiles(levels)
    squared = float(np.mean(errors**2)) if len(errors) else 0.0
    spread = np.sqrt((count * squared + 2 * min(usual**2, 4 * squared or np.inf)) / (count + 2))
    student = spread * (normal + (normal**3 + normal) / (4 * (count + 2)))
    if not len(errors):
        return student  # type: ignore[no-any-return]
    widened = np.clip(0.5 + (levels - 0.5) * (1 + 1 / max(count, 1)), 0, 1)
    weight = count**2 / (count**2 + 30**2)
    quantiles: Array = weight * np.quantile(errors, widened) + (1 - weight) * student
    return quantiles
