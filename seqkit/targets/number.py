"""A number for each sequence, with an interval."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from seqkit.arrays import Array, error_quantiles
from seqkit.contract.figures import Figure, Line, Plot, Table
from seqkit.contract.parts import Metrics, Outputs, Result
from seqkit.contract.spec import Part
from seqkit.data.labelled import Labelled
from seqkit.errors import SeqkitError
from seqkit.targets.pooled import PooledTarget, answered


class NumberTarget(PooledTarget):
    ranked_by, loss, size = ("mae", "min"), "squared", 1
    member_metrics = ("mae", "rmse", "r2")
    mean, std = 0.0, 0.0
    floor: float | None = None  # 0 for numbers that are never negative
    margins = (0.0, 0.0)  # from a value to the ends of its interval

    def strata(self, data: Labelled) -> list[int]:
        values = _values(data)
        deciles: list[int] = (
            values.argsort().argsort() * min(10, len(values) // 20 + 1) // len(values)
        ).tolist()
        return deciles

    def fit(self, train: Labelled) -> None:
        values = _values(train)
        if not self.std:
            self.mean, self.std, self.floor = float(values.mean()), float(values.std()) or 1.0, 0.0
        self.floor = self.floor if values.min() >= 0 else None

    def encode(self, data: Labelled) -> Array:
        return ((_values(data) - self.mean) / self.std).astype(np.float32)

    def head(self, steps: int) -> Part:
        return self.config.head(1, steps, self.loss)

    def calibrate(self, outputs: Outputs, valid: Labelled) -> None:
        def loss(scores: Array, wanted: Array) -> float:
            return float(len(wanted) / 2 * np.log(np.mean((scores[:, 0] - wanted) ** 2) + 1e-9))

        self.fit_ensemble(outputs, np.flatnonzero(answered(outputs)), self.encode(valid), loss)
        errors = _values(valid) - self._unscaled(self.ensemble.blend(outputs.scores))
        tail = (1 - self.config.data.interval) / 2
        low, high = error_quantiles(errors, np.array([tail, 1 - tail]), self.std).tolist()
        self.margins = min(low, 0), max(high, 0)

    def score(self, blended: Array, answered: Array, data: Labelled) -> Metrics:
        truth = _values(data)
        errors = truth - np.where(answered, self._unscaled(blended), self.mean)
        return {
            "mae": float(np.abs(errors).mean()),
            "rmse": float(np.sqrt(np.mean(errors**2))),
            "r2": float(1 - np.mean(errors**2) / truth.var()) if truth.var() else 0.0,
            "coverage": float(((errors >= self.margins[0]) & (errors <= self.margins[1])).mean()),
            "examples": len(data),
        }

    def baselines(self, data: Labelled) -> dict[str, Metrics]:
        metrics = self.score(np.zeros((len(data), 1)), np.ones(len(data), bool), data)
        return {"mean": {name: metrics[name] for name in self.member_metrics}}

    def results(self, outputs: Outputs) -> list[Result]:
        values = self._unscaled(self.ensemble.blend(outputs.scores))
        bounds = np.clip(values[:, None] + (0, *self.margins), self.floor, np.inf).tolist()
        results: list[Result] = [
            dict(zip(("value", "lower", "upper"), row, strict=True)) for row in bounds
        ]
        for position, problem in outputs.problems.items():
            results[position] = dict.fromkeys(results[position]) | {"error": problem}
        return results

    def describe(self, result: Result) -> str:
        if "error" in result:
            return f"no answer: {result['error']}"
        return "{value:.5g} [{lower:.5g}, {upper:.5g}]".format(**result)

    def figures(self, outputs: Outputs, data: Labelled, metrics: Metrics) -> list[Figure]:
        truth, values = _values(data), self._unscaled(self.ensemble.blend(outputs.scores))
        ends = [truth.min(), truth.max()]
        lines = [
            Line("examples", truth[:2000], values[:2000], style="."),
            Line("ideal", ends, ends, style="k:"),
        ]
        worst = np.argsort(-np.abs(truth - values))[:20].tolist()
        rows = [[outputs.show(data, i), truth[i], values[i]] for i in worst]
        return [
            Plot("Predicted against true", "truth", "predicted", lines),
            Table("Largest errors", ["input", "truth", "predicted"], rows),
        ]

    def inspect(self, train: Labelled) -> dict[str, Any]:
        least, median, most = np.quantile(_values(train), [0, 0.5, 1]).tolist()
        return {"training values": {"least": least, "median": median, "most": most}}

    def state(self) -> dict[str, Any]:
        return super().state() | {
            name: getattr(self, name) for name in ("mean", "std", "floor", "margins")
        }

    def restore(self, state: Mapping[str, Any]) -> None:
        super().restore(state)
        self.mean, self.std, self.floor = state["mean"], state["std"], state["floor"]
        self.margins = tuple(state["margins"])

    def _unscaled(self, blended: Array) -> Array:
        values: Array = np.clip(
            blended[:, 0].astype(float) * self.std + self.mean, self.floor, np.inf
        )
        return values


def _values(data: Labelled) -> Array:
    try:
        values = np.array(data.labels, float)
    except ValueError as error:
        raise SeqkitError(f"data.target is number, but a label is none: {error}") from None
    if values.ndim != 1 or not (np.abs(values) < 1e30).all():
        raise SeqkitError("data.target is number, so each example needs one finite number")
    return values
