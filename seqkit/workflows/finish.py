"""After training: calibrate, export, evaluate, report, and seal the folder."""

import time
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
import torch

from seqkit.arrays import Array
from seqkit.data.batch import Batch
from seqkit.errors import log
from seqkit.inference.onnx_engine import OnnxEngine
from seqkit.inference.torch_engine import TorchEngine
from seqkit.models.export import export_onnx
from seqkit.models.network import Network
from seqkit.registry import TASKS
from seqkit.store import run as files
from seqkit.store.atomic import write_file
from seqkit.store.draft import Draft
from seqkit.task.base import Metrics, Task
from seqkit.task.engine import Engine
from seqkit.training.checkpoint import History
from seqkit.workflows.prepare import Job


def finish(job: Job, network: Network, history: History, draft: Draft, began: float) -> None:
    task, folder = job.task, draft.folder
    engine: Engine = TorchEngine(network)
    task.calibrate(engine, job.parts["valid"])
    set_fixed_weights(network, task)
    write_file(folder / files.WEIGHTS, safetensors.torch.save(network.weights()))
    files.write_task_state(folder, task.state())
    files.write_json(folder / files.HISTORY, asdict(history))

    try:
        graph, engine = _checked_export(network, job)
    except Exception as error:  # whatever went wrong, it must not cost the trained model
        cause = str(error).strip().partition("\n")[0][:200]
        log.warning(f"there is no {files.GRAPH}, so this model will run on torch: {cause}")
        (folder / files.GRAPH).unlink(missing_ok=True)
    else:
        write_file(folder / files.GRAPH, graph)

    metrics: Metrics = {"parameters": network.count_parameters(), "seconds": 0.0}
    for part in ("valid", "test"):
        metrics[part] = task.evaluate(engine, job.parts[part]) if part in job.parts else {}
    held_out = job.parts[job.held_out]
    metrics["baselines"] = task.baselines(held_out)
    metrics["seconds"] = round(time.monotonic() - began, 2)
    files.write_json(folder / files.METRICS, metrics)
    if job.config.report:
        try:
            _report(job, engine, metrics, history, draft.folder)
        except OSError:
            raise
        except Exception as error:  # nor must a figure cost it
            log.warning(f"there is no {files.REPORT}: {type(error).__name__}: {error}")

    facts = {"task": job.config.task, "plugin": TASKS.how_to_get(job.config.task)}
    draft.finish(facts | {"valid_data": job.digests["valid"], "try": task.suggest(held_out)})


def _report(job: Job, engine: Engine, metrics: Metrics, history: History, folder: Path) -> None:
    from seqkit.report.pages import training_curves, write_report
    from seqkit.report.summary import metrics_table

    own = job.task.figures(engine, job.parts[job.held_out], metrics[job.held_out])
    figures = [metrics_table(metrics), *training_curves(asdict(history)), *own]
    facts = [
        f"{metrics['parameters']:,} parameters",
        f"{metrics['seconds']:.0f} s",
        f"weights of epoch {history.best_epoch} of {history.epoch}",
        f"figures on the {job.held_out} part ({len(job.parts[job.held_out]):,} {job.task.unit})",
    ]
    config = (folder / files.CONFIG).read_text("utf-8")
    write_report(
        folder, f"{job.config.task}: {'/'.join(folder.parts[-2:])}", facts, figures, config
    )


def set_fixed_weights(network: Network, task: Task[Any]) -> None:
    own = network.state_dict()
    for name, array in task.fixed_weights().items():
        own[name].copy_(torch.tensor(array))


def _checked_export(network: Network, job: Job) -> tuple[bytes, Engine]:
    """The ONNX graph, once it has matched torch on shapes that the export did not see."""
    stateful = job.task.network().stateful
    example = next(iter(job.datasets["valid"].evaluation()))
    graph = export_onnx(network, example, stateful)
    exported, reference = OnnxEngine(graph), TorchEngine(network)
    for inputs, lengths in _other_shapes(example, stateful):
        state = reference(inputs, lengths)[1] if stateful else None
        got, got_state = exported(inputs, lengths, state)
        wanted, wanted_state = reference(inputs, lengths, state)
        for ours, theirs in zip((got, *got_state), (wanted, *wanted_state), strict=False):
            tolerance = 1e-3 * max(1.0, float(np.abs(theirs).max()))
            if ours.shape != theirs.shape or not np.allclose(ours, theirs, 0, tolerance):
                raise ValueError(f"the export differs from torch on input of shape {inputs.shape}")
    return graph, exported


def _other_shapes(example: Batch, stateful: bool) -> Iterator[tuple[Array, Array | None]]:
    for rows, steps in ((1, 1), (3, min(example.inputs.shape[1] + 3, 24)), (5, 7)):
        inputs = example.inputs.take(range(rows), axis=0, mode="wrap")
        if stateful or example.lengths is not None:
            inputs = inputs.take(range(steps), axis=1, mode="wrap")
        ragged = np.maximum(steps - np.arange(rows)[::-1] * 2, 1)
        yield inputs, None if example.lengths is None else ragged
