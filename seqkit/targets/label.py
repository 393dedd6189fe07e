"""One label for each sequence."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from seqkit import limits
from seqkit.arrays import Array, log_softmax
from seqkit.config import Config
from seqkit.contract.figures import Confusion, Figure, Line, Plot, Table
from seqkit.contract.parts import Metrics, Outputs, Result
from seqkit.contract.spec import Part
from seqkit.data.batch import IGNORE
from seqkit.data.labelled import Labelled, label_key
from seqkit.errors import SeqkitError, log, some
from seqkit.targets.label_metrics import label_metrics, reliability
from seqkit.targets.pooled import PooledTarget, answered

_TYPES: dict[str, Any] = {"str": str, "int": int, "float": float, "bool": "True".__eq__}


class WithLabels(PooledTarget):
    """A target that chooses among labels.

    They are kept as text, and given back in their own type.
    """

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        self.labels: list[str] = []
        self.counts: list[int] = []  # of each label, in training
        self.label_type = "str"

    @property
    def size(self) -> int:
        return len(self.labels)

    @property
    def typed_labels(self) -> list[Any]:
        return (
            self.labels
            if self.label_type == "str"
            else [*map(_TYPES[self.label_type], self.labels)]
        )

    def learn_labels(self, found: Iterable[str], label_type: str) -> None:
        counts = Counter(found)
        self.label_type = label_type if not self.labels or label_type == self.label_type else "str"
        self.labels, places = self.places(counts)
        limits.check(len(self.labels), limits.CLASSES, "labels", "Is data.label the right column?")
        if len(self.labels) < 2:
            raise SeqkitError(
                f"the training data has one label, {some([*map(repr, self.labels)])}; a "
                "classifier needs two. Check data.label and data.split"
            )
        self.counts = (
            np.bincount([places[label] for label in counts], [*counts.values()], self.size)
            .astype(int)
            .tolist()
        )

    def places(self, found: Iterable[str]) -> tuple[list[str], dict[str, int]]:
        """The model's labels and then any others, and the place of each found one among them."""
        by_key = {label_key(label): i for i, label in enumerate(self.labels)}
        places, labels = {label: i for i, label in enumerate(self.labels)}, [*self.labels]
        distinct = set(found)
        for label in sorted(distinct - places.keys()):
            same = by_key.get(label_key(label))
            if same is None or labels[same] in distinct:
                same = len(labels)
                labels.append(label)
            places[label] = same
        return labels, places

    def ranked(self, probs: Array, top: int) -> list[list[dict[str, Any]]]:
        """The likeliest labels of each row, with their probabilities."""
        if top < 1:
            raise SeqkitError("top must be 1 or more")
        if probs.shape[1] > 8 * top:
            best = np.sort(np.argpartition(-probs, top, axis=1)[:, :top])
            best = np.take_along_axis(
                best, (-np.take_along_axis(probs, best, 1)).argsort(1, kind="stable"), 1
            )
        else:
            best = (-probs).argsort(axis=1, kind="stable")[:, :top]
        labels, chosen = self.typed_labels, probs[np.arange(len(best))[:, None], best]
        return [
            [{"label": labels[i], "probability": p} for i, p in zip(*row, strict=True)]
            for row in zip(best.tolist(), chosen.tolist(), strict=True)
        ]

    def state(self) -> dict[str, Any]:
        return super().state() | {
            "labels": self.labels,
            "counts": self.counts,
            "label_type": self.label_type,
        }

    def restore(self, state: Mapping[str, Any]) -> None:
        super().restore(state)
        self.labels, self.counts, self.label_type = (
            state["labels"],
            state["counts"],
            state["label_type"],
        )

    def describe(self, result: Result) -> str:
        ranked = "  ".join(f"{each['label']} {each['probability']:.1%}" for each in result["top"])
        return f"no answer: {result['error']}  {ranked}" if "error" in result else ranked

    def per_class(self, metrics: Metrics) -> Table:
        rows = [[label, *row.values()] for label, row in metrics["per_class"].items()]
        return Table("Per class", ["label", "precision", "recall", "F1", "examples"], rows)


class LabelTarget(WithLabels):
    ranked_by, loss = ("accuracy", "max"), "cross_entropy"
    member_metrics = ("accuracy", "top3", "macro_f1")

    def strata(self, data: Labelled) -> Sequence[Any]:
        return [*map(str, data.labels)] if isinstance(data.labels[0], list) else data.labels

    def fit(self, train: Labelled) -> None:
        if isinstance(train.labels[0], list):
            raise SeqkitError("the examples have lists of labels; set data.target to labels")
        self.learn_labels(train.labels, train.label_type)

    def encode(self, data: Labelled) -> Array:
        labels, truth = self._truth(data)
        if unseen := labels[self.size :]:
            log.warning(f"not in the training data, so always wrong: the labels {some(unseen)}")
        return np.where(truth < self.size, truth, IGNORE)

    def head(self, steps: int) -> Part:
        train = self.config.train
        prior = (train.sampling != "balanced") * train.balance * self.log_prior()
        return self.config.head(
            self.size, steps, self.loss, smoothing=train.label_smoothing, prior=prior.tolist()
        )

    def log_prior(self) -> Array:
        counts = np.array(self.counts) + 1.0
        logs: Array = np.log(counts / counts.sum())
        return logs

    def kept_prior(self) -> Array:
        """The part of the labels' frequency that stays in the scores."""
        return self.log_prior() * (1 - self.config.train.balance)

    def combine(self, scores: Array, pieces: list[int]) -> Array:
        """Add up the pieces' evidence. They are not independent, so n of them count as root n."""
        prior = self.kept_prior()
        sums = np.add.reduceat(log_softmax(scores) - prior, np.cumsum([0, *pieces[:-1]]))
        combined: Array = prior + sums / np.sqrt(pieces)[:, None, None]
        return combined

    def calibrate(self, outputs: Outputs, valid: Labelled) -> None:
        truth = self._truth(valid)[1]
        usable = np.flatnonzero(answered(outputs) & (truth < self.size))
        self.fit_ensemble(
            outputs,
            usable,
            truth,
            lambda scores, wanted: -log_softmax(scores)[np.arange(len(wanted)), wanted].sum(),
        )

    def probabilities(self, outputs: Outputs) -> Array:
        return np.exp(log_softmax(self.ensemble.blend(outputs.scores)))

    def score(self, blended: Array, answered: Array, data: Labelled) -> Metrics:
        return label_metrics(*self._truth(data), np.exp(log_softmax(blended)), answered)

    def baselines(self, data: Labelled) -> dict[str, Metrics]:
        shares = np.broadcast_to(np.exp(self.log_prior()), (len(data), self.size))
        metrics = label_metrics(*self._truth(data), shares, np.ones(len(data), bool))
        return {"majority": {key: value for key, value in metrics.items() if type(value) is float}}

    def results(self, outputs: Outputs, top: int = 3, min_confidence: float = 0.0) -> list[Result]:
        if not 0 <= min_confidence <= 1:
            raise SeqkitError("min_confidence must be between 0 and 1")
        declined = {"label": None, "error": f"confidence is below {min_confidence:g}"}
        results: list[Result] = [
            {"label": ranked[0]["label"], "top": ranked}
            | ({} if ranked[0]["probability"] >= min_confidence else declined)
            for ranked in self.ranked(self.probabilities(outputs), top)
        ]
        for position, problem in outputs.problems.items():
            results[position] = {"label": None, "top": [], "error": problem}
        return results

    def figures(self, outputs: Outputs, data: Labelled, metrics: Metrics) -> list[Figure]:
        (labels, truth), usable, probs = (
            self._truth(data),
            answered(outputs),
            self.probabilities(outputs),
        )
        predicted, confidence = probs.argmax(axis=1), probs.max(axis=1)
        sure, accuracy, _ = reliability(confidence[usable], (predicted == truth)[usable])
        lines = [
            Line("ideal", [0, 1], [0, 1], style="k:"),
            Line("model", sure, accuracy, style="o-"),
        ]
        wrong = np.flatnonzero((predicted != truth) & usable)
        mistakes = [
            [outputs.show(data, i), labels[truth[i]], labels[predicted[i]], confidence[i]]
            for i in wrong[np.argsort(-confidence[wrong])][:20].tolist()
        ]
        matrix = metrics.get("confusion")
        return [
            Plot("Reliability", "confidence", "accuracy", lines),
            *(
                [Confusion("Confusion matrix", labels, np.array(matrix["counts"]))]
                if matrix
                else []
            ),
            self.per_class(metrics),
            Table(
                "Most confident mistakes", ["input", "truth", "predicted", "confidence"], mistakes
            ),
        ]

    def inspect(self, train: Labelled) -> dict[str, Any]:
        return {
            "training labels": dict(Counter(train.labels).most_common()),
            "largest class to smallest": round(max(self.counts) / max(1, min(self.counts)), 1),
        }

    def _truth(self, data: Labelled) -> tuple[list[str], Array]:
        if isinstance(data.labels[0], list):
            raise SeqkitError("the examples have lists of labels, and this model gives one label")
        labels, places = self.places(data.labels)
        return labels, np.fromiter(map(places.__getitem__, data.labels), int)
