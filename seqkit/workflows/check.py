"""`seqkit check` and `seqkit init`: a look at the data, and a recipe for it. No torch."""

import os
import re
from pathlib import Path
from typing import Any

import numpy as np

from seqkit.config import flatten
from seqkit.recipes import Overrides, Recipe, dump_config, load_config
from seqkit.registry import TASKS
from seqkit.store.atomic import write_file
from seqkit.workflows.folders import new_file
from seqkit.workflows.prepare import prepare

_WORTH_CHANGING = {
    "data.split": "train, valid, test: shares, or counts",
    "data.lookback": "rows that a forecast sees",
    "data.horizon": "rows that it forecasts",
    "data.unit": "what a token is",
    "model.cell": "rnn, gru or lstm",
    "model.hidden": "units in each layer",
    "model.layers": "",
    "model.dropout": "raise it if validation gets worse while training gets better",
    "train.epochs": "",
    "train.lr": "the highest learning rate",
    "train.max_seconds": "stop early, and keep the best so far",
}


def check(recipe: Recipe, overrides: Overrides = ()) -> dict[str, Any]:
    """Facts about a recipe's data. It raises whatever `run` would raise about that data."""
    job = prepare(load_config(recipe, overrides))
    batches = len(job.datasets["train"].epoch(job.config.train, np.random.default_rng(0)))
    sizes = {name: len(part) for name, part in job.parts.items()}
    plan = {"epochs": job.config.train.epochs, "batches in each": batches}
    return {
        "task": job.config.task,
        job.task.unit: sizes,
        **job.task.inspect(job.parts),
        "training": plan,
    }


def init(
    task: str,
    data: str | os.PathLike[str],
    out: str | os.PathLike[str] | None = None,
    overrides: Overrides = (),
) -> Path:
    """Write a recipe for the data, with the defaults that it would get as comments."""
    config = load_config({"task": task, "data": {"path": data}}, overrides)
    path = new_file(Path(out or f"{Path(data).resolve().name.partition('.')[0] or task}.yaml"))
    tuned = flatten(prepare(config).config.model_dump(mode="json"))
    chosen = dump_config(config, path.parent, everything=False)
    sections = {text.partition(":")[0]: text for text in re.split(r"(?m)^(?=\w)", chosen) if text}
    given = flatten(config.model_dump(exclude_unset=True))
    for key, remark in _WORTH_CHANGING.items():
        section, name = key.split(".")
        if key in tuned and key not in given:
            setting = f"{name}: {'null' if tuned[key] is None else tuned[key]}"
            line = f"  # {setting:<26}# {remark}".rstrip("# ")
            sections[section] = sections.get(section, f"{section}:\n") + line + "\n"
    intro = (
        f"# Train with: seqkit run {path.name}\n# The comments show the defaults for this data.\n"
    )
    write_file(path, intro + "".join(sections.values()))
    return path


def schema(task: str) -> dict[str, Any]:
    """The JSON Schema of a task's recipes, for editors."""
    return TASKS.get(task).config_class().model_json_schema()
