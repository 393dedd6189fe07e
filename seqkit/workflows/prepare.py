"""From a config to a fitted task and its data in parts. No torch."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from seqkit.config import Config, DataConfig, Settings, flatten, merge
from seqkit.data.batch import Dataset
from seqkit.data.download import fetch
from seqkit.data.files import Source
from seqkit.data.splits import PARTS, Split
from seqkit.errors import SeqkitError
from seqkit.inference.model import Model, as_source, load
from seqkit.registry import TASKS
from seqkit.task.base import Task

# A resumed run may differ in these, and is held to its data by content instead of by path.
_FREE_ON_RESUME = {*Config.PATHS, "report", "train.threads", "train.device", "train.max_seconds"}
_USUAL_FOR: dict[str, Settings] = {
    "muon": {"lr": 0.01},
    "adamw": {"lr": 0.005},
    "adam": {"lr": 0.005, "weight_decay": 0.0},
    "sgd": {"lr": 0.2, "weight_decay": 0.0, "momentum": 0.9},
}


@dataclass
class Job:
    task: Task[Any]
    parts: dict[str, Any]  # "train", "valid" and, unless it is empty, "test"
    parent: Model | None

    @property
    def config(self) -> Config:
        return self.task.config

    @property
    def held_out(self) -> str:
        """The part that baselines and reports are about."""
        return "test" if "test" in self.parts else "valid"

    @cached_property
    def datasets(self) -> dict[str, Dataset]:
        return {name: self.task.encode(part) for name, part in self.parts.items()}

    @cached_property
    def digests(self) -> dict[str, str]:
        """A checksum of each part, as the network gets it."""
        digests = {name: hashlib.sha256() for name in self.datasets}
        for name, dataset in self.datasets.items():
            for array in dataset.arrays():
                digests[name].update(np.ascontiguousarray(array).data)
        return {name: digest.hexdigest() for name, digest in digests.items()}

    def plan(self) -> dict[str, Any]:
        """All that decides the outcome of training, so that a change can be named."""
        plan: dict[str, Any] = {f"the {name} data": own for name, own in self.digests.items()}
        learnt = json.dumps(self.task.state(), default=lambda array: array.shape)
        plan["the data's vocab, labels or scale"] = hashlib.sha256(learnt.encode()).hexdigest()
        plan["the train.init_from model"] = self.parent and self.parent.run.manifest["files"]
        settings = flatten(self.config.model_dump(mode="json"))
        return plan | {key: value for key, value in settings.items() if key not in _FREE_ON_RESUME}


def prepare(config: Config, given: Mapping[str, Source] | None = None) -> Job:
    """Read, split and fit. `given` holds Python data by part, in place of the config's paths."""
    parent = load(config.train.init_from) if config.train.init_from else None
    if parent:
        config = config.with_defaults(_inherited(config, parent))
    task = TASKS.get(config.task)(config)
    if parent:
        task.restore(parent.run.task_state())

    parts = read_parts(task, given or {})
    task.fit(parts["train"], parts["valid"])
    task.config = task.config.with_defaults(_in_keeping(task.defaults(parts["train"]), config))
    return Job(task, parts, parent)


def _in_keeping(defaults: Settings, config: Config) -> Settings:
    """The task's defaults, less those that go against what the user did set."""
    asked, tuned = config.train.optimizer, defaults.get("train", {}).get("optimizer", "adamw")
    if "optimizer" in config.train.model_fields_set and asked != tuned:
        defaults = merge(defaults, {"train": _USUAL_FOR[asked]})  # the tuned rate could wreck it
    if "dropout" in config.model.model_fields_set and not config.model.dropout:
        kinds = [key for key in defaults.get("model", {}) if key.endswith("dropout")]
        defaults = merge(defaults, {"model": dict.fromkeys(kinds, 0.0)})
    return defaults


def _sources(config: DataConfig) -> dict[str, Source]:
    paths = zip(PARTS, (config.path, config.valid_path, config.test_path), strict=True)
    if not config.download:
        return {part: path for part, path in paths if path}
    folder = fetch(config.download)
    return {part: folder / path for part, path in paths if path}


def read_parts(task: Task[Any], given: Mapping[str, Source]) -> dict[str, Any]:
    sources = _sources(task.config.data) | {part: as_source(own) for part, own in given.items()}
    if "train" not in sources:
        raise SeqkitError("data.path: missing; give the file or folder to train on")
    data = {part: task.read(source) for part, source in sources.items()}
    data = task.own_parts(data["train"]) | {p: d for p, d in data.items() if p != "train"}
    split = Split.from_config(task.config.data, data)
    cut = dict(zip(PARTS, task.split(data["train"], split), strict=True))
    parts = cut | {part: own for part, own in data.items() if part != "train"}
    for part in ("train", "valid"):
        if not len(parts[part]):
            raise SeqkitError(
                f"too little data: {len(data['train']):,} {task.unit} leave the {part} part empty. "
                "Give more, or change data.split"
            )
    return {part: own for part, own in parts.items() if len(own)}


def _inherited(config: Config, parent: Model) -> Settings:
    """What fine-tuning takes from the saved model: its shape, and how it reads its input."""
    if parent.config.task != config.task:
        raise SeqkitError(
            f"train.init_from: that is a {parent.config.task} model, not {config.task}"
        )
    inherited = {
        "model": parent.config.model.model_dump(),
        "data": parent.config.data.model_dump(exclude=set(DataConfig.model_fields)),
    }
    saved, asked = flatten(inherited), flatten(config.model_dump(exclude_unset=True))
    for key in saved.keys() & asked.keys():
        if saved[key] != asked[key] and "dropout" not in key:
            raise SeqkitError(
                f"{key}: the train.init_from model has {saved[key]}, not {asked[key]}"
            )
    kept = {"sampling", "optimizer", "weight_decay", "adam_boost", "adam_decay"}
    train = parent.config.train.model_dump(include=kept)
    train["lr"] = parent.config.train.lr / 3
    return inherited | {"train": train}
