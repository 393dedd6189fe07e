"""Any number of labels for each sequence."""

import itertools
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from seqkit.arrays import Array
from seqkit.contract.figures import Figure, Table
from seqkit.contract.parts import Metrics, Outputs, Result
from seqkit.contract.spec import Part
from seqkit.data.labelled import Labelled
from seqkit.targets.label import WithLabels
from seqkit.targets.label_metrics import class_metrics
from seqkit.targets.pooled import answered

_POSITIVES_FOR_HALF = 50  # validation examples at which a label's own threshold counts for half


class LabelsTarget(WithLabels):
    ranked_by, loss = ("micro_f1", "max"), "binary"
    member_metrics = ("micro_f1", "macro_f1", "exact_match")
    thresholds: Sequence[float] = ()  # on the scores

    def strata(self, data: Labelled) -> list[str]:
        """An example goes with its rarest label."""
        counts = Counter(itertools.chain.from_iterable(data.labels))
        return [min(labels, key=counts.__getitem__, default="") for labels in data.labels]

    def fit(self, train: Labelled) -> None:
        self.learn_labels(itertools.chain.from_iterable(train.labels), train.label_type)
        self.thresholds = [*self.thresholds, *[0.0] * (self.size - len(self.thresholds))]

    def encode(self, data: Labelled) -> Array:
        return self._truth(data)[1][:, : self.size].astype(np.float32)

    def head(self, steps: int) -> Part:
        return self.config.head(self.size, steps, self.loss)

    def calibrate(self, outputs: Outputs, valid: Labelled) -> None:
        truth, rows = self.encode(valid), np.flatnonzero(answered(outputs))
        self.fit_ensemble(
            outputs,
            rows,
            truth,
            lambda scores, wanted: float((np.logaddexp(0, scores) - scores * wanted).sum()),
        )
        if self.config.train.calibrate:
            scores, truth = self.ensemble.blend(outputs.scores)[rows], truth[rows]
            common = _toward(0.0, scores.ravel(), truth.ravel(), 10)
            self.thresholds = [
                _toward(common, *label, _POSITIVES_FOR_HALF)
                for label in zip(scores.T, truth.T, strict=True)
            ]

    def score(self, blended: Array, answered: Array, data: Labelled) -> Metrics:
        labels, truth = self._truth(data)
        chosen = np.pad(
            (blended > self.thresholds) & answered[:, None], ((0, 0), (0, len(labels) - self.size))
        )
        right = (chosen & truth).sum(0)
        by_class = class_metrics(labels, right, truth.sum(0), chosen.sum(0))
        return {
            "micro_f1": float(2 * right.sum() / max(1, truth.sum() + chosen.sum())),
            "macro_f1": by_class["macro_f1"],
            "exact_match": float((chosen == truth).all(1).mean()),
            "examples": len(data),
            "per_class": by_class["per_class"],
        }

    def baselines(self, data: Labelled) -> dict[str, Metrics]:
        scores = np.where(np.arange(self.size) == np.argmax(self.counts), np.inf, -np.inf)
        metrics = self.score(np.tile(scores, (len(data), 1)), np.ones(len(data), bool), data)
        return {"commonest label": {name: metrics[name] for name in self.member_metrics}}

    def probabilities(self, outputs: Outputs) -> Array:
        probs: Array = np.exp(-np.logaddexp(0, -self.ensemble.blend(outputs.scores).astype(float)))
        return probs

    def results(self, outputs: Outputs, top: int = 3, min_confidence: float = 0.0) -> list[Result]:
        probs, labels = self.probabilities(outputs), self.typed_labels
        chosen = (self.ensemble.blend(outputs.scores) > self.thresholds) & (probs >= min_confidence)
        results: list[Result] = [
            {
                "labels": [labels[i] for i in sorted(np.flatnonzero(row), key=lambda i: -p[i])],
                "top": ranked,
            }
            for row, p, ranked in zip(chosen, probs, self.ranked(probs, top), strict=True)
        ]
        for position, problem in outputs.problems.items():
            results[position] = {"labels": [], "top": [], "error": problem}
        return results

    def describe(self, result: Result) -> str:
        return f"[{', '.join(map(str, result['labels']))}]  {super().describe(result)}"

    def figures(self, outputs: Outputs, data: Labelled, metrics: Metrics) -> list[Figure]:
        errors = np.abs(self.probabilities(outputs) - self.encode(data)).sum(1)
        results = self.results(outputs)
        rows = [
            [
                outputs.show(data, i),
                ", ".join(data.labels[i]),
                ", ".join(map(str, results[i]["labels"])),
            ]
            for i in np.argsort(-errors)[:20].tolist()
        ]
        return [
            self.per_class(metrics),
            Table(
                "Largest mistakes",
                ["input", "truth", "predicted"],
                [row for row in rows if row[1] != row[2]],
            ),
        ]

    def inspect(self, train: Labelled) -> dict[str, Any]:
        counts = Counter(itertools.chain.from_iterable(train.labels))
        return {
            "training labels": dict(counts.most_common()),
            "labels for each example": round(counts.total() / len(train), 2),
        }

    def state(self) -> dict[str, Any]:
        return super().state() | {"thresholds": self.thresholds}

    def restore(self, state: Mapping[str, Any]) -> None:
        super().restore(state)
        self.thresholds = state["thresholds"]

    def _truth(self, data: Labelled) -> tuple[list[str], Array]:
        labels, places = self.places(itertools.chain.from_iterable(data.labels))
        truth = np.zeros((len(data), len(labels)), bool)
        for row, found in zip(truth, data.labels, strict=True):
            row[[places[label] for label in found]] = True
        return labels, truth


def _toward(usual: float, scores: Array, truth: Array, half: int) -> float:
    """From the usual threshold toward the one of best F1, further the more positives there are."""
    order, positives = np.argsort(-scores), truth.sum()
    if not positives:
        return usual
    f1 = 2 * truth[order].cumsum() / (np.arange(1, len(order) + 1) + positives)
    best = scores[order][f1.argmax() : f1.argmax() + 2].mean()
    return float(usual + (best - usual) * positives / (positives + half))
