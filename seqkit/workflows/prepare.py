"""From a recipe's config to a frozen one, a fitted task, and its data in parts. No torch."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from seqkit.config import Config, DataConfig, Settings, flatten, merge
from seqkit.contract.abilities import Transferring, WithLayout
from seqkit.contract.task import Task
from seqkit.data.batch import Dataset
from seqkit.data.download import fetch
from seqkit.data.files import Source, as_source
from seqkit.data.labelled import Labelled
from seqkit.data.splits import PARTS, Split
from seqkit.errors import SeqkitError
from seqkit.inference.model import Model, load
from seqkit.registry import TASKS

# A resumed run may differ in these, and is held to its data by content instead of by path.
_FREE_ON_RESUME = {"report", "train.threads", "train.device", "train.max_seconds"}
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
    spare: list[str]  # the parts that were held out only to choose and measure
    origins: dict[str, str]  # by dotted key, where a value came from that the recipe did not give

    @property
    def config(self) -> Config:
        return self.task.config

    @property
    def held_out(self) -> str:
        """The part that baselines and reports are about."""
        return "test" if "test" in self.parts else "valid"

    @cached_property
    def datasets(self) -> dict[str, Dataset]:
        return {name: self.task.encode(self.parts[name]) for name in ("train", "valid")}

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
        plan: dict[str, Any] = {f"the {name} data": digest for name, digest in self.digests.items()}
        learnt = json.dumps(self.task.state(), default=lambda array: array.shape)
        plan["the data's vocab, labels or scale"] = hashlib.sha256(learnt.encode()).hexdigest()
        plan["the train.init_from model"] = self.parent and self.parent.run.manifest["files"]
        settings = self.config.model_dump(mode="json")
        free = {*_FREE_ON_RESUME, *self.config.path_keys(settings)}
        return plan | {
            key: value
            for key, value in flatten(settings).items()
            if key not in free and ".layout." not in key
        }


def given_parts(
    data: Source = None, valid: Source = None, test: Source = None
) -> dict[str, Source]:
    """Python data by part. An iterator becomes a list, since data may be read twice."""
    parts = {"train": data, "valid": valid, "test": test}
    return {
        name: list(each) if isinstance(each, Iterator) else as_source(each)
        for name, each in parts.items()
        if each is not None
    }


def prepare(config: Config, given: Mapping[str, Source] | None = None) -> Job:
    """Read and split, settle every setting, and only then fit. `given` stands in for the paths."""
    asked, origins, task_class = config, {}, TASKS.get(config.task)
    parent = load(config.train.init_from) if config.train.init_from else None
    same_task = parent is not None and parent.config.task == config.task
    if parent:
        inherited = _inherited(task_class(config), parent)
        config, origins = (
            config.with_defaults(inherited),
            dict.fromkeys(flatten(inherited), "train.init_from"),
        )

    def read(config: Config) -> tuple[Task[Any], dict[str, Any], list[str], Settings]:
        task = task_class(config)
        if parent and same_task:
            task.restore(parent.saved.state)
        parts, spare = read_parts(task, given or {})
        return task, parts, spare, reconcile_defaults(task.defaults(parts["train"]), asked)

    task, parts, spare, defaults = read(config)
    before, after = (
        each.data.model_dump(exclude=each.data.UNUSED_IN_READING)
        for each in (config, config.with_defaults(defaults))
    )
    origins = dict.fromkeys(flatten(defaults), "data") | origins
    if changed := {key: value for key, value in after.items() if value != before[key]}:
        # A default such as the unit decides much else, so the data is read again.
        config = config.with_defaults({"data": changed})
        task, parts, spare, defaults = read(config)
        origins = dict.fromkeys(flatten(defaults), "data") | origins

    layout = parts["train"].layout if isinstance(parts["train"], WithLayout) else {}
    task.settle(config.with_defaults(merge(defaults, {"data": {"layout": layout}})))
    if parent and same_task:
        task.restore(parent.saved.state)
    elif parent and isinstance(task, Transferring):
        task.start_from(parent.task)
    task.fit(parts["train"], parts["valid"])
    return Job(task, parts, parent, spare * task.config.train.refit, origins)


def reconcile_defaults(defaults: Settings, config: Config) -> Settings:
    """The task's defaults, less those that go against what the user did set."""
    usual = defaults.get("train", {}).get(
        "optimizer", type(config.train).model_fields["optimizer"].default
    )
    if "optimizer" in config.train.model_fields_set and config.train.optimizer != usual:
        # The rate that was tuned for another optimizer could wreck this one.
        defaults = merge(defaults, {"train": _USUAL_FOR[config.train.optimizer]})
    if "dropout" in config.model.model_fields_set and not config.model.dropout:
        kinds = [key for key in type(config.model).model_fields if key.endswith("dropout")]
        defaults = merge(defaults, {"model": dict.fromkeys(kinds, 0.0)})
    return defaults


def read_parts(task: Task[Any], given: Mapping[str, Source]) -> tuple[dict[str, Any], list[str]]:
    """The parts, and the names of those that the user did not ask to be kept apart."""
    options = task.config.data
    sources = _sources(options) | dict(given)
    if "train" not in sources and not task.config.reads_other_paths:
        raise SeqkitError("data.path: missing; give the file or folder to train on")
    whole = task.read(sources.pop("train", None))
    apart = {"test": whole.test} if isinstance(whole, Labelled) and whole.test else {}
    apart |= {part: task.read(source) for part, source in sources.items()}
    parts = (
        dict(zip(PARTS, task.split(whole, Split.from_config(options, apart)), strict=True)) | apart
    )
    for part in ("train", "valid"):
        if not len(parts[part]):
            raise SeqkitError(
                f"too little data: {len(whole):,} {task.unit} leave the {part} part empty. "
                "Give more, or change data.split"
            )
    parts = {name: part for name, part in parts.items() if len(part)}
    kept_apart = {"train", *apart, *["test"] * task.config.asks_for_test}
    return parts, [name for name in parts if name not in kept_apart]


def _sources(config: DataConfig) -> dict[str, Source]:
    paths = zip(PARTS, (config.path, config.valid_path, config.test_path), strict=True)
    folder = fetch(config.download) if config.download else None
    return {part: folder / path if folder else path for part, path in paths if path}


def _inherited(task: Task[Any], parent: Model) -> Settings:
    """What a run takes from the saved model: its shape, and how it reads its input."""
    config = task.config
    if parent.config.task == config.task:
        data = parent.config.data.model_dump(exclude=set(DataConfig.model_fields))
        inherited = {"model": parent.config.model.model_dump(), "data": data}
        kept = {"sampling", "optimizer", "weight_decay", "adam_boost", "adam_decay"}
        train = parent.config.train.model_dump(include=kept) | {"lr": parent.config.train.lr / 3}
    elif isinstance(task, Transferring) and (found := task.settings_from(parent.task)):
        inherited, train = found, found.pop("train", {})
    else:
        raise SeqkitError(
            f"train.init_from: that is a {parent.config.task} model, not {config.task}"
        )
    saved, asked = flatten(inherited), flatten(config.model_dump(exclude_unset=True))
    for key in saved.keys() & asked.keys():
        if saved[key] != asked[key] and "dropout" not in key:
            raise SeqkitError(
                f"{key}: the train.init_from model has {saved[key]}, not {asked[key]}"
            )
    return inherited | {"train": train}
