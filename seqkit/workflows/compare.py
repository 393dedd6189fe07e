"""`seqkit compare`: variants of one recipe on the same split, or finished runs, side by side."""

import itertools
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from seqkit.config import flatten
from seqkit.data.files import Source
from seqkit.errors import SeqkitError, log
from seqkit.inference.model import load
from seqkit.recipes import Overrides, Recipe, load_config, recipe_name
from seqkit.store.finding import RUNS, claim_version
from seqkit.workflows.comparison import Comparison, Variant, conclude
from seqkit.workflows.folders import empty_folder
from seqkit.workflows.prepare import given_parts
from seqkit.workflows.run import run_into_folder


def compare(
    recipe: Recipe,
    vary: Mapping[str, Sequence[Any]],
    overrides: Overrides = (),
    *,
    data: Source = None,
    valid: Source = None,
    test: Source = None,
    seeds: int = 1,
    inputs: Sequence[str] = (),
    out: str | os.PathLike[str] | None = None,
    progress: bool = True,
) -> Comparison:
    """Train every combination of the values in `vary`. The report shows results for `inputs`."""
    base, given = (
        load_config(recipe, overrides, has_data=data is not None),
        given_parts(data, valid, test),
    )
    if not vary or not all(vary.values()) or seeds < 1:
        raise SeqkitError("give values to compare, like --vary model.cell=rnn,gru,lstm")
    settings = [dict(zip(vary, each, strict=True)) for each in itertools.product(*vary.values())]
    configs = [load_config(base, each) for each in settings]  # a typo shows before any training
    folder = (
        empty_folder(Path(out))
        if out
        else claim_version(RUNS / recipe_name(recipe, base) / "compare")
    )

    variants = []
    for number, (each, config) in enumerate(zip(settings, configs, strict=True), 1):
        variant = Variant(_name(each))
        slug = re.sub(r"[^\w.=]+", "-", variant.name)[:60]
        for seed in range(config.train.seed, config.train.seed + seeds):
            changes, place = {"train.seed": seed}, f"{number}-{slug}-seed{seed}"
            try:
                variant.models.append(
                    load(
                        run_into_folder(config, changes, given, folder / place, False, progress)[0]
                    )
                )
            except Exception as error:  # one failure must not lose the other runs
                log.warning(f"{variant.name} failed: {error}")
                variant.errors.append(str(error))
        variants.append(variant)
    return conclude(recipe_name(recipe, base), variants, inputs, folder)


def compare_runs(
    folders: Iterable[str | os.PathLike[str]],
    *,
    inputs: Sequence[str] = (),
    out: str | os.PathLike[str] | None = None,
) -> Comparison:
    models = [load(folder) for folder in folders]
    if len({model.task.ranked_by for model in models}) > 1:
        raise SeqkitError("these runs are of different kinds, and share no metric to rank them by")
    if len({model.run.manifest["valid_data"] for model in models}) > 1:
        log.warning("these runs differ in their validation data or its encoding; rank with care")
    settings = [flatten(model.config.model_dump(mode="json")) for model in models]
    differing = [k for k in settings[0] if len({str(each.get(k)) for each in settings}) > 1]
    paths = models[0].config.path_keys(models[0].saved.settings)
    shown = [key for key in differing if key not in paths and ".layout." not in key][:3]
    variants = [
        Variant(
            f"{'/'.join(model.folder.parts[-2:])} {_name({k: each.get(k) for k in shown})}".strip(),
            [model],
        )
        for model, each in zip(models, settings, strict=True)
    ]
    return conclude(
        ", ".join(dict.fromkeys(model.folder.parent.name for model in models)),
        variants,
        inputs,
        empty_folder(Path(out)) if out else claim_version(RUNS / "_" / "compare"),
    )


def _name(settings: Mapping[str, Any]) -> str:
    return " ".join(f"{key.rpartition('.')[2]}={value}" for key, value in settings.items())
