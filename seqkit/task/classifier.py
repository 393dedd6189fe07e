"""What all classifiers share: labels, calibration, metrics and results."""

from abc import abstractmethod
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from seqkit import limits
from seqkit.arrays import Array, log_softmax
from seqkit.config import Config, ModelConfig, Pooling, Share, TrainConfig
from seqkit.data.batch import IGNORE
from seqkit.data.cells import fold
from seqkit.data.examples import Examples, Ragged
from seqkit.data.labelled import Labelled
from seqkit.data.splits import Split
from seqkit.errors import SeqkitError, log, some
from seqkit.task.base import Metrics, Result, Task
from seqkit.task.engine import Engine
from seqkit.task.figures import Confusion, Figure, Line, Plot, Table
from seqkit.task.label_metrics import fit_weights, label_metrics, reliability
from seqkit.task.spec import Part

Problems = dict[int, str]  # why an input cannot be used, by its position


class ClassifierModel(ModelConfig):
    pooling: Pooling = "last"


class ClassifierTraining(TrainConfig):
    label_smoothing: Share = 0.0
    balance: Annotated[float, Field(ge=0, le=1)] = 0.0
    calibrate: bool = True


class ClassifierConfig(Config):
    model: ClassifierModel = Field(default_factory=ClassifierModel)
    train: ClassifierTraining = Field(default_factory=ClassifierTraining)


class Classifier(Task[Labelled]):
    """One label for each sequence. A subclass turns its own kind of input into sequences."""

    config: ClassifierConfig
    ranked_by = ("accuracy", "max")

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        self.labels: list[str] = []
        self.counts: list[int] = []  # of each label, in training
        self.longest = 0  # steps in the longest training example
        self.weights: list[float] = []  # of each voice's scores, once calibrated

    @property
    def mix(self) -> list[float]:
        """The head may give several sets of scores, or voices. These are their usual weights."""
        return [1.0]

    @abstractmethod
    def key(self, input: Any) -> Hashable:
        """Equal for inputs that the model cannot tell apart."""

    @abstractmethod
    def sequences(self, inputs: list[Any]) -> Ragged: ...

    @abstractmethod
    def scores(self, engine: Engine, inputs: list[Any]) -> tuple[Array, Problems]:
        """Uncalibrated scores [inputs, voices, labels]."""

    def split(self, data: Labelled, split: Split) -> list[Labelled]:
        labels = len(set(data.labels))
        if labels > max(50, 0.9 * len(data)) and not self.config.data.label:
            raise SeqkitError(
                f"{len(data):,} rows have {labels:,} different labels, such as {data.labels[0]!r}. "
                "Set data.label to the column that holds the classes"
            )
        return [
            data.take(rows) for rows in split.stratified(map(self.key, data.inputs), data.labels)
        ]

    def fit(self, train: Labelled, valid: Labelled) -> None:
        known = {fold(label) for label in self.labels}
        self.labels = [*self.labels, *sorted(x for x in set(train.labels) if fold(x) not in known)]
        limits.check(len(self.labels), limits.CLASSES, "labels", "Is data.label the right column?")
        if len(self.labels) < 2:
            raise SeqkitError(
                f"the training data has one label, {self.labels[0]!r}; a classifier needs two. "
                "Check data.label and data.split"
            )
        self.counts = np.bincount(self._truth(train)[1], minlength=len(self.labels)).tolist()

    def encode(self, data: Labelled) -> Examples:
        labels, truth = self._truth(data)
        if unseen := labels[len(self.labels) :]:
            log.warning(f"not in the training data, so always wrong: the labels {some(unseen)}")
        return Examples(
            self.sequences(data.inputs), np.where(truth < len(self.labels), truth, IGNORE)
        )

    def head(self) -> Part:
        model, train = self.config.model, self.config.train
        balance = 0.0 if train.sampling == "balanced" else train.balance
        return Part(
            "seqkit.models.heads:LabelHead",
            classes=len(self.labels),
            pooling=model.pooling,
            bidirectional=model.bidirectional,
            steps=self.longest,
            dropout=model.dropout,
            smoothing=train.label_smoothing,
            prior=(balance * self.log_prior()).tolist(),
        )

    def log_prior(self) -> Array:
        counts = np.array(self.counts) + 1.0
        logs: Array = np.log(counts / counts.sum())
        return logs

    def calibrate(self, engine: Engine, valid: Labelled) -> None:
        self.weights = self.mix
        if self.config.train.calibrate:
            scores, answered, _, truth = self._try(engine, valid)
            usable = answered & (truth < len(self.labels))
            self.weights = fit_weights(scores[usable], truth[usable], self.mix)

    def evaluate(self, engine: Engine, data: Labelled) -> Metrics:
        scores, answered, labels, truth = self._try(engine, data)
        return label_metrics(labels, truth, self._probabilities(scores), answered)

    def baselines(self, data: Labelled) -> dict[str, Metrics]:
        labels, truth = self._truth(data)
        shares = np.broadcast_to(np.exp(self.log_prior()), (len(data), len(self.labels)))
        metrics = label_metrics(labels, truth, shares, np.ones(len(data), bool))
        return {"majority": {key: value for key, value in metrics.items() if type(value) is float}}

    def details(self, engine: Engine, data: Labelled) -> Iterator[Result]:
        for row, result in enumerate(self.results(engine, data.inputs, 3, 0.0)):
            text = data.inputs[row] if self.takes_text else row
            yield {"input": text, "truth": data.labels[row], **result}

    def state(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("labels", "counts", "longest", "weights")}

    def restore(self, state: dict[str, Any]) -> None:
        self.labels, self.counts = state["labels"], state["counts"]
        self.longest, self.weights = state["longest"], state["weights"]

    def results(
        self, engine: Engine, inputs: list[Any], top: int, min_confidence: float
    ) -> list[Result]:
        """A result for each input, still without its `input` key."""
        if top < 1 or not 0 <= min_confidence <= 1:
            raise SeqkitError("top must be 1 or more, and min_confidence between 0 and 1")
        if not inputs:
            return []
        scores, problems = self.scores(engine, inputs)
        probabilities = self._probabilities(scores)
        best = (-probabilities).argsort(axis=1, kind="stable")[:, :top]
        shares = probabilities[np.arange(len(best))[:, None], best]
        results: list[Result] = []
        for row, chances in zip(best.tolist(), shares.tolist(), strict=True):
            ranked = [
                {"label": self.labels[i], "probability": chance}
                for i, chance in zip(row, chances, strict=True)
            ]
            results.append({"label": ranked[0]["label"], "top": ranked})
            if chances[0] < min_confidence:
                results[-1] |= {"label": None, "error": f"confidence is below {min_confidence:g}"}
        for position, problem in problems.items():
            results[position] = {"label": None, "top": [], "error": problem}
        return results

    def describe(self, result: Result) -> str:
        ranked = "  ".join(f"{e['label']} {e['probability']:.1%}" for e in result["top"])
        refusal = f"no answer: {result['error']}  " if "error" in result else ""
        return f"{result['input']!s:<16}  {refusal}{ranked}".rstrip()

    def sample_inputs(self, data: Labelled) -> list[Any]:
        return data.inputs[:: max(1, len(data) // 8)][:8]

    def figures(self, engine: Engine, data: Labelled, metrics: Metrics) -> list[Figure]:
        scores, answered, labels, truth = self._try(engine, data)
        probabilities = self._probabilities(scores)
        predicted, confidence = probabilities.argmax(axis=1), probabilities.max(axis=1)
        sure, accuracy, _ = reliability(confidence[answered], (predicted == truth)[answered])
        lines = [
            Line("ideal", [0, 1], [0, 1], style="k:"),
            Line("model", sure, accuracy, style="o-"),
        ]
        wrong = np.flatnonzero((predicted != truth) & answered)
        mistakes = [
            [self._show(data, i), labels[truth[i]], labels[predicted[i]], confidence[i]]
            for i in wrong[np.argsort(-confidence[wrong])][:20]
        ]
        by_class = [[label, *row.values()] for label, row in metrics["per_class"].items()]
        figures: list[Figure] = [
            Plot("Reliability", "confidence", "accuracy", lines),
            Table("Per class", ["label", "precision", "recall", "F1", "examples"], by_class),
            Table(
                "Most confident mistakes", ["input", "truth", "predicted", "confidence"], mistakes
            ),
        ]
        if "confusion" in metrics:
            counts = np.array(metrics["confusion"]["counts"])
            figures.insert(1, Confusion("Confusion matrix", labels, counts))
        return figures

    def inspect(self, parts: Mapping[str, Labelled]) -> dict[str, Any]:
        keys = {name: [self.key(x) for x in part.inputs] for name, part in parts.items()}
        labels_of = defaultdict(set)
        for name, part in parts.items():
            for key, label in zip(keys[name], part.labels, strict=True):
                labels_of[key].add(fold(label))
        lengths = self.sequences(parts["train"].inputs).lengths
        trained = set(keys["train"])
        return {
            "steps": {"least": int(lengths.min()), "median": int(np.median(lengths))}
            | {"most": int(lengths.max())},
            "training labels": dict(Counter(parts["train"].labels).most_common()),
            "largest class to smallest": round(max(self.counts) / max(1, min(self.counts)), 1),
            "repeated inputs": sum(map(len, keys.values())) - len(labels_of),
            "inputs with conflicting labels": sum(len(own) > 1 for own in labels_of.values()),
            "inputs also in training": {
                name: sum(key in trained for key in keys[name]) for name in parts if name != "train"
            },
        }

    def _show(self, data: Labelled, row: int) -> str:
        return data.inputs[row][:200] if self.takes_text else f"example {row}"

    def _probabilities(self, scores: Array) -> Array:
        return np.exp(log_softmax(self.weights @ scores))

    def _try(self, engine: Engine, data: Labelled) -> tuple[Array, Array, list[str], Array]:
        scores, problems = self.scores(engine, data.inputs)
        answered = np.ones(len(data), bool)
        answered[list(problems)] = False
        return scores, answered, *self._truth(data)

    def _truth(self, data: Labelled) -> tuple[list[str], Array]:
        """The model's labels and then any others in `data`, and each row's place among them."""
        places = {fold(label): i for i, label in enumerate(self.labels)}
        unseen = sorted(label for label in set(data.labels) if fold(label) not in places)
        places |= {fold(label): i for i, label in enumerate(unseen, len(places))}
        place = {label: places[fold(label)] for label in set(data.labels)}
        return self.labels + unseen, np.array([place[label] for label in data.labels], int)
