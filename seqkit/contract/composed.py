"""An encoder and targets at work together: what `Task` makes its methods from."""

import functools
import inspect
from annotationlib import Format
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from seqkit.arrays import Array
from seqkit.contract.engine import HIDDEN, Engine
from seqkit.contract.ensemble import RECURRENT, Ensemble
from seqkit.contract.figures import Figure
from seqkit.contract.parts import Encoder, Metrics, Outputs, Result, Target
from seqkit.contract.spec import NetworkSpec
from seqkit.data.batch import OUTPUT
from seqkit.data.examples import Examples
from seqkit.data.labelled import Labelled
from seqkit.data.splits import Split

_SCORES_AT_ONCE = 2**21  # so that memory does not grow with the rows times the labels


class Composed:
    """Several targets' metrics, state and results stand under their names. One's stand alone."""

    def __init__(self, encoder: Encoder, targets: Mapping[str, Target]) -> None:
        self.encoder, self.named = encoder, targets
        self.heads = dict(targets) if len(targets) > 1 else {OUTPUT: next(iter(targets.values()))}
        self.target = next(iter(targets.values()))
        self._last: tuple[Any, ...] = (None, None, {})

    @property
    def ranked_by(self) -> tuple[str, str]:
        metric, best = self.target.ranked_by
        return (metric if len(self.heads) == 1 else f"{next(iter(self.heads))}_{metric}"), best

    def split(self, data: Labelled, split: Split) -> list[Labelled]:
        keys = self.encoder.keys(data.inputs) if data.groups is None else data.groups
        return [data.take(rows) for rows in split.stratified(keys, self.target.strata(data))]

    def fit(self, train: Labelled) -> None:
        self.encoder.fit(train.inputs)
        for target in self.heads.values():
            target.fit(train)
            if not target.calibrated:
                members = self.encoder.members(target)
                weights = {name: member.weight for name, member in members.items()}
                target.ensemble = Ensemble(
                    {RECURRENT: self.encoder.recurrent_weight(target)} | weights
                )

    def encode(self, data: Labelled) -> Examples:
        targets = {name: target.encode(data) for name, target in self.heads.items()}
        return Examples(self.encoder.encode(data.inputs).arrays, targets)

    def network(self) -> NetworkSpec:
        heads = {name: target.head(self.encoder.steps) for name, target in self.heads.items()}
        members = {
            head: {name: member.part for name, member in found.items()}
            for head, target in self.heads.items()
            if (found := self.encoder.members(target))
        }
        return NetworkSpec(self.encoder.input(), heads, members=members)

    def outputs(self, engine: Engine, inputs: Sequence[Any]) -> dict[str, Outputs]:
        encoded = self.encoder.encode_to_predict(inputs)
        per_step = [name for name, target in self.heads.items() if target.per_step]
        found, outputs = engine.run_each(encoded.arrays, [*self.heads], per_step), {}
        for (name, target), scores in zip(self.heads.items(), found, strict=True):
            if not target.per_step:
                scores = scores.reshape(len(scores), -1, target.size)
            if encoded.pieces:
                scores = target.combine(scores, encoded.pieces)
            outputs[name] = Outputs(inputs, scores, encoded.problems, self.encoder.show)
        return outputs

    def calibrate(self, engine: Engine, valid: Labelled) -> None:
        for name, outputs in self._outputs_for(engine, valid).items():
            self.heads[name].calibrate(outputs, valid)
            self.heads[name].calibrated = True

    def evaluate(self, engine: Engine, data: Labelled) -> Metrics:
        outputs = self._outputs_for(engine, data)
        return by_name({name: self.heads[name].metrics(outputs[name], data) for name in outputs})

    def options(self, *heads: str) -> frozenset[str]:
        """The keyword arguments that the `results` of these heads take, or else of all."""
        methods = (type(self.heads[head]).results for head in heads or self.heads)
        return frozenset[str]().union(*(keywords(method, after=2) for method in methods))

    def predict(self, engine: Engine, given: Any, options: Mapping[str, Any]) -> list[Result]:
        accepted = {name: self.options(name) if options else () for name in self.heads}
        inputs, names = self.encoder.take(given)
        size = max(16, _SCORES_AT_ONCE // max(target.size for target in self.heads.values()))
        results: list[Result] = []
        for start in range(0, len(inputs), size):
            found = {
                head: self.heads[head].results(
                    outputs, **{k: v for k, v in options.items() if k in accepted[head]}
                )
                for head, outputs in self.outputs(engine, inputs[start : start + size]).items()
            }
            results += found.get(OUTPUT) or [
                dict(zip(found, row, strict=True)) for row in zip(*found.values(), strict=True)
            ]
        return [{"input": name, **result} for name, result in zip(names, results, strict=True)]

    def embed(self, engine: Engine, given: Any) -> Sequence[Array]:
        inputs = self.encoder.take(given)[0]
        return (
            engine.run_each(self.encoder.encode(inputs).arrays, [HIDDEN], [HIDDEN])[0]
            if inputs
            else []
        )

    def state(self) -> dict[str, Any]:
        return self.encoder.state() | self._merged(
            {name: target.state() for name, target in self.heads.items()}
        )

    def restore(self, state: Mapping[str, Any]) -> None:
        self.encoder.restore(state)
        for name, target in self.heads.items():
            prefix = "" if name == OUTPUT else f"{name}."
            target.restore(
                {key.removeprefix(prefix): state[key] for key in state if key.startswith(prefix)}
            )

    def export_facts(self) -> dict[str, Any]:
        facts = {name: target.export_facts() for name, target in self.heads.items()}
        return self.encoder.export_facts() | self._merged(facts)

    def baselines(self, data: Labelled) -> dict[str, Metrics]:
        found: dict[str, dict[str, Metrics]] = defaultdict(dict)
        for head, target in self.heads.items():
            for name, metrics in target.baselines(data).items():
                found[name][head] = metrics
        return {name: by_name(metrics) for name, metrics in found.items()}

    def figures(self, engine: Engine, data: Labelled, metrics: Metrics) -> list[Figure]:
        return [
            figure
            for name, outputs in self._outputs_for(engine, data).items()
            for figure in self.heads[name].figures(outputs, data, metrics.get(name, metrics))
        ]

    def details(self, engine: Engine, data: Labelled) -> Iterator[Result]:
        results = {
            name: self.heads[name].results(outputs)
            for name, outputs in self._outputs_for(engine, data).items()
        }
        for row, truth in enumerate(data.labels):
            found = (
                results[OUTPUT][row]
                if OUTPUT in results
                else {name: each[row] for name, each in results.items()}
            )
            yield {"input": data.name_of(row), "truth": truth, **found}

    def describe(self, result: Result) -> str:
        answers = (target.describe(result.get(name, result)) for name, target in self.heads.items())
        return f"{result['input']!s:<16}  {'  '.join(answers)}".rstrip()

    def inspect(self, parts: Mapping[str, Labelled]) -> dict[str, Any]:
        keys = {name: self.encoder.keys(part.inputs) for name, part in parts.items()}
        pairs = {
            pair
            for name, part in parts.items()
            for pair in zip(keys[name], map(str, part.labels), strict=True)
        }
        labels_for = np.unique([hash(key) for key, _ in pairs], return_counts=True)[1]
        trained = set(keys["train"])
        return {
            **self.encoder.inspect(parts),
            **self._merged(
                {name: target.inspect(parts["train"]) for name, target in self.heads.items()}
            ),
            "repeated inputs": sum(map(len, keys.values())) - len(labels_for),
            "inputs with conflicting labels": int((labels_for > 1).sum()),
            "inputs also in training": {
                name: sum(map(trained.__contains__, keys[name]))
                for name in parts
                if name != "train"
            },
        }

    def _outputs_for(self, engine: Engine, data: Labelled) -> dict[str, Outputs]:
        """Calibration, metrics and figures ask for the same outputs in turn."""
        last = self._last
        if last[0] is not engine or last[1] is not data:
            last = self._last = engine, data, self.outputs(engine, data.inputs)
        return last[2]  # type: ignore[no-any-return]

    def _merged(self, by_head: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
        return {
            key if head == OUTPUT else f"{head}.{key}": value
            for head, values in by_head.items()
            for key, value in values.items()
        }


def by_name(metrics: Mapping[str, Metrics]) -> Metrics:
    """Each head's first metric, for tables to show, and then all under the heads' names."""
    if OUTPUT in metrics:
        return metrics[OUTPUT]
    firsts = {f"{name}_{key}": each[key] for name, each in metrics.items() for key in [*each][:1]}
    return firsts | dict(metrics)


@functools.cache
def keywords(function: Any, after: int) -> frozenset[str]:
    """The names of a function's later parameters, with `**` if it takes any other."""
    signature = inspect.signature(function, annotation_format=Format.FORWARDREF)
    parameters = list(signature.parameters.values())[after:]
    return frozenset("**" if each.kind is each.VAR_KEYWORD else each.name for each in parameters)
