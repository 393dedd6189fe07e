"""The process that fine-tunes a served model, and publishes the copies that are better."""

import time
from collections.abc import Sequence
from pathlib import Path

from seqkit.config import merge
from seqkit.contract.abilities import LearningOnline, Observed, Streaming
from seqkit.errors import SeqkitError, log
from seqkit.inference.model import Model
from seqkit.recipes import load_config
from seqkit.store.observations import ObservationLog
from seqkit.store.run import METRICS
from seqkit.workflows.prepare import prepare
from seqkit.workflows.publishing import drop_old_learnt, latest_valid, publish
from seqkit.workflows.train import train_in_memory

_MODEST = {"threads": 1, "processes": 1, "device": "cpu", "tensorboard": False}


def improve(live: Model, streams: Sequence[Observed]) -> Path | None:
    """One attempt. Returns the new version, if it made one."""
    task, parent = live.able(LearningOnline), live.folder.parent
    attempt = task.plan_attempt(streams, live.run.manifest.get("learnt_up_to", 0))
    if not attempt:
        return None
    settings = {
        "task": live.config.task,
        "report": False,
        "train": _MODEST | {"init_from": live.folder},
    }
    parts = {"train": attempt.train, "valid": attempt.valid, "test": attempt.test}
    copy = train_in_memory(prepare(load_config(merge(attempt.settings, settings)), parts))
    if not task.is_better(
        copy.json(METRICS)["test"], live.task.evaluate(live.engine, attempt.test)
    ):
        return None
    published = publish(
        copy,
        parent,
        {"parent": live.folder.name, "learnt_up_to": attempt.learnt_up_to},
        live.folder,
    )
    drop_old_learnt(parent)
    return published


def keep_learning(parent: Path) -> None:
    observations, tried, span = ObservationLog(parent), 0, 1
    while True:
        time.sleep(0.2)
        newest = observations.newest()
        if newest < tried + span or not (valid := latest_valid(parent)):
            continue
        live = Model(valid)
        tried, span = newest, live.able(LearningOnline).rows_between_attempts()
        try:
            columns = live.able(Streaming).stream(live.engine, None).columns
            improve(live, [Observed(*each) for each in observations.read(columns)])
        except SeqkitError as error:
            log.error(f"the learner gave up on one attempt: {error}")
