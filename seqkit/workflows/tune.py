"""`seqkit tune`: a search of the task's settings with Optuna, judged on validation data."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from seqkit.config import Config
from seqkit.data.files import Source
from seqkit.errors import SeqkitError, log
from seqkit.recipes import Overrides, Recipe, dump_config, load_config, recipe_name
from seqkit.store.atomic import write_file
from seqkit.store.finding import RUNS, claim_version
from seqkit.store.writer import resumable
from seqkit.training.progress import Observer, Point
from seqkit.workflows.folders import empty_folder
from seqkit.workflows.prepare import given_parts, prepare
from seqkit.workflows.run import run

if TYPE_CHECKING:
    import optuna

_STUDY = "study.db"


@dataclass(frozen=True)
class Tuned:
    recipe: Path
    settings: dict[str, Any]  # empty if nothing beat the recipe as it was
    metric: str
    best: float
    untuned: float | None
    trials: int
    pruned: int


def tune(
    recipe: Recipe,
    trials: int = 20,
    overrides: Overrides = (),
    *,
    data: Source = None,
    valid: Source = None,
    out: str | os.PathLike[str] | None = None,
    resume: bool = False,
) -> Tuned:
    """Search until there are `trials` in all. The first is the recipe as it stands.

    Keys in `overrides` are held fixed.
    """
    try:
        import optuna
    except ImportError:
        raise SeqkitError.missing_extra("seqkit tune", "tune") from None
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    states = optuna.trial.TrialState

    config = load_config(recipe, overrides, has_data=data is not None)
    given = given_parts(data, valid)
    job = prepare(config, given)
    fixed = {key.partition("=")[0].strip() for key in overrides}
    space = {key: choices for key, choices in job.task.search_space().items() if key not in fixed}
    metric, best = job.task.ranked_by
    parent, chosen = RUNS / recipe_name(recipe, config) / "tune", Path(out) if out else None
    earlier = resumable(parent, chosen) if resume else None
    folder = earlier or (empty_folder(chosen) if chosen else claim_version(parent))
    folder.mkdir(parents=True, exist_ok=True)

    study = optuna.create_study(
        study_name="seqkit",
        storage=f"sqlite:///{folder.resolve() / _STUDY}",
        direction="minimize",
        pruner=optuna.pruners.MedianPruner(n_startup_trials=3, n_warmup_steps=30),
        load_if_exists=True,
    )
    study.sampler = optuna.samplers.TPESampler(seed=len(study.trials), n_startup_trials=6)
    plan = job.plan()
    if changed := [
        key for key, value in study.user_attrs.get("plan", {}).items() if plan.get(key) != value
    ]:
        raise SeqkitError(f"{folder} cannot be resumed: {', '.join(changed)} changed")
    study.set_user_attr("plan", plan)
    sign = -1 if best == "max" else 1

    def ended() -> list[optuna.trial.FrozenTrial]:
        """The trials that count: not those that an interruption cut short."""
        return study.get_trials(states=(states.COMPLETE, states.PRUNED))

    while len(ended()) < trials:
        trial = study.ask()
        settings = (
            {key: _draw(trial, key, choices) for key, choices in space.items()} if ended() else {}
        )
        place = folder / f"trial-{trial.number:03}"
        try:
            watcher = _Pruner(
                trial, load_config(config, settings).with_defaults(job.config.model_dump())
            )
            model = run(
                config,
                settings | {"report": False, "train.refit": False},
                data=given.get("train"),
                valid=given.get("valid"),
                out=place,
                progress=False,
                observers=[watcher],
            )
        except (optuna.TrialPruned, SeqkitError) as error:
            log.info(f"trial {trial.number}: dropped, {error}")
            study.tell(trial, state=states.PRUNED)
            shutil.rmtree(place, ignore_errors=True)
        else:
            log.info(
                f"trial {trial.number}: {metric} {model.metrics['valid'][metric]:.4f} {settings}"
            )
            study.tell(trial, sign * model.metrics["valid"][metric])

    complete = study.get_trials(states=(states.COMPLETE,))
    if not complete:
        raise SeqkitError("no trial finished; see why with `seqkit run`")
    untuned = next((sign * each.values[0] for each in complete if not each.params), None)
    best_recipe = dump_config(load_config(config, study.best_params), folder, everything=False)
    write_file(folder / "best.yaml", best_recipe)
    counts = len(ended()), len(ended()) - len(complete)
    return Tuned(
        folder / "best.yaml", study.best_params, metric, sign * study.best_value, untuned, *counts
    )


def _draw(trial: optuna.Trial, key: str, choices: list[Any] | tuple[float, float]) -> Any:
    if isinstance(choices, list):
        return trial.suggest_categorical(key, choices)
    return trial.suggest_float(key, *choices, log=True)


class _Pruner(Observer):
    """Ends a trial whose validation loss trails the others' at the same share of their way."""

    def __init__(self, trial: optuna.Trial, config: Config) -> None:
        self._trial, self._epochs = trial, config.train.epochs

    def on_epoch(self, point: Point) -> None:
        import optuna

        percent = round(100 * point["epoch"] / self._epochs)
        if percent < 100 and percent != round(100 * (point["epoch"] - 1) / self._epochs):
            self._trial.report(point["loss"], percent)
            if self._trial.should_prune():
                raise optuna.TrialPruned(f"behind the others after epoch {point['epoch']}")
