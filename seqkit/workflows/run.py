"""`seqkit run`: from a recipe to a finished run folder."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from seqkit.data.files import Source
from seqkit.errors import SeqkitError, log
from seqkit.inference.model import Model, load
from seqkit.recipes import Overrides, Recipe, load_config, recipe_name
from seqkit.store.finding import RUNS, is_finished
from seqkit.store.run import CONFIG
from seqkit.store.writer import begun_by_other_release, resumable
from seqkit.training.progress import Observer
from seqkit.workflows.prepare import Job, given_parts, prepare


def run(
    recipe: Recipe,
    overrides: Overrides = (),
    *,
    data: Source = None,
    valid: Source = None,
    test: Source = None,
    out: str | os.PathLike[str] | None = None,
    resume: bool = False,
    progress: bool = True,
    observers: Sequence[Observer] = (),
) -> Model:
    """Train a model, and open it.

    `recipe` is a YAML file, the name of a bundled recipe or of a task, a dict or a config. `data`,
    `valid` and `test` take lists, arrays or data frames in place of its paths. The run goes to
    the next version under `runs/`, or to the folder `out`.
    """
    given = given_parts(data, valid, test)
    return load(run_into_folder(recipe, overrides, given, out, resume, progress, observers)[0])


def run_into_folder(
    recipe: Recipe,
    overrides: Overrides,
    given: Mapping[str, Source],
    out: str | os.PathLike[str] | None,
    resume: bool,
    progress: bool = True,
    observers: Sequence[Observer] = (),
) -> tuple[Path, Job | None]:
    """`run` without opening the result, which a rank on another host may not be able to see."""
    config = load_config(recipe, overrides, has_data="train" in given)
    parent, folder = RUNS / recipe_name(recipe, config), Path(out) if out else None
    earlier = resumable(parent, folder) if resume else None
    if earlier and is_finished(earlier):
        log.info(f"{earlier} is finished already")
        return earlier, None
    SeqkitError.unless_installed("torch", "training")
    if earlier and begun_by_other_release(earlier):  # whose defaults may not be today's
        config = config.with_defaults(load_config(earlier / CONFIG).model_dump())
    job = prepare(config, given)  # first, so that a mistake shows before torch has loaded

    from seqkit.workflows.processes import together
    from seqkit.workflows.train import train

    with together(config, given):
        return train(job, parent, folder, resume, progress, observers), job
