"""`seqkit evaluate`: a saved model's metrics, report and single results on labelled data."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from seqkit.data.files import Source, describe
from seqkit.errors import SeqkitError
from seqkit.inference.model import Model, as_source
from seqkit.recipes import load_config
from seqkit.store import run as files
from seqkit.task.base import Metrics
from seqkit.workflows.folders import empty_folder
from seqkit.workflows.prepare import read_parts
from seqkit.workflows.results import Line, write_results


def evaluate(
    model: Model,
    data: Source = None,
    *,
    output: str | os.PathLike[str] | None = None,
    out: str | os.PathLike[str] | None = None,
) -> Metrics:
    """Metrics under "data", beside "baselines". Without `data`, on the run's own held-out part.

    `output` is a file for every single result, and `out` a folder for a report.
    """
    if data is None and not (output or out):
        saved = model.metrics
        return {"data": saved["test"] or saved["valid"], "baselines": saved["baselines"]}
    task, source = model.task, as_source(data)
    folder = empty_folder(Path(out)) if out else None
    if source is None:
        source, examples = _held_out(model)
    else:
        examples = model.read(source)

    metrics = {"data": task.evaluate(model.engine, examples), "baselines": task.baselines(examples)}
    if output:
        lines: Iterator[Line] = (({}, result) for result in task.details(model.engine, examples))
        write_results(Path(output), lines, [source] if isinstance(source, Path) else [])
    if folder:
        from seqkit.report.pages import write_report
        from seqkit.report.summary import metrics_table

        figures = [metrics_table(metrics), *task.figures(model.engine, examples, metrics["data"])]
        facts = [f"model {model.folder}", f"{len(examples):,} {task.unit}"]
        title = f"{model.config.task} on {Path(describe(source)).name}"
        write_report(folder, title, facts, figures, model.run.read(files.CONFIG).decode())
        files.write_json(folder / files.METRICS, metrics)
    return metrics


def _held_out(model: Model) -> tuple[Path, Any]:
    config = load_config(model.folder / files.CONFIG)
    if not config.data.path:
        raise SeqkitError("this model was trained on Python data; give the data to evaluate on")
    task = type(model.task)(config)
    task.restore(model.run.task_state())
    parts = read_parts(task, {})
    return config.data.test_path or config.data.path, parts.get("test", parts["valid"])
