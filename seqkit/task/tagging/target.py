"""A tag for each token. Spans are learnt as BIOES, whatever scheme they are written in."""

import itertools
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from seqkit import limits
from seqkit.arrays import Array
from seqkit.contract.figures import Figure, Marked, Table
from seqkit.contract.parts import Metrics, Outputs, Result, Target
from seqkit.contract.spec import Part
from seqkit.data.batch import IGNORE
from seqkit.data.examples import Ragged
from seqkit.data.labelled import Labelled
from seqkit.errors import SeqkitError
from seqkit.targets.label_metrics import class_metrics
from seqkit.task.tagging import spans
from seqkit.task.tagging.sentences import Sentence
from seqkit.task.tagging.settings import TagConfig
from seqkit.task.tagging.spans import OUTSIDE, PLACES, Span


class TagTarget(Target):
    loss, per_step = "cross_entropy", True

    def __init__(self, config: TagConfig) -> None:
        self.config = config
        self.labels: list[str] = []  # of the spans, or else the tags themselves
        self.scheme: dict[str, str] = {}  # empty where the tags mark no spans
        self.has_outside = False  # word segmentation has no `O`
        self.commonest = OUTSIDE

    @property
    def ranked_by(self) -> tuple[str, str]:  # type: ignore[override]
        return "f1" if self.scheme else "accuracy", "max"

    @property
    def size(self) -> int:
        return 1 + 4 * len(self.labels) if self.scheme else len(self.labels)

    def fit(self, train: Labelled) -> None:
        counts = Counter(itertools.chain.from_iterable(train.labels))
        if not self.labels:
            if len(counts) < 2:
                raise SeqkitError(
                    f"every token has the tag {next(iter(counts))!r}; check data.label"
                )
            self.scheme = spans.find_scheme(train.labels) if spans.mark_spans(counts) else {}
        found = {tag[2:] for tag in counts if tag != OUTSIDE} if self.scheme else set(counts)
        self.labels += sorted(found - set(self.labels))
        limits.check(self.size, limits.CLASSES, "tags", "Is data.label the right column?")
        self.has_outside |= OUTSIDE in counts
        self.commonest = counts.most_common(1)[0][0]

    def encode(self, data: Labelled) -> Ragged:
        ids, edge = (
            {label: i for i, label in enumerate(self.labels)},
            [IGNORE] * self.config.model.boundaries,
        )
        rows = []
        for tags in data.labels:
            row = [0 if self.scheme else ids.get(tag, IGNORE) for tag in tags]
            for span in spans.spans_of(tags) if self.scheme else ():
                row[span.start : span.end] = [
                    1 + 4 * ids[span.label] + PLACES.index(place) if span.label in ids else IGNORE
                    for place in spans.places_in(span)
                ]
            rows.append(edge + row + edge)
        return Ragged(
            np.fromiter(itertools.chain.from_iterable(rows), int), np.array([*map(len, rows)])
        )

    def head(self, steps: int) -> Part:
        options = {
            "dropout": self.config.model.dropout,
            "smoothing": self.config.train.label_smoothing,
        }
        return Part("seqkit.models.heads:TokenHead", classes=self.size, **options)

    def decode(self, outputs: Outputs) -> list[list[str]]:
        edge = int(self.config.model.boundaries)
        scores = Ragged.of([each[edge : len(each) - edge] for each in outputs.scores])
        found: dict[int, list[str]] = {}
        for rows in scores.batches(256):
            padded, lengths = scores.padded(rows), scores.lengths[rows]
            if self.scheme and not self.has_outside:
                padded[..., 0] = -np.inf
            paths = spans.best_paths(padded, lengths) if self.scheme else padded.argmax(axis=2)
            for row, path in zip(rows.tolist(), paths.tolist(), strict=True):
                count = len(outputs.inputs[row].bounds) * (row not in outputs.problems)
                found[row] = self._tags(path[:count])
        return [found[row] for row in range(len(scores))]

    def _tags(self, path: list[int]) -> list[str]:
        if not self.scheme:
            return [self.labels[i] for i in path]
        inner = [
            f"{PLACES[(i - 1) % 4]}-{self.labels[(i - 1) // 4]}" if i else OUTSIDE for i in path
        ]
        return spans.tags_for(spans.spans_of(inner), len(path), self.scheme)

    def results(self, outputs: Outputs) -> list[Result]:
        results = [*map(self._result, outputs.inputs, self.decode(outputs), strict=True)]
        for position, problem in outputs.problems.items():
            results[position] |= {"tokens": [], "error": problem}
        return results

    def _result(self, sentence: Sentence, tags: list[str]) -> Result:
        bounds = [
            (sentence.bounds[span.start][0], sentence.bounds[span.end - 1][1], span.label)
            for span in self._spans(tags)
        ]
        found = [
            {"text": sentence[start:end], "label": label, "start": start, "end": end}
            for start, end, label in bounds
        ]
        return {"tokens": sentence.tokens, "tags": tags, "spans": found}

    def _spans(self, tags: Sequence[str]) -> list[Span]:
        """Where tags mark no spans, each token is one."""
        return (
            spans.spans_of(tags)
            if self.scheme
            else [Span(tag, i, i + 1) for i, tag in enumerate(tags)]
        )

    def metrics(self, outputs: Outputs, data: Labelled) -> Metrics:
        return self._score(self.decode(outputs), data.labels)

    def baselines(self, data: Labelled) -> dict[str, Metrics]:
        metrics = self._score([[self.commonest] * len(tags) for tags in data.labels], data.labels)
        return {
            "commonest tag": {key: value for key, value in metrics.items() if type(value) is float}
        }

    def _score(self, predicted: Sequence[Sequence[str]], truth: Sequence[Sequence[str]]) -> Metrics:
        ours, theirs = (
            {(span, row) for row, tags in enumerate(tagged) for span in self._spans(tags)}
            for tagged in (predicted, truth)
        )
        counts = [Counter(span.label for span, _ in each) for each in (ours & theirs, theirs, ours)]
        labels = sorted(counts[1] | counts[2])
        columns: list[Array] = [np.array([each[label] for label in labels], int) for each in counts]
        right, wanted, claimed = (each.total() for each in counts)
        by_span = {
            "f1": 2 * right / max(1, wanted + claimed),
            "precision": right / max(1, claimed),
            "recall": right / max(1, wanted),
        }
        pairs = list(zip(predicted, truth, strict=True))
        same = sum(a == b for pair in pairs for a, b in zip(*pair, strict=False))
        return (by_span if self.scheme else {}) | {
            "accuracy": same / sum(map(len, truth)),
            "exact_match": sum(a == b for a, b in pairs) / len(pairs),
            **class_metrics(labels, *columns),
            "examples": len(truth),
        }

    def figures(self, outputs: Outputs, data: Labelled, metrics: Metrics) -> list[Figure]:
        by_label = [[label, *row.values()] for label, row in metrics["per_class"].items()]
        mistakes: list[list[Marked]] = []
        for sentence, ours, theirs in zip(
            data.inputs, self.decode(outputs), data.labels, strict=True
        ):
            if ours != theirs and len(sentence) < 300 and len(mistakes) < 20:
                both = [self._result(sentence, tags)["spans"] for tags in (theirs, ours)]
                differing = (
                    [span for span in each if span not in other]
                    for each, other in (both, both[::-1])
                )
                mistakes.append([marked(sentence, each) for each in differing])
        return [
            Table("Per label", ["label", "precision", "recall", "F1", "examples"], by_label),
            Table("Some mistakes", ["truth", "predicted"], mistakes),
        ]

    def describe(self, result: Result) -> str:
        return "  ".join(f"{span['label']}: {span['text']}" for span in result["spans"])

    def inspect(self, train: Labelled) -> dict[str, Any]:
        counts = Counter(span.label for tags in train.labels for span in self._spans(tags))
        scheme = (
            "".join(dict.fromkeys(self.scheme[place][0] for place in PLACES))
            if self.scheme
            else None
        )
        return {
            "scheme": scheme and scheme + OUTSIDE * self.has_outside,
            "training labels": dict(counts.most_common()),
        }

    def state(self) -> dict[str, Any]:
        return {
            name: getattr(self, name) for name in ("labels", "scheme", "has_outside", "commonest")
        }

    def restore(self, state: Mapping[str, Any]) -> None:
        self.labels, self.scheme = [*state["labels"]], state["scheme"]
        self.has_outside, self.commonest = state["has_outside"], state["commonest"]


def marked(text: str, found: Sequence[Result]) -> Marked:
    return Marked(text, [(span["start"], span["end"], 0.5, span["label"]) for span in found])
