"""`seqkit compare`: variants of one recipe on the same split, or finished runs, side by side."""

import itertools
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from seqkit.config import Config, flatten
from seqkit.errors import SeqkitError, log
from seqkit.inference.model import load
from seqkit.recipes import Overrides, Recipe, load_config, recipe_name
from seqkit.store.finding import RUNS, claim_version
from seqkit.workflows.comparison import Comparison, Variant, conclude
from seqkit.workflows.folders import empty_folder
from seqkit.workflows.run import run


def compare(
    recipe: Recipe,
    vary: Mapping[str, Sequence[Any]],
    overrides: Overrides = (),
    *,
    seeds: int = 1,
    inputs: Sequence[str] = (),
    out: str | os.PathLike[str] | None = None,
    progress: bool = True,
) -> Comparison:
    """Train every combination of the values in `vary`. The report shows results for `inputs`."""
    base = load_config(recipe, overrides)
    if not vary or not all(vary.values()) or seeds < 1:
        raise SeqkitError("give values to compare, like --vary model.cell=rnn,gru,lstm")
    settings = [dict(zip(vary, own, strict=True)) for own in itertools.product(*vary.values())]
    configs = [load_config(base, own) for own in settings]  # a typo shows before any training
    folder = (
        empty_folder(Path(out))
        if out
        else claim_version(RUNS / recipe_name(recipe, base) / "compare")
    )

    variants = []
    for number, (own, config) in enumerate(zip(settings, configs, strict=True), 1):
        variant = Variant(_name(own))
        slug = re.sub(r"[^\w.=]+", "-", variant.name)[:60]
        for seed in range(config.train.seed, config.train.seed + seeds):
            changes, place = {"train.seed": seed, "report": False}, f"{number}-{slug}-seed{seed}"
            try:
                variant.models.append(run(config, changes, out=folder / place, progress=progress))
            except Exception as error:  # one failure must not lose the other runs
                log.warning(f"{variant.name} failed: {error}")
                variant.errors.append(str(error))
        variants.append(variant)
    return conclude(variants, inputs, folder)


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
    differing = [k for k in settings[0] if len({str(own.get(k)) for own in settings}) > 1]
    shown = [key for key in differing if key not in Config.PATHS][:3]
    variants = [
        Variant(
            f"{'/'.join(model.folder.parts[-2:])} {_name({k: own.get(k) for k in shown})}".strip(),
            [model],
        )
        for model, own in zip(models, settings, strict=True)
    ]
    return conclude(
        variants, inputs, empty_folder(Path(out)) if out else claim_version(RUNS / "_" / "compare")
    )


def _name(settings: Mapping[str, Any]) -> str:
    return " ".join(f"{key.rpartition('.')[2]}={value}" for key, value in settings.items())
