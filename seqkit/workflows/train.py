"""Training a prepared job into a run folder."""

import time
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import psutil
import safetensors.torch
import torch

from seqkit.errors import SeqkitError, log
from seqkit.models.network import Network
from seqkit.recipes import dump_config
from seqkit.store import run as files
from seqkit.store.atomic import write_file
from seqkit.store.draft import Draft
from seqkit.task.spec import NetworkSpec
from seqkit.training import ranks
from seqkit.training.checkpoint import History
from seqkit.training.progress import Observer, Progress, TensorBoard
from seqkit.training.trainer import Trainer
from seqkit.workflows.finish import finish, set_fixed_weights
from seqkit.workflows.prepare import Job

_BYTES_PER_PARAMETER = 40  # weights, gradients, two moments, the best copy, checkpoint and export
_BYTES_PER_UNIT_STEP = 64  # what the backward pass keeps and makes, for each hidden unit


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
    began, config = time.monotonic(), job.config
    with Draft(parent, out, resume or ranks.restarts() > 0) as draft, ExitStack() as stack:
        draft.hold_to(job.plan())
        write_file(draft.folder / files.CONFIG, dump_config(config, draft.folder))
        sizes = ", ".join(f"{len(part):,} {name}" for name, part in job.parts.items())
        log.info(f"Training {config.task} into {draft.folder} ({job.task.unit}: {sizes})")
        ours: list[Observer] = []
        if config.train.tensorboard:
            ours.append(TensorBoard(draft.folder / "tensorboard"))
        if progress:
            ours.append(Progress(config.train.epochs))
        for observer in ours:
            stack.callback(observer.close)
        network, history = _fit(job, draft.checkpoint, [*ours, *observers])
        stack.close()
        finish(job, network, history, draft, min(began, time.monotonic() - history.seconds))
    return ranks.from_first(draft.folder)


def follow(job: Job) -> Path:
    """Train as a rank other than 0, and wait to hear where the run is."""
    _fit(job, Path("held by rank 0"), [])
    return ranks.from_first(Path())


def _fit(job: Job, checkpoint: Path, observers: Sequence[Observer]) -> tuple[Network, History]:
    spec = job.task.network()
    _check_memory(job, spec)
    torch.manual_seed(job.config.train.seed)
    network = Network.build(spec, job.config.model)
    if job.parent:
        if job.parent.task.network().stateful != spec.stateful:
            raise SeqkitError("train.sampling: it must stay that of the train.init_from model")
        weights = safetensors.torch.load(job.parent.run.read(files.WEIGHTS))
        fixed = job.task.fixed_weights()
        network.inherit({name: own for name, own in weights.items() if name not in fixed})
    set_fixed_weights(network, job.task)
    trainer = Trainer(network, job.config.train, checkpoint, observers)
    history = trainer.fit(job.datasets["train"], job.datasets["valid"], spec.starts_trained)
    return network.cpu(), history


def _check_memory(job: Job, spec: NetworkSpec) -> None:
    """Refuse a model that cannot fit, before it is allocated."""
    model, train = job.config.model, job.config.train
    width = model.hidden * (1 + model.bidirectional)
    input, head = spec.input.options, spec.head.options
    rows = input.get("tokens", 0) + 4 * width
    parameters = 4 * width * (model.hidden * model.layers + width * (model.layers - 1))
    parameters += rows * (input.get("embedding") or 0) + width * head.get("classes", 0)
    batch = job.datasets["train"].epoch(train, np.random.default_rng(0))[0].inputs
    steps = batch.shape[0] * batch.shape[1] / train.micro_batches / ranks.count()
    needed = parameters * _BYTES_PER_PARAMETER + steps * width * model.layers * _BYTES_PER_UNIT_STEP
    if needed > (memory := psutil.virtual_memory().total):
        raise SeqkitError(
            f"this model needs about {needed / 2**30:,.0f} GB to train, over the limit of this "
            f"machine's {memory / 2**30:.0f} GB. "
            "Lower model.hidden, model.layers or train.batch_size"
        )
