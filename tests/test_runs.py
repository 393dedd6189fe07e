"""Run folders, and training that survives."""

import json
import random
import resource
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest
from support import COMMAND, LABELLED, POEM, ROOT, SMALL, cli, train, write, write_recipe

import seqkit
from seqkit import SeqkitError
from seqkit.registry import TASKS
from seqkit.testing import assert_same
from seqkit.training.progress import Observer

SAVED = sorted(ROOT.glob("tests/saved_runs/format-*/*/"))


@pytest.mark.parametrize("device", [None, "cpu"], ids=["onnx", "torch"])
@pytest.mark.parametrize("folder", SAVED, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_a_released_run_folder_opens_and_predicts_the_same(folder, device):
    expected = json.loads(folder.with_suffix(".json").read_bytes())
    results = seqkit.load(folder, device).predict(expected["inputs"])
    assert_same(results, expected["results"], "the saved run predicts otherwise")


def test_every_built_in_task_has_a_saved_run():
    saved = {json.loads((folder / "manifest.json").read_bytes())["task"] for folder in SAVED}
    assert saved == set(TASKS.entry_points)


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("model.onnx", lambda old: old[:-10], "model.onnx is cut off or altered"),
        (
            "task.json",
            lambda old: old.replace(b"North", b"Nerth"),
            "task.json is cut off or altered",
        ),
        ("model.safetensors", None, "model.safetensors is missing"),
        ("manifest.json", None, "unfinished"),
        ("manifest.json", lambda old: old[:40], "manifest.json is damaged"),
        ("manifest.json", lambda old: old.replace(b'"format": 2', b'"format": 99'), "newer seqkit"),
    ],
)
def test_a_damaged_folder_is_refused_with_the_cause(classifier, name, change, message):
    file = Path(shutil.copytree(classifier.folder, "copy"), name)
    file.write_bytes(change(file.read_bytes())) if change else file.unlink()
    with pytest.raises(SeqkitError, match=message):
        seqkit.load("copy")


def test_runs_are_numbered_and_never_overwritten():
    assert [train("classify", LABELLED).folder.name for _ in range(2)] == ["001", "002"]
    Path("runs/classify/003").mkdir()
    assert seqkit.load("runs/classify").version == "002"
    with pytest.raises(SeqkitError, match="already holds files"):
        train("classify", LABELLED, out="runs/classify/001")


def test_a_failed_export_costs_no_model(monkeypatch, caplog):
    monkeypatch.setattr("torch.onnx.export", lambda *_, **__: 1 / 0)
    model = train("lm", POEM)
    assert "there is no model.onnx" in caplog.text
    assert len(model.generate("the", 4)[0]["continuation"]) == 4


def test_an_export_that_differs_from_torch_is_not_kept(monkeypatch, caplog):
    monkeypatch.setattr("seqkit.models.export._stop_at_lengths", lambda graph: None)
    assert not (train("classify", LABELLED).folder / "model.onnx").exists()
    assert "differs from torch" in caplog.text


class CtrlC(Observer):
    def __init__(self, step):
        self.step = step

    def on_steps(self, point):
        if point["step"] == self.step:
            signal.raise_signal(signal.SIGINT)


@pytest.mark.parametrize(("task", "data"), [("lm", POEM), ("classify", LABELLED)])
def test_resuming_inside_an_epoch_gives_the_same_bits_and_refuses_changes(task, data):
    recipe = {"task": task, "report": False, "model": {"hidden": 16, "dropout": 0.2, "layers": 2}}
    recipe["train"] = {"epochs": 3, "threads": 1}
    alone = seqkit.run(recipe, data=data, out="alone")
    for step in (5, 17):
        with pytest.raises(KeyboardInterrupt):
            seqkit.run(recipe, data=data, resume=True, observers=[CtrlC(step)])
    with pytest.raises(SeqkitError, match=r"train\.lr was .*, is now 0\.5"):
        seqkit.run(recipe, {"train.lr": 0.5}, data=data, resume=True)
    with pytest.raises(SeqkitError, match="the train data has changed"):
        seqkit.run(recipe, data=data[1:], resume=True)

    resumed = seqkit.run(recipe, data=data, resume=True)
    assert resumed.version == "001"
    assert resumed.run.read("model.safetensors") == alone.run.read("model.safetensors")
    assert sorted(p.name for p in resumed.folder.iterdir()) == sorted(
        [*alone.run.names, "manifest.json"]
    )
    assert seqkit.run(recipe, data=data, resume=True).run.manifest == resumed.run.manifest


def test_a_run_is_resumed_with_the_defaults_of_the_release_that_began_it(monkeypatch):
    recipe = {"task": "lm", "report": False, "train": {"epochs": 3, "threads": 1}}
    alone = seqkit.run(recipe, data=POEM, out="alone")
    with pytest.raises(KeyboardInterrupt):
        seqkit.run(recipe, data=POEM, observers=[CtrlC(5)])
    monkeypatch.setattr("seqkit.store.writer.__version__", "99")
    monkeypatch.setattr(seqkit.LanguageModelTask, "defaults", lambda *_: {"model": {"hidden": 8}})
    resumed = seqkit.run(recipe, data=POEM, resume=True)
    assert resumed.run.read("model.safetensors") == alone.run.read("model.safetensors")


def _training(command):
    """A process that has written a checkpoint of its own."""
    path = Path("runs/job/001/checkpoint.safetensors")
    before = path.exists() and path.stat().st_mtime_ns
    process = subprocess.Popen(
        command, stderr=subprocess.PIPE, stdout=subprocess.DEVNULL, text=True
    )
    while process.poll() is None and (not path.exists() or path.stat().st_mtime_ns == before):
        time.sleep(0.005)
    return process


def test_killed_and_resumed_a_run_ends_with_the_same_bits():
    recipe = write_recipe(task="lm", path=str(write("poem.txt", "\n".join(POEM))))
    arguments = ["run", str(recipe), *SMALL, "--set=train.epochs=25", "--set=model.dropout=0.1"]
    cli(*arguments, "--out", "alone")
    rng = random.Random(0)
    for number in (signal.SIGKILL, signal.SIGTERM, signal.SIGKILL):
        with _training([*COMMAND, *arguments, "--resume"]) as process:
            time.sleep(rng.uniform(0, 0.1))
            process.send_signal(number)
            told = process.stderr.read()
        assert process.returncode == (-number if number == signal.SIGKILL else 128 + number)
        assert number == signal.SIGKILL or "--resume" in told
    cli(*arguments, "--resume")
    assert (
        Path("runs/job/001/model.safetensors").read_bytes()
        == Path("alone/model.safetensors").read_bytes()
    )


def test_two_runs_at_once_get_a_folder_each_and_cannot_resume_each_other():
    arguments = ["run", str(write_recipe()), *SMALL]
    with _training([*COMMAND, *arguments, "--set=train.epochs=9999"]) as first:
        try:
            assert "another process" in cli(*arguments, "--resume", status=2).stderr
            assert "runs/job/002" in cli(*arguments, "--set=train.epochs=1").stdout
        finally:
            first.kill()


def test_a_full_disk_harms_no_earlier_run(classifier):
    shutil.copytree(classifier.folder, "runs/job/001")

    def fill_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000))

    done = cli("run", write_recipe(), *SMALL, status=2, preexec_fn=fill_disk)
    assert "checkpoint.safetensors: File too large" in done.stderr
    assert [path.name for path in Path("runs/job").iterdir()] == ["001"]
    assert seqkit.load("runs/job").predict("abov") == classifier.predict("abov")


def test_a_folder_opens_after_git_has_changed_its_line_ends(classifier):
    for file in Path(shutil.copytree(classifier.folder, "copy")).glob("*"):
        if file.suffix in (".json", ".yaml"):
            file.write_bytes(file.read_bytes().replace(b"\n", b"\r\n"))
    assert seqkit.load("copy").predict("abov") == classifier.predict("abov")


def test_the_saved_model_learns_the_held_out_rows_unless_they_were_asked_for():
    whole = train("classify", LABELLED)
    assert sum(whole.task.state()["counts"]) == len(LABELLED)
    assert set(whole.metrics["measured"].values()) == {"before refit"}
    kept = train("classify", LABELLED, {"data.split": [0.5, 0.25, 0.25]})
    assert sum(kept.task.state()["counts"]) == len(LABELLED) - kept.metrics["test"]["examples"]
    assert kept.metrics["measured"] == {"valid": "before refit", "test": "saved model"}


def test_no_figure_comes_from_rows_that_the_scored_model_has_learnt():
    rng = random.Random(0)
    noise = [(text, rng.choice("ab")) for text, _ in LABELLED]
    model = train("classify", noise, {"model.hidden": 64, "model.dropout": 0}, epochs=20)
    assert model.evaluate(noise)["accuracy"] > 0.75
    assert (
        seqkit.evaluate(model, noise)["data"]["accuracy"] > model.metrics["test"]["accuracy"] + 0.1
    )
