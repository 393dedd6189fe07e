"""Trained variants ranked, in a table and a report."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from seqkit.errors import SeqkitError
from seqkit.inference.model import Model
from seqkit.report.summary import cell_text, headline
from seqkit.store.run import HISTORY, write_json
from seqkit.task.figures import Bars, Confusion, Figure, Plot, Table


@dataclass
class Variant:
    name: str
    models: list[Model] = field(default_factory=list)  # one for each seed
    errors: list[str] = field(default_factory=list)

    def summary(self) -> dict[str, Any]:
        """Each metric as its mean and standard deviation over the seeds."""
        row: dict[str, Any] = {"name": self.name, "runs": [str(m.folder) for m in self.models]}
        if self.models:
            row["parameters"] = self.models[0].metrics["parameters"]
            row["seconds"] = _spread([m.run.json(HISTORY)["seconds"] for m in self.models])
            for part in ("valid", "test"):
                own = [headline(model.metrics[part]) for model in self.models]
                row[part] = {name: _spread([each[name] for each in own]) for name in own[0]}
        return row | ({"errors": self.errors} if self.errors else {})


@dataclass(frozen=True)
class Comparison:
    rows: list[dict[str, Any]]  # the best on validation first
    table: Table
    folder: Path


def _spread(values: list[float]) -> dict[str, float]:
    return {
        "mean": statistics.fmean(values),
        "std": statistics.stdev(values) if values[1:] else 0.0,
    }


def conclude(variants: list[Variant], inputs: Sequence[str], folder: Path) -> Comparison:
    from seqkit.report.pages import write_report

    trained = [variant for variant in variants if variant.models]
    if not trained:
        raise SeqkitError(f"every run failed. The first: {variants[0].errors[0]}")
    metric, best = trained[0].models[0].task.ranked_by
    trained.sort(key=lambda own: own.summary()["valid"][metric]["mean"], reverse=best == "max")
    rows = [own.summary() for own in trained + [v for v in variants if not v.models]]
    table = _table(rows, metric)
    title = f"{trained[0].models[0].config.task}: {len(variants)} variants"
    write_report(
        folder, title, [f"ranked by validation {metric}"], [table, *_figures(trained, inputs)]
    )
    write_json(folder / "comparison.json", rows)
    return Comparison(rows, table, folder)


def _table(rows: list[dict[str, Any]], metric: str) -> Table:
    part = "test" if rows[0]["test"] else "valid"
    others = [name for name in rows[0][part] if name != metric][:2]
    columns = list(
        dict.fromkeys([("valid", metric), *((part, name) for name in [metric, *others])])
    )

    def cell(figure: dict[str, float] | None) -> str | float | None:
        if figure and figure["std"]:
            return f"{cell_text(figure['mean'])} ± {cell_text(figure['std'])}"
        return figure["mean"] if figure else None

    body = [
        [
            row["name"],
            *(cell(row[p].get(name)) for p, name in columns),
            row["parameters"],
            f"{row['seconds']['mean']:.1f}",
        ]
        if row["runs"]
        else [row["name"], f"failed: {row['errors'][0]}", *[None] * (len(columns) + 1)]
        for row in rows
    ]
    return Table("Comparison", ["", *(" ".join(c) for c in columns), "parameters", "seconds"], body)


def _figures(variants: list[Variant], inputs: Sequence[str]) -> list[Figure]:
    """Curves and predictions are those of each variant's first seed."""
    from seqkit.report.pages import curve

    models = {variant.name: variant.models[0] for variant in variants}
    histories = {name: model.run.json(HISTORY) for name, model in models.items()}
    figures: list[Figure] = []
    for key in ("loss", "accuracy"):
        for part, points, style in (("Training", "steps", "-"), ("Validation", "epochs", "o-")):
            lines = [curve(name, own[points], key, style) for name, own in histories.items()]
            figures += [Plot(f"{part} {key}", "step", key, lines)] if len(lines[0].x) else []
    times = {variant.name: variant.summary()["seconds"]["mean"] for variant in variants}
    figures.append(Bars("Training time", "seconds", times))

    answers = Table("Predictions", ["variant", "result"])
    for text in inputs:
        for name, model in models.items():
            answers.rows.extend([name, model.task.describe(r)] for r in model.predict([text])[:3])
    figures.append(answers)
    for name, model in models.items():
        if matrix := (model.metrics["test"] or model.metrics["valid"]).get("confusion"):
            figures.append(
                Confusion(f"Confusion: {name}", matrix["labels"], np.array(matrix["counts"]))
            )
    return figures
