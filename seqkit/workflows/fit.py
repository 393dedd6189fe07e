"""Fitting a prepared job, in memory: train, measure, learn the held-out rows too, and export."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
import psutil
import safetensors.torch
import torch

from seqkit.config import TrainConfig
from seqkit.contract.abilities import Transferring
from seqkit.contract.engine import Engine
from seqkit.contract.figures import Figure
from seqkit.contract.parts import Metrics
from seqkit.data.batch import INPUTS, Dataset
from seqkit.errors import SeqkitError, log
from seqkit.inference.torch_engine import TorchEngine
from seqkit.models.network import MEMBERS, Network
from seqkit.store import run as files
from seqkit.training import hardware, ranks
from seqkit.training.checkpoint import History
from seqkit.training.progress import Observer, Progress
from seqkit.training.trainer import Trainer
from seqkit.workflows.graph import checked_export
from seqkit.workflows.prepare import Job

BEFORE_REFIT, SAVED = "before refit", "saved model"

_BYTES_PER_PARAMETER = 40  # weights, gradients, two moments, the best copy, checkpoint and export
_BYTES_PER_UNIT_STEP = 64  # what the backward pass keeps and makes, for each hidden unit


@dataclass
class Fitted:
    files: dict[str, bytes] = field(default_factory=dict)  # all but the config and the manifest
    metrics: Metrics = field(default_factory=dict)
    history: History = field(default_factory=History)
    # the task's own, if there is to be a report
    figures: list[Figure] = field(default_factory=list)


def fit(
    job: Job,
    checkpoint: Callable[[str], Path | None],
    observers: Sequence[Observer] = (),
    progress: bool = False,
) -> Fitted:
    """Every rank trains. Only rank 0 measures, and what the others return is empty."""
    config = job.config.train
    try:
        gpus = torch.cuda.device_count() if torch.cuda.is_initialized() else 0
        with torch.random.fork_rng(range(gpus)), hardware.Threads(config):
            return _Fitting(job, checkpoint, progress).run(observers)
    except torch.OutOfMemoryError:
        raise SeqkitError(
            "the GPU is out of memory. Lower train.batch_size or model.hidden, "
            "raise train.micro_batches, or set train.device to cpu"
        ) from None


class _Fitting:
    def __init__(self, job: Job, checkpoint: Callable[[str], Path | None], progress: bool) -> None:
        self.job, self.task, self.checkpoint, self.progress = job, job.task, checkpoint, progress
        self.fitted, self.leads = Fitted(), ranks.rank() == 0

    def run(self, observers: Sequence[Observer]) -> Fitted:
        job, fitted, began = self.job, self.fitted, time.monotonic()
        _check_memory(job)
        network = self._build()
        fitted.history = self._train(
            network, job.config.train, "", job.datasets["train"], job.datasets["valid"], observers
        )
        began = min(began, time.monotonic() - fitted.history.seconds)
        fitted.metrics = {
            "parameters": 0,
            "seconds": 0.0,
            "valid": {},
            "test": {},
            "baselines": {},
            "measured": {},
        }
        engine: Engine = TorchEngine(network)
        if self.leads:
            network.fit_members(job.datasets["train"])
            self.task.calibrate(engine, job.parts["valid"])
            network.blend_weights = self.task.network().blend_weights
        earlier = {}
        if job.spare and fitted.history.epochs_were_whole:
            self._measure(engine, job.spare, BEFORE_REFIT)
            earlier = self._model_files(network) if self.leads else {}
            network = self._refit(network, engine)
        if not self.leads:
            return fitted

        fitted.files = self._model_files(network)
        fitted.files |= {
            files.MEASURED + name: content
            for name, content in earlier.items()
            if content != fitted.files.get(name)
        }
        engine = self._export(network)
        self._measure(
            engine,
            [
                name
                for name in job.parts
                if name != "train" and name not in fitted.metrics["measured"]
            ],
            SAVED,
        )
        fitted.metrics |= {
            "parameters": network.count_parameters(),
            "seconds": round(time.monotonic() - began, 2),
        }
        fitted.files |= {
            files.METRICS: files.json_bytes(fitted.metrics),
            files.HISTORY: files.json_bytes(asdict(fitted.history)),
        }
        return fitted

    def _build(self) -> Network:
        job = self.job
        torch.manual_seed(job.config.train.seed)
        network = Network.build(self.task.network(), job.config.model)
        if job.parent:
            weights = job.parent.saved.weights()
            if job.parent.config.task != job.config.task and isinstance(self.task, Transferring):
                weights = self.task.weights_from(
                    job.parent.task,
                    weights,
                    {name: each.numpy() for name, each in network.weights().items()},
                )
            network.inherit({name: torch.tensor(weight) for name, weight in weights.items()})
        return network

    def _train(
        self,
        network: Network,
        config: TrainConfig,
        stage: str,
        train: Dataset,
        valid: Dataset | None,
        observers: Sequence[Observer] = (),
    ) -> History:
        if not self.job.config.model.recurrent:
            return History(stopped="epochs")
        config = config.model_copy(update={"kernels": "torch"}) if self._is_tiny else config
        bar = [Progress(config.epochs, stage)] if self.progress else []
        try:
            trainer = Trainer(network, config, self.checkpoint(stage), [*bar, *observers])
            return trainer.fit(train, valid, self.task.network().starts_trained)
        finally:
            network.cpu()
            for observer in bar:
                observer.close()

    @cached_property
    def _is_tiny(self) -> bool:
        """Whether loading the CPU kernels would take longer than they save."""
        config, model = self.job.config.train, self.job.config.model
        batches = self.job.datasets["train"].epoch(config, np.random.default_rng(0))
        steps, first = len(batches) * config.epochs, batches[0].named_inputs[INPUTS]
        return steps <= 100 and math.prod(first.shape[:2]) * model.hidden <= 200_000

    def _refit(self, measured: Network, engine: Engine) -> Network:
        job, config = self.job, self.job.config.train
        plan = self.task.refit(engine, job.parts["train"], [job.parts[name] for name in job.spare])
        network = self._build()
        network.inherit(
            {
                name: weight
                for name, weight in measured.weights().items()
                if not name.startswith(MEMBERS)
            }
        )
        changes = {
            "epochs": plan.epochs or max(1, config.epochs // 3),
            "lr": config.lr * plan.rate,
            "warmup": 0.1,
            "decay": "linear",
        }
        changes |= {
            "seed": config.seed + 1,
            "max_seconds": config.max_seconds and config.max_seconds / 4,
        }
        self._train(network, config.model_copy(update=changes), "refit", plan.dataset, None)
        if self.leads and plan.everything:
            network.fit_members(plan.everything)
        return network.eval()

    def _measure(self, engine: Engine, parts: Sequence[str], which: str) -> None:
        job, metrics = self.job, self.fitted.metrics
        for name in parts if self.leads else ():
            metrics[name], metrics["measured"][name] = (
                self.task.evaluate(engine, job.parts[name]),
                which,
            )
            if name != job.held_out:
                continue
            metrics["baselines"] = self.task.baselines(job.parts[name])
            try:
                self.fitted.figures = (
                    self.task.figures(engine, job.parts[name], metrics[name])
                    if job.config.report
                    else []
                )
            except Exception as error:  # a figure must not cost the trained model
                log.warning(f"the report lacks the task's figures: {type(error).__name__}: {error}")

    def _model_files(self, network: Network) -> files.Files:
        return {files.WEIGHTS: safetensors.torch.save(network.weights())} | files.state_files(
            self.task.state()
        )

    def _export(self, network: Network) -> Engine:
        try:
            self.fitted.files[files.GRAPH], engine = checked_export(
                network, self.task.network(), self.job.datasets["valid"]
            )
        except Exception as error:  # nor must this, whatever went wrong
            cause = str(error).strip().partition("\n")[0][:200]
            log.warning(f"there is no {files.GRAPH}, so this model will run on torch: {cause}")
            return TorchEngine(network)
        return engine


def _check_memory(job: Job) -> None:
    """Refuse a backbone that cannot fit, before it is allocated."""
    model, train = job.config.model, job.config.train
    width = model.hidden * (1 + model.bidirectional)
    parameters = 4 * width * (model.hidden * model.layers + width * (model.layers - 1))
    example = next(iter(job.datasets["valid"].evaluation())).named_inputs[INPUTS]
    rows = min(train.batch_size, len(job.parts["train"])) / train.micro_batches / ranks.count()
    steps = rows * (train.bptt if job.task.network().stateful else example.shape[1])
    needed = parameters * _BYTES_PER_PARAMETER + steps * width * model.layers * _BYTES_PER_UNIT_STEP
    if needed > (memory := psutil.virtual_memory().total):
        raise SeqkitError(
            f"this model needs about {needed / 2**30:,.0f} GB to train, over the limit of this "
            f"machine's {memory / 2**30:.0f} GB. "
            "Lower model.hidden, model.layers or train.batch_size"
        )
