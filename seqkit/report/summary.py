"""A run's metrics beside its baselines, for the terminal and for reports alike."""

from typing import Any

from seqkit.task.base import Metrics
from seqkit.task.figures import Table


def headline(metrics: Metrics) -> dict[str, float]:
    """The metrics that are one real number each."""
    return {name: value for name, value in metrics.items() if isinstance(value, float)}


def metrics_table(metrics: Metrics) -> Table:
    rows = {
        f"model, {part}": metrics[part] for part in ("valid", "test", "data") if metrics.get(part)
    }
    last_part = next(reversed(rows)).removeprefix("model")
    rows |= {name + last_part: own for name, own in metrics["baselines"].items()}
    names = list(headline(next(iter(rows.values()))))
    return Table(
        "Metrics", ["", *names], [[row, *map(own.get, names)] for row, own in rows.items()]
    )


def cell_text(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.4f}" if 0.001 <= abs(value) < 1000 or not value else f"{value:.4g}"
    return "" if value is None else f"{value:,}" if type(value) is int else str(value)
