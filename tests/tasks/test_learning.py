"""Online learning, and the publishing of versions."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from support import ROOT, wait_for, wave_table, write_table

import seqkit
from seqkit import SeqkitError
from seqkit.contract.abilities import Observed
from seqkit.store import observations
from seqkit.store.finding import versions
from seqkit.store.observations import ObservationLog
from seqkit.store.writer import RunWriter
from seqkit.testing import assert_same
from seqkit.workflows import publishing
from seqkit.workflows.learner import improve

RUNS = Path("runs/waves")
SAME = np.transpose([wave_table(1200, seed=2)[name] for name in ("level", "flow")])
CHANGED = np.transpose([100 + 10 * np.sin(np.arange(1200) * 0.9), np.cos(np.arange(1200) * 0.9)])


@pytest.fixture
def live(forecaster):
    return seqkit.load(shutil.copytree(forecaster.folder, RUNS / "001"))


def logged(rows):
    return [Observed(None, np.arange(1, len(rows) + 1), rows)]


@pytest.mark.parametrize("model", ["forecaster", "stateful_forecaster"])
def test_a_copy_is_published_only_when_it_is_better(model, request):
    live = seqkit.load(shutil.copytree(request.getfixturevalue(model).folder, RUNS / "001"))
    new = seqkit.load(improve(live, logged(CHANGED)))
    assert (new.version, new.run.manifest["parent"]) == ("002", "001")
    assert new.evaluate(CHANGED)["scaled_mse"] < live.evaluate(CHANGED)["scaled_mse"] / 2


def test_nothing_is_published_while_the_data_stays_the_same(live):
    assert improve(live, logged(SAME)) is None
    assert [path.name for path in RUNS.iterdir()] == ["001"]


def test_a_copy_is_dropped_if_its_parent_is_no_longer_live_or_a_run_is_training(live):
    with RunWriter(RUNS):
        assert improve(live, logged(CHANGED)) is None
    shutil.copytree(live.folder, RUNS / "002")
    assert improve(live, logged(CHANGED)) is None


def test_rollbacks_go_further_back_each_time(live):
    for number in ("002", "003"):
        shutil.copytree(live.folder, RUNS / number)
    assert [each.name for each in seqkit.rollback(RUNS)] == ["002", "004"]
    assert [each.name for each in seqkit.rollback(RUNS)] == ["001", "005"]
    with pytest.raises(SeqkitError, match="no earlier version"):
        seqkit.rollback(RUNS)


def test_the_learners_versions_and_log_are_bounded(live, monkeypatch):
    monkeypatch.setattr(publishing, "KEPT_LEARNT_VERSIONS", 2)
    monkeypatch.setattr(observations, "KEPT_ROWS", 50)
    for _ in range(4):
        publishing.publish(live.run, RUNS, {"parent": "001"}, versions(RUNS)[-1])
    publishing.drop_old_learnt(RUNS)
    assert [each.name for each in versions(RUNS)] == ["001", "004", "005"]
    log = ObservationLog(RUNS)
    log.append("a", None, ["level", "flow"], SAME[:80])
    assert log.read(["level", "flow"])[0][2].tolist() == SAME[30:80].tolist()


def test_serving_outlives_the_learner_and_streams_move_to_the_new_version(live):
    with seqkit.Service(RUNS, learn=True) as service:
        with pytest.raises(SeqkitError, match="another process is learning"):
            seqkit.Service(RUNS, learn=True)
        service.learner.kill()
        stream = service.open_stream()
        assert service.observe(stream, CHANGED[:-1])[0] == "001"
        wait_for(lambda: service.model.version == "002")
        version, results = service.observe(stream, CHANGED[-1:])
    assert version == "002"
    assert_same(results, service.model.predict(CHANGED), "the stream was not warmed up again")


def test_what_was_acknowledged_survives_a_kill(live):
    program = f"""
import os, seqkit
service = seqkit.Service({str(RUNS)!r}, learn=True)
stream = service.open_stream()
for i in range(40):
    service.observe(stream, [[i, 0]])
os.kill(os.getpid(), 9)
"""
    assert subprocess.run([sys.executable, "-c", program]).returncode == -9
    assert ObservationLog(RUNS).read(["level", "flow"])[0][2][:, 0].tolist() == list(range(40))


def test_the_replay_example(live):
    recording = write_table(
        "sea.csv", [("level", "flow"), *SAME[:100], *CHANGED[:100], *SAME[:100]]
    )
    command = [
        sys.executable,
        ROOT / "examples/changing_sea.py",
        RUNS,
        recording,
        "--change=100",
        "--rate=999",
    ]
    errors = json.loads(subprocess.check_output(command))
    assert errors["before"]["learning"] == errors["before"]["frozen"] < errors["after"]["frozen"]
    assert Path("changing-sea.png").stat().st_size > 10_000


@pytest.mark.parametrize("fault", ["wild", "stuck", "missing"])
@pytest.mark.parametrize("rows", [slice(700, 900), slice(1000, 1200)], ids=["earlier", "latest"])
def test_a_failing_sensor_publishes_nothing(live, fault, rows):
    readings = SAME.copy()
    if fault == "wild":
        readings[rows][::50, 0] = 9999
    else:
        readings[rows, 0] = readings[rows.start, 0] if fault == "stuck" else np.nan
    assert improve(live, logged(readings)) is None


def test_a_real_change_is_learnt_in_spite_of_a_wild_reading(live):
    readings = CHANGED.copy()
    readings[600, 0] = 9999
    new = seqkit.load(improve(live, logged(readings)))
    assert new.evaluate(CHANGED)["scaled_mse"] < live.evaluate(CHANGED)["scaled_mse"] / 2
