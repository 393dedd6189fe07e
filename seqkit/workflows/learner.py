"""The process that fine-tunes a served forecaster, and publishes the copies that are better.

The log is cut by age, newest last:   older | recent | validation | judging
A copy trains on the recent rows and a stretch of the older. Neither it nor the live model has
seen the judging rows.
"""

import shutil
import time
from pathlib import Path
from typing import Any

import numpy as np

from seqkit.config import Config, DataConfig
from seqkit.errors import SeqkitError, log
from seqkit.inference.model import Model
from seqkit.store.observations import ObservationLog, Observed
from seqkit.task.forecast import ForecastTask
from seqkit.task.forecast.series import Recording, Series
from seqkit.workflows.publishing import drop_old_learnt, newest_sound, publish
from seqkit.workflows.run import run

_RECENT_SPANS = 10
_OLDER_SHARE = 0.1
_MARGIN = 0.8  # the copy's error must be under this share of the live one's, which luck rarely does


def span_of(task: ForecastTask) -> int:
    """Rows in the validation and in the judging part, and between two attempts."""
    return max(100, 5 * task.config.data.horizon)


def improve(live: Model, streams: list[Observed]) -> Path | None:
    """One attempt. Returns the new version, if it made one."""
    task, parent = live.task, live.folder.parent
    assert isinstance(task, ForecastTask)
    span = span_of(task) * len(_active(streams, task))
    end = max((int(own.numbers[-1]) for own in streams), default=0) + 1
    judging, valid = end - span, end - 2 * span
    recent = valid - max(_RECENT_SPANS * span, 8 * task.config.data.lookback)
    older = int((valid - recent) * _OLDER_SHARE)
    oldest = min((int(own.numbers[0]) for own in streams), default=0)
    if valid - oldest < 2 * span + task.config.data.lookback or judging < live.run.manifest.get(
        "learnt_up_to", 0
    ):
        return None
    start = int(np.random.default_rng(end).integers(oldest, max(oldest + 1, recent - older)))
    train = _recording(task, streams, [(start, min(start + older, recent)), (recent, valid)])
    checks, judge = (_recording(task, streams, [own]) for own in ((valid, judging), (judging, end)))

    scratch = parent / ".learning"
    shutil.rmtree(scratch, ignore_errors=True)
    settings = _fine_tuning(live.config, live.folder)
    copy = run(settings, data=train, valid=checks, test=judge, out=scratch, progress=False)
    before, after = live.evaluate(judge)["scaled_mse"], copy.metrics["test"]["scaled_mse"]
    facts = {"parent": live.folder.name, "learnt_up_to": judging}
    published = publish(copy.run, parent, facts, live.folder) if after < _MARGIN * before else None
    shutil.rmtree(scratch)
    drop_old_learnt(parent)
    return published


def _active(streams: list[Observed], task: ForecastTask) -> list[Observed]:
    """The streams that take turns at the end of the log."""
    end = max((own.numbers[-1] for own in streams), default=0)
    return [own for own in streams if own.numbers[-1] > end - span_of(task)]


def _recording(
    task: ForecastTask, streams: list[Observed], ranges: list[tuple[int, int]]
) -> Recording:
    """The rows in these ranges of the log, each stretch after the history that leads up to it."""
    series = []
    for own in streams:
        for bounds in ranges:
            first, end = np.searchsorted(own.numbers, bounds).tolist()
            if end > first:
                start = max(0, first - 2 * task.config.data.lookback)
                values = own.values[start:end]
                steps, fresh = np.arange(len(values)), np.ones(values.shape, bool)
                series.append(Series(own.series, steps, values, fresh, first=first - start))
    if not series:
        raise SeqkitError("too few observations")
    return Recording(series, task.columns)


def _fine_tuning(config: Config, folder: Path) -> dict[str, Any]:
    train = config.train.model_dump() | {"init_from": folder, "epochs": 3, "tensorboard": False}
    train |= {
        "threads": 1,
        "processes": 1,
        "device": "cpu",
        "batch_size": min(config.train.batch_size, 64),
    }
    if config.train.sampling == "sequential":
        train |= {"epochs": 30, "batch_size": 2, "bptt": min(config.train.bptt, 32)}
    data = config.data.model_dump(exclude=set(DataConfig.model_fields))
    return {"task": config.task, "data": data, "train": train, "report": False}


def keep_learning(parent: Path) -> None:
    observations, tried = ObservationLog(parent), 0
    span = 1
    while True:
        time.sleep(0.2)
        newest = observations.newest()
        if newest < tried + span or not (sound := newest_sound(parent)):
            continue
        live = Model(sound)
        assert isinstance(live.task, ForecastTask)
        tried, span = newest, span_of(live.task)
        try:
            improve(live, observations.read(live.task.columns.values))
        except SeqkitError as error:
            log.error(f"the learner gave up on one attempt: {error}")
