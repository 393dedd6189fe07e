"""How good a classifier's probabilities are, and the weights that calibrate them."""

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


def fit_weights(scores: Array, truth: Array, usual: list[float]) -> list[float]:
    """The weights on scores [examples, voices, labels] that make the truth likeliest.

    For one voice this is temperature scaling. A prior holds the weights near the `usual`, or
    a few validation rows that are all right would drive them up without end.
    """
    rows, voices = np.arange(len(truth)), scores.shape[1]
    plain = weights = np.array(usual)
    stiffness = 4.0 * voices

    def cost(weights: Array) -> float:
        misfit = -log_softmax(weights @ scores)[rows, truth].sum()
        return float(misfit + stiffness / 2 * ((weights - plain) ** 2).sum())

    for _ in range(12):  # Newton's method, on a convex cost
        chances = np.exp(log_softmax(weights @ scores))[:, None]
        centred = scores - (chances * scores).sum(axis=2, keepdims=True)
        slope = stiffness * (weights - plain) - centred[rows, :, truth].sum(axis=0)
        curvature = np.einsum("nvc,nwc->vw", chances * centred, centred) + stiffness * np.eye(
            voices
        )
        step = np.linalg.solve(curvature, slope)
        if np.abs(step).max() < 1e-3:
            break
        weights = min((np.maximum(weights - step / 2**n, 0.01) for n in range(4)), key=cost)
    return [float(weight) for weight in weights]
