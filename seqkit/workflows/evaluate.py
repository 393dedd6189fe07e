"""`seqkit evaluate`: a saved model's metrics, report and single results on labelled data."""

import itertools
import os
from pathlib import Path
from typing import Any

from seqkit.contract.parts import Metrics
from seqkit.data.files import Source, as_source, describe
from seqkit.errors import SeqkitError, log
from seqkit.inference.model import Model
from seqkit.recipes import anchor_paths
from seqkit.store import run as files
from seqkit.store.atomic import write_file
from seqkit.workflows.folders import empty_folder
from seqkit.workflows.prepare import read_parts
from seqkit.workflows.results import Block, write_results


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
    source, note = as_source(data), dict[str, str]()
    folder = empty_folder(Path(out)) if out else None
    if source is None:
        model, source, examples = _held_out(model)
    else:
        examples, note = model.read(source)

    task, engine = model.task, model.engine
    metrics: Metrics = {
        "data": task.evaluate(engine, examples) | note,
        "baselines": task.baselines(examples),
    }
    if output:
        details = iter(task.details(engine, examples))
        blocks = iter(lambda: Block([*itertools.islice(details, 10_000)]), Block([]))
        write_results(Path(output), blocks, [source] if isinstance(source, Path) else [])
    if folder:
        from seqkit.report.pages import write_report
        from seqkit.report.summary import metrics_table

        figures = [metrics_table(metrics), *task.figures(engine, examples, metrics["data"])]
        facts = [f"model {model.folder}", f"{len(examples):,} {task.unit}", *note.values()]
        title = f"{model.config.task} on {Path(describe(source)).name}"
        write_report(folder, title, facts, figures, model.run.read(files.CONFIG).decode())
        write_file(folder / files.METRICS, files.json_bytes(metrics))
    return metrics


def _held_out(model: Model) -> tuple[Model, Path | None, Any]:
    """The run's held-out part, and a model that has not learnt it."""
    if model.folder.is_file() or not (model.config.data.path or model.config.reads_other_paths):
        raise SeqkitError(
            "this model does not know where its data is; give the data to evaluate on"
        )
    task = model.restored_task(anchor_paths(model.saved.settings, model.config, model.folder))
    parts = read_parts(task, {})[0]
    part = "test" if "test" in parts else "valid"
    if model.metrics.get("measured", {}).get(part) == "before refit":
        log.info("These are the results of the model as it was before it learnt the held-out rows")
        model = Model(model.run.measured())
    return model, task.config.data.test_path or task.config.data.path, parts[part]
