"""`seqkit check` and `seqkit init`: a look at the data, and a recipe for it. No torch."""

import os
import re
from pathlib import Path
from typing import Any

import numpy as np

from seqkit.config import flatten, known_keys
from seqkit.data.files import Source
from seqkit.jsontext import as_json
from seqkit.recipes import Overrides, Recipe, dump_config, load_config
from seqkit.registry import TASKS
from seqkit.store.atomic import write_file
from seqkit.workflows.folders import new_file
from seqkit.workflows.prepare import given_parts, prepare

_ORIGINS = {
    "data": "chosen for this data",
    "train.init_from": "from train.init_from",
    None: "default",
}
_ALWAYS_SHOWN = (
    "model.cell",
    "model.hidden",
    "model.layers",
    "model.dropout",
    "train.epochs",
    "train.lr",
    "train.max_seconds",
)


def check(
    recipe: Recipe,
    overrides: Overrides = (),
    *,
    data: Source = None,
    valid: Source = None,
    test: Source = None,
) -> dict[str, Any]:
    """Facts about a recipe's data. It raises whatever `run` would raise about that data."""
    job = prepare(
        load_config(recipe, overrides, has_data=data is not None), given_parts(data, valid, test)
    )
    batches = len(job.datasets["train"].epoch(job.config.train, np.random.default_rng(0)))
    return {
        "task": job.config.task,
        "layout": job.config.data.layout,
        job.task.unit: {name: len(part) for name, part in job.parts.items()},
        **job.task.inspect(job.parts),
        "training": {"epochs": job.config.train.epochs, "batches in each": batches},
    }


def init(
    task: str,
    data: str | os.PathLike[str],
    out: str | os.PathLike[str] | None = None,
    overrides: Overrides = (),
) -> Path:
    """Write a recipe with the data's layout, and the defaults that it would get as comments."""
    settings = TASKS.get(task).recipe_for(task, Path(data))
    config = load_config(settings, overrides)
    path = new_file(Path(out or f"{Path(data).resolve().name.partition('.')[0] or task}.yaml"))
    job, keys = prepare(config), known_keys(type(config))
    found = {key: value for key, value in job.config.data.layout.items() if f"data.{key}" in keys}
    written = config.with_defaults({"data": found}) if found else config
    text = dump_config(written, path.parent, everything=False)
    sections = {
        section.partition(":")[0]: section for section in re.split(r"(?m)^(?=\w)", text) if section
    }
    given, final = (
        flatten(written.model_dump(exclude_unset=True)),
        flatten(job.config.model_dump(mode="json")),
    )
    for key in found.keys() - config.data.model_fields_set:
        sections["data"] = re.sub(
            rf"(?m)^  {key}:.*", lambda line: f"{line[0]:<32}# found in the file", sections["data"]
        )
    for key in final:
        section, _, name = key.partition(".")
        chosen = (
            key in job.origins
            or key in _ALWAYS_SHOWN
            or (section == "data" and key in config.WORTH_SHOWING)
        )
        if chosen and key not in given and "." not in name:
            setting = f"{name}: {as_json(final[key])}".replace('"', "")
            sections[section] = (
                sections.get(section, f"{section}:\n")
                + f"  # {setting:<28}# {_ORIGINS[job.origins.get(key)]}\n"
            )
    intro = f"# Train with: seqkit run {path.name}\n"
    intro += "# To change a setting that is a comment, take away the # before it.\n"
    write_file(path, intro + "".join(sections.values()))
    return path


def schema(task: str) -> dict[str, Any]:
    """The JSON Schema of a task's recipes, for editors."""
    return TASKS.get(task).config_class().model_json_schema()
