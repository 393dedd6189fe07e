"""Two real processes against one."""

import subprocess
import sys
from pathlib import Path

import pytest
from support import LABELLED, POEM, wave_table, weights, write, write_recipe, write_table

import seqkit

EXACT = ["model.hidden=16", "model.dropout=0", "report=false", "train.threads=1", "train.epochs=2"]
EXACT += ["train.precision=fp32", "train.device=cpu", "train.optimizer=sgd", "train.lr=0.5"]
NAME_THREADS_AT_EXIT = """
import atexit, pathlib
threads = pathlib.Path("/proc/self/task")
atexit.register(lambda: print("threads:", [path.read_text() for path in threads.glob("*/comm")]))
"""


def assert_like_one_process(recipe, settings, folder):
    alone, together = seqkit.run(recipe, settings, out="alone"), seqkit.load(folder)
    for name, wanted in weights("alone").items():
        assert weights(folder)[name] == pytest.approx(wanted, abs=1e-4)
    ours, theirs = (each.run.json("history.json")["epochs"][-1] for each in (together, alone))
    assert ours | {"seconds": 0} == pytest.approx(theirs | {"seconds": 0}, abs=1e-4)


def test_torchrun_with_carried_state_and_micro_batches():
    recipe = write_recipe(task="lm", path=str(write("poem.txt", "\n".join(POEM))))
    settings = [*EXACT, "train.batch_size=7", "train.bptt=16"]
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    torchrun += ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    options = [f"--set={each}" for each in (*settings, "train.micro_batches=2")]
    at_exit = write("at_exit.py", NAME_THREADS_AT_EXIT)
    printed = subprocess.check_output(
        [*torchrun, "-m", "seqkit", "--plugin", at_exit, "run", recipe, *options], text=True
    )
    assert printed.count("threads:") == 2
    assert "gloo" not in printed
    assert printed.count("parameters") == 1
    assert [path.name for path in Path("runs/job").iterdir()] == ["001"]
    assert_like_one_process(recipe, settings, "runs/job/001")


def test_a_plugin_with_five_validation_rows_and_a_last_batch_of_one():
    @seqkit.register_task("backwards")
    class Backwards(seqkit.ClassificationTask):
        def tokenize(self, text):
            return text[::-1]

    path = str(write_table("rows.tsv", LABELLED, "\t"))
    recipe = write_recipe(task="backwards", path=path, split=[33, 5, 5])
    settings = [*EXACT, "train.batch_size=16"]
    model = seqkit.run(recipe, [*settings, "train.processes=2"])
    assert model.metrics["valid"]["examples"] == 5
    assert_like_one_process(recipe, settings, model.folder)


def test_a_forecaster():
    recipe = write_recipe(
        task="forecast", path=str(write_table("waves.csv", wave_table(400))), lookback=12
    )
    assert_like_one_process(recipe, EXACT, seqkit.run(recipe, [*EXACT, "train.processes=2"]).folder)
