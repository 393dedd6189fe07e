"""Trained variants ranked, in a table and a report."""

import itertools
import os
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from seqkit.contract.figures import Bars, Confusion, Figure, Link, Plot, Table
from seqkit.errors import SeqkitError
from seqkit.inference.model import Model
from seqkit.report.summary import cell_text, headline, with_direction
from seqkit.store.atomic import write_file
from seqkit.store.run import HISTORY, METRICS, REPORT, json_bytes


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
            row["seconds"] = _mean_and_std([m.run.json(HISTORY)["seconds"] for m in self.models])
            for part in ("valid", "test"):
                one = [headline(model.metrics[part]) for model in self.models]
                row[part] = {name: _mean_and_std([each[name] for each in one]) for name in one[0]}
        return row | ({"errors": self.errors} if self.errors else {})


@dataclass(frozen=True)
class Comparison:
    rows: list[dict[str, Any]]  # the best on validation first
    table: Table
    folder: Path
    answers: Table  # of each variant, to the inputs that were given
    title: str
    ranked_by: str

    def _repr_html_(self) -> str:
        from seqkit.report.pages import fragment

        return fragment(self.title, [self.ranked_by, str(self.folder)], [self.table, self.answers])


def _mean_and_std(values: list[float]) -> dict[str, float]:
    return {
        "mean": statistics.fmean(values),
        "std": statistics.stdev(values) if values[1:] else 0.0,
    }


def conclude(name: str, variants: list[Variant], inputs: Sequence[str], folder: Path) -> Comparison:
    from seqkit.report.pages import write_report

    trained = [variant for variant in variants if variant.models]
    if not trained:
        raise SeqkitError(f"every run failed. The first: {variants[0].errors[0]}")
    metric, best = trained[0].models[0].task.ranked_by
    trained.sort(key=lambda one: one.summary()["valid"][metric]["mean"], reverse=best == "max")
    rows = [one.summary() for one in trained + [v for v in variants if not v.models]]
    table, answers = (
        _table(rows, metric, trained[0].models[0].metrics["baselines"]),
        Table("Predictions", ["variant", "result"]),
    )
    for text, variant in itertools.product(inputs, trained):
        model = variant.models[0]
        answers.rows.extend(
            [variant.name, model.task.describe(result)] for result in model.predict([text])[:3]
        )
    runs = Table(
        "Runs",
        ["variant", "run"],
        [[one.name, _link(model.folder, folder)] for one in trained for model in one.models],
    )
    title, ranked_by = (
        f"{name}: {len(variants)} variants",
        f"ranked by validation {metric}, {'highest' if best == 'max' else 'lowest'} first",
    )
    write_report(folder, title, [ranked_by], [table, answers, runs, *_figures(trained)])
    write_file(folder / "comparison.json", json_bytes(rows))
    return Comparison(rows, table, folder, answers, title, ranked_by)


def _link(run: Path, folder: Path) -> Link:
    target = run / REPORT if (run / REPORT).exists() else run / METRICS if run.is_dir() else run
    return Link(
        run.name if run.parent == folder else str(run),
        Path(os.path.relpath(target, folder)).as_posix(),
    )


def _table(rows: list[dict[str, Any]], metric: str, baselines: dict[str, Any]) -> Table:
    part = "test" if rows[0]["test"] else "valid"
    others = [name for name in rows[0][part] if name != metric][:2]
    columns = list(
        dict.fromkeys([("valid", metric), *((part, name) for name in [metric, *others])])
    )

    def cell(figure: dict[str, float] | None) -> str | float | None:
        if figure and figure["std"]:
            return f"{cell_text(figure['mean'])} ± {cell_text(figure['std'])}"
        return figure["mean"] if figure else None

    body: list[list[Any]] = [
        [
            row["name"],
            *(cell(row[p].get(name)) for p, name in columns),
            row["parameters"],
            round(row["seconds"]["mean"]),
        ]
        if row["runs"]
        else [row["name"], f"failed: {row['errors'][0]}", *[None] * (len(columns) + 1)]
        for row in rows
    ]
    body += [
        [
            f"baseline: {name}",
            *(found.get(key) if p == part else None for p, key in columns),
            None,
            None,
        ]
        for name, found in baselines.items()
    ]
    header = ["", *(f"{p} {with_direction(name)}" for p, name in columns), "parameters", "seconds"]
    return Table("Comparison", header, body, quiet_from=len(rows))


def _figures(variants: list[Variant]) -> list[Figure]:
    """Curves are those of each variant's first seed."""
    from seqkit.report.pages import curve

    models = {variant.name: variant.models[0] for variant in variants}
    histories = {name: model.run.json(HISTORY) for name, model in models.items()}
    figures: list[Figure] = []
    for key in ("loss", "accuracy"):
        for part, points, style in (("Training", "steps", "-"), ("Validation", "epochs", "o-")):
            lines = [curve(name, one[points], key, style) for name, one in histories.items()]
            figures += [Plot(f"{part} {key}", "step", key, lines)] if len(lines[0].x) else []
    times = {variant.name: variant.summary()["seconds"]["mean"] for variant in variants}
    figures.append(Bars("Training time", "seconds", times))

    for name, model in models.items():
        if matrix := (model.metrics["test"] or model.metrics["valid"]).get("confusion"):
            figures.append(
                Confusion(f"Confusion: {name}", matrix["labels"], np.array(matrix["counts"]))
            )
    return figures
