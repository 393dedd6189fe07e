"""How good a classifier's probabilities are, and the temperature that calibrates them."""

import math
from typing import Any

import numpy as np

from seqkit.arrays import Array, log_softmax

_BINS = 15
_MOST_IN_CONFUSION = 1000


def label_metrics(
    labels: list[str], truth: Array, probabilities: Array, answered: Array
) -> dict[str, Any]:
    """An input that was not `answered` counts as wrong. So does a label past the model's own."""
    predicted = probabilities.argmax(axis=1)
    right = (predicted == truth) & answered
    known = truth < probabilities.shape[1]
    own = probabilities[np.arange(len(truth)), truth * known] * known
    better = probabilities > own[:, None]
    tied_ahead = (probabilities == own[:, None]) & (np.arange(better.shape[1]) < truth[:, None])

    size = len(labels)
    hits = np.bincount(truth[right], minlength=size)
    support = np.bincount(truth, minlength=size)
    claimed = np.bincount(predicted[answered], minlength=size)
    precision, recall = hits / np.maximum(claimed, 1), hits / np.maximum(support, 1)
    f1 = 2 * hits / np.maximum(support + claimed, 1)
    confidence, accuracy, weight = reliability(probabilities.max(axis=1)[answered], right[answered])
    metrics = {
        "accuracy": float(right.mean()),
        "top3": float((((better | tied_ahead).sum(axis=1) < 3) & known & answered).mean()),
        "macro_f1": float(f1[support + claimed > 0].mean()),
        "ece": float((np.abs(confidence - accuracy) * weight).sum()),
        "loss": float(-np.log(np.maximum(own, 1e-12)).mean()),
        "examples": len(truth),
        "unanswered": int((~answered).sum()),
        "per_class": {
            label: {"precision": p, "recall": r, "f1": f, "support": n}
            for label, p, r, f, n in zip(
                labels, *(a.tolist() for a in (precision, recall, f1, support)), strict=True
            )
        },
    }
    if size <= _MOST_IN_CONFUSION:
        pairs = np.bincount((truth * size + predicted)[answered], minlength=size * size)
        metrics["confusion"] = {"labels": labels, "counts": pairs.reshape(size, size).tolist()}
    return metrics


def reliability(confidence: Array, right: Array) -> tuple[Array, Array, Array]:
    """Mean confidence, accuracy and share of the examples, in each occupied bin of equal width."""
    bins = np.minimum((confidence * _BINS).astype(int), _BINS - 1)
    counts, sure, correct = (np.bincount(bins, w, _BINS) for w in (None, confidence, right))
    used = counts > 0
    return sure[used] / counts[used], correct[used] / counts[used], counts[used] / len(bins)


def fit_temperature(scores: Array, truth: Array) -> float:
    """The divisor of the scores that gives the truth its highest likelihood.

    A prior holds it near 1, or a few validation rows that are all right would drive it to 0.
    """

    def cost(log_temperature: float) -> float:
        logs = log_softmax(scores / math.exp(log_temperature))
        return float(-logs[np.arange(len(truth)), truth].sum()) + 2 * log_temperature**2

    low, high = -3.0, 3.0
    while high - low > 0.005:
        left, right = low + (high - low) * 0.45, low + (high - low) * 0.55
        low, high = (low, right) if cost(left) < cost(right) else (left, high)
    return math.exp((low + high) / 2)
