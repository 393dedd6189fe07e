"""Fitting a prepared job into a run folder, or into memory."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from typing import Any

from seqkit.data.cache import source_digest
from seqkit.errors import log
from seqkit.recipes import dump_config
from seqkit.registry import TASKS
from seqkit.store import run as files
from seqkit.store.run import Run
from seqkit.store.writer import RunWriter
from seqkit.training import ranks
from seqkit.training.progress import Observer, TensorBoard
from seqkit.workflows.fit import Fitted, fit
from seqkit.workflows.prepare import Job


def train(
    job: Job,
    parent: Path,
    out: Path | None,
    resume: bool,
    progress: bool,
    observers: Sequence[Observer],
) -> Path:
    """Every rank trains. Rank 0 alone holds the folder, and writes to it."""
    if ranks.rank():
        return follow(job)
    config = job.config
    with RunWriter(parent, out, resume or ranks.restarts() > 0) as writer, ExitStack() as stack:
        writer.check_resume(job.plan())
        recipe = {files.CONFIG: dump_config(config, writer.folder).encode()}
        writer.write(recipe)
        sizes = ", ".join(f"{len(part):,} {name}" for name, part in job.parts.items())
        log.info(f"Training {config.task} into {writer.folder} ({job.task.unit}: {sizes})")
        if config.train.tensorboard:
            observers = [board := TensorBoard(writer.folder / "tensorboard"), *observers]
            stack.callback(board.close)
        fitted = fit(job, writer.checkpoint, observers, progress)
        stack.close()
        if config.report:
            _report(job, fitted, writer.folder)
        writer.finish(files.sealed(recipe | fitted.files, _facts(job)))
    return ranks.from_first(writer.folder)


def train_in_memory(job: Job) -> Run:
    """A run that writes nothing and shows nothing."""
    recipe = {files.CONFIG: dump_config(job.config, Path()).encode()}
    return Run(Path("memory"), files.sealed(recipe | fit(job, lambda _: None).files, _facts(job)))


def follow(job: Job) -> Path:
    """Train as a rank other than 0, and wait to hear where the run is."""
    fit(job, lambda _: Path("held by rank 0"))
    return ranks.from_first(Path())


def _facts(job: Job) -> dict[str, Any]:
    name, data = job.config.task, job.config.data
    facts = {"task": name, "plugin": TASKS.how_to_get(name), "valid_data": job.digests["valid"]}
    return facts | (
        {"trained_on": source_digest(data.path)} if data.path and data.path.exists() else {}
    )


def _report(job: Job, fitted: Fitted, folder: Path) -> None:
    from seqkit.report.pages import training_curves, write_report
    from seqkit.report.summary import about_measuring, metrics_table

    metrics, history = fitted.metrics, fitted.history
    facts = [
        f"{metrics['parameters']:,} parameters",
        f"{metrics['seconds']:.0f} s",
        f"best at epoch {history.best_epoch} of {history.epoch}",
        f"figures on the {job.held_out} part ({len(job.parts[job.held_out]):,} {job.task.unit})",
        *about_measuring(metrics),
    ]
    figures = [metrics_table(metrics), *training_curves(asdict(history)), *fitted.figures]
    title = f"{job.config.task}: {'/'.join(folder.parts[-2:])}"
    try:
        write_report(folder, title, facts, figures, (folder / files.CONFIG).read_text("utf-8"))
    except OSError:
        raise
    except Exception as error:  # a figure must not cost the trained model
        log.warning(f"there is no {files.REPORT}: {type(error).__name__}: {error}")
