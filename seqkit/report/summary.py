"""A run's metrics beside its members' and its baselines, for the terminal and for reports alike."""

from typing import Any

from seqkit.contract.figures import Table
from seqkit.contract.parts import Metrics

_HIGHER_IS_BETTER = (
    "accuracy",
    "top3",
    "f1",
    "r2",
    "precision",
    "recall",
    "exact_match",
    "real_syllables",
)
_LOWER_IS_BETTER = (
    "loss",
    "perplexity",
    "ece",
    "mse",
    "mae",
    "mase",
    "interval_score",
    "error_rate",
)


def headline(metrics: Metrics) -> dict[str, float]:
    """The metrics that are one real number each."""
    return {name: value for name, value in metrics.items() if isinstance(value, float)}


def with_direction(metric: str) -> str:
    """A metric's name, and an arrow toward the better values."""
    return metric + (
        " ↑"
        if metric.endswith(_HIGHER_IS_BETTER)
        else " ↓"
        if metric.endswith(_LOWER_IS_BETTER)
        else ""
    )


def metrics_table(metrics: Metrics) -> Table:
    rows = {
        f"model, {part}": metrics[part] for part in ("valid", "test", "data") if metrics.get(part)
    }
    models, last = len(rows), next(reversed(rows))
    names = list(headline(next(iter(rows.values()))))
    members = _members(rows[last])
    rows |= {f"  {name} alone, weight {each['weight']:.2f}": each for name, each in members.items()}
    part = last.removeprefix("model")
    rows |= {
        f"baseline: {name}{part}": each
        for name, each in metrics["baselines"].items()
        if name not in members
    }
    body = [[row, *map(values.get, names)] for row, values in rows.items()]
    return Table("Metrics", ["", *map(with_direction, names)], body, quiet_from=models)


def _members(metrics: Metrics) -> dict[str, Metrics]:
    """Those of each head, where there are several heads."""
    heads = {
        name: each for name, each in metrics.items() if isinstance(each, dict) and "members" in each
    }
    return metrics.get("members") or {
        f"{head}: {name}": {f"{head}_{key}": value for key, value in member.items()} | member
        for head, each in heads.items()
        for name, member in each["members"].items()
    }


def about_measuring(metrics: Metrics) -> list[str]:
    """Which model the figures are of, where that is not the saved one."""
    parts = [part for part, which in metrics.get("measured", {}).items() if which == "before refit"]
    return [
        f"the {' and '.join(parts)} figures are from before the saved model learnt those rows too"
    ] * bool(parts)


def cell_text(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.4f}" if 0.001 <= abs(value) < 1000 or not value else f"{value:.4g}"
    return "" if value is None else f"{value:,}" if type(value) is int else str(value)
