"""How good a classifier's probabilities are."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from seqkit.arrays import Array

_BINS = 15
_MOST_IN_CONFUSION = 1000


def label_metrics(labels: list[str], truth: Array, probs: Array, answered: Array) -> dict[str, Any]:
    """An input that was not `answered` counts as wrong. So does a label past the model's own."""
    predicted = probs.argmax(axis=1)
    right = (predicted == truth) & answered
    known = truth < probs.shape[1]
    of_truth = probs[np.arange(len(truth)), truth * known] * known
    better = probs > of_truth[:, None]
    tied_ahead = (probs == of_truth[:, None]) & (np.arange(better.shape[1]) < truth[:, None])

    size = len(labels)
    counted = (truth[right], truth, predicted[answered])
    by_class = class_metrics(labels, *(np.bincount(each, minlength=size) for each in counted))
    confidence, accuracy, weight = reliability(probs.max(axis=1)[answered], right[answered])
    metrics = {
        "accuracy": float(right.mean()),
        "top3": float((((better | tied_ahead).sum(axis=1) < 3) & known & answered).mean()),
        "macro_f1": by_class["macro_f1"],
        "ece": round(float((np.abs(confidence - accuracy) * weight).sum()), 12),
        "loss": float(-np.log(np.maximum(of_truth, 1e-12)).mean()),
        "examples": len(truth),
        "unanswered": int((~answered).sum()),
        "per_class": by_class["per_class"],
    }
    if size <= _MOST_IN_CONFUSION:
        pairs = np.bincount((truth * size + predicted)[answered], minlength=size * size)
        metrics["confusion"] = {"labels": labels, "counts": pairs.reshape(size, size).tolist()}
    return metrics


def class_metrics(
    labels: Sequence[str], num_correct: Array, support: Array, claimed: Array
) -> dict[str, Any]:
    """Precision, recall and F1 by class, and the mean F1 of those that occur or are predicted."""
    f1 = 2 * num_correct / np.maximum(support + claimed, 1)
    columns = (
        num_correct / np.maximum(claimed, 1),
        num_correct / np.maximum(support, 1),
        f1,
        support,
    )
    rows = zip(*(column.tolist() for column in columns), strict=True)
    names = ("precision", "recall", "f1", "support")
    return {
        "macro_f1": float(f1.sum() / max(1, (support + claimed > 0).sum())),
        "per_class": {
            label: dict(zip(names, row, strict=True))
            for label, row in zip(labels, rows, strict=True)
        },
    }


def reliability(confidence: Array, right: Array) -> tuple[Array, Array, Array]:
    """Mean confidence, accuracy and share of the examples, in each occupied bin of equal width."""
    bins = np.minimum((confidence * _BINS).astype(int), _BINS - 1)
    counts, sure, correct = (np.bincount(bins, w, _BINS) for w in (None, confidence, right))
    used = counts > 0
    return sure[used] / counts[used], correct[used] / counts[used], counts[used] / len(bins)
