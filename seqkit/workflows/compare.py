"""`seqkit compare`: variants of one recipe on the same split, or finished runs, side by side."""

import itertools
import os
import re
import statistics
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from seqkit.config import Config, flatten
from seqkit.errors import SeqkitError, log
from seqkit.inference.model import Model, load
from seqkit.recipes import Overrides, Recipe, load_config, recipe_name
from seqkit.report.summary import cell_text, headline
from seqkit.store.finding import RUNS, claim_version
from seqkit.store.run import HISTORY, write_json
from seqkit.task.figures import Bars, Confusion, Figure, Plot, Table
from seqkit.workflows.folders import empty_folder
from seqkit.workflows.run import run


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


def compare(
    recipe: Recipe,
    vary: Mapping[str, Sequence[Any]],
    overrides: Overrides = (),
    *,
    seeds: int = 1,
    inputs: Sequence[str] = (),
    out: str | os.PathLike[str] | None = None,
    progress: bool = True,
) -> Comparison:
    """Train every combination of the values in `vary`. The report shows results for `inputs`."""
    base = load_config(recipe, overrides)
    if not vary or not all(vary.values()) or seeds < 1:
        raise SeqkitError("give values to compare, like --vary model.cell=rnn,gru,lstm")
    settings = [dict(zip(vary, own, strict=True)) for own in itertools.product(*vary.values())]
    configs = [load_config(base, own) for own in settings]  # a typo shows before any training
    folder = (
        empty_folder(Path(out))
        if out
        else claim_version(RUNS / recipe_name(recipe, base) / "compare")
    )

    variants = []
    for number, (own, config) in enumerate(zip(settings, configs, strict=True), 1):
        variant = Variant(_name(own))
        slug = re.sub(r"[^\w.=]+", "-", variant.name)[:60]
        for seed in range(config.train.seed, config.train.seed + seeds):
            changes, place = {"train.seed": seed, "report": False}, f"{number}-{slug}-seed{seed}"
            try:
                variant.models.append(run(config, changes, out=folder / place, progress=progress))
            except Exception as error:  # one failure must not lose the other runs
                log.warning(f"{variant.name} failed: {error}")
                variant.errors.append(str(error))
        variants.append(variant)
    return _conclude(variants, inputs, folder)


def compare_runs(
    folders: Iterable[str | os.PathLike[str]],
    *,
    inputs: Sequence[str] = (),
    out: str | os.PathLike[str] | None = None,
) -> Comparison:
    models = [load(folder) for folder in folders]
    if len({model.task.ranked_by for model in models}) > 1:
        raise SeqkitError("these runs are of different kinds, and share no metric to rank them by")
    if len({model.run.manifest["valid_data"] for model in models}) > 1:
        log.warning("these runs differ in their validation data or its encoding; rank with care")
    settings = [flatten(model.config.model_dump(mode="json")) for model in models]
    differing = [k for k in settings[0] if len({str(own.get(k)) for own in settings}) > 1]
    shown = [key for key in differing if key not in Config.PATHS][:3]
    variants = [
        Variant(
            f"{'/'.join(model.folder.parts[-2:])} {_name({k: own.get(k) for k in shown})}".strip(),
            [model],
        )
        for model, own in zip(models, settings, strict=True)
    ]
    return _conclude(
        variants, inputs, empty_folder(Path(out)) if out else claim_version(RUNS / "_" / "compare")
    )


def _name(settings: Mapping[str, Any]) -> str:
    return " ".join(f"{key.rpartition('.')[2]}={value}" for key, value in settings.items())


def _spread(values: list[float]) -> dict[str, float]:
    return {
        "mean": statistics.fmean(values),
        "std": statistics.stdev(values) if values[1:] else 0.0,
    }


def _conclude(variants: list[Variant], inputs: Sequence[str], folder: Path) -> Comparison:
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
