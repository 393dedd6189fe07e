import ast
import json
import os
import random
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from fastapi.testclient import TestClient
from support import (
    LABELLED,
    POEM,
    ROOT,
    SMALL,
    chinese,
    cli,
    cli_json,
    sensor_windows,
    spellings,
    train,
    trips,
    wave_table,
    write,
    write_conll,
    write_recipe,
    write_table,
)

import seqkit
from seqkit.registry import TASKS
from seqkit.server.app import create_app
from seqkit.testing import check_task

EXAMPLES = ROOT / "examples"
QUICK = {"report": False, "train.threads": 1}


def data_for(task):
    if task == "vectors":
        x, y = sensor_windows(60)
        np.savez("data.npz", x=[steps[:5] for steps in x], y=y)
        return "data.npz"
    return {
        "classify": lambda: write_table("data.tsv", LABELLED, "\t"),
        "names": lambda: write_table("data.tsv", LABELLED, "\t"),
        "forecast": lambda: write_table("data.csv", wave_table(400)),
        "lm": lambda: write("data.txt", "\n".join(POEM)),
        "pinyin": lambda: write("data.txt", "nǐ hǎo ma\nwǒ hěn hǎo\n" * 100),
        "hanzi": lambda: write("data.txt", "\n".join(chinese(100))),
        "tag": lambda: write_conll("data.conll", trips(60)),
        "transduce": lambda: write_table("data.tsv", spellings(60), "\t"),
    }[task]()


@pytest.mark.parametrize("task", sorted(TASKS.entry_points.keys() - {"joint"}))
def test_each_built_in_passes_the_check_and_writes_its_report(task, caplog):
    recipe = seqkit.init(task, data_for(task))
    assert seqkit.check(recipe)
    check_task(recipe, {"train.threads": 1})
    assert "report" not in caplog.text


@pytest.mark.parametrize(
    "model",
    [
        {"cell": "rnn", "activation": "relu", "pooling": "last", "layers": 2, "bias": False},
        {"cell": "rnn", "pooling": "max", "input": "one_hot", "ngrams": 0, "boundaries": False},
        {"cell": "gru", "pooling": "flatten", "bidirectional": False, "weight_dropout": 0.2},
    ],
    ids=lambda model: model["pooling"],
)
def test_each_kind_of_network_exports(model):
    check_task({"task": "classify", "data": {"path": data_for("classify")}, "model": model}, QUICK)


def test_the_check_catches_a_task_whose_results_depend_on_the_batch():
    @seqkit.register_task("leaky")
    class Leaky(seqkit.ClassificationTask):
        def predict(self, engine, inputs):
            return [each | {"size": len(inputs)} for each in super().predict(engine, inputs)]

    with pytest.raises(AssertionError, match="alone and in a batch"):
        check_task({"task": "leaky", "data": {"path": data_for("classify")}}, QUICK)


def test_a_task_predicts_a_number_with_built_in_parts_and_may_leave_it_as_numpy():
    @seqkit.register_task("share-of-ones")
    class ShareOfOnes(seqkit.Task):
        def read(self, source):
            return source.read_text().split()

        def split(self, data, split):
            return [data[:200], data[200:228], data[228:]]

        def fit(self, train, valid): ...

        def ids(self, texts):
            return seqkit.Ragged.of([np.array([*text], int) + 2 for text in texts])

        def truth(self, texts):
            return np.array([text.count("1") / 8 for text in texts])

        def encode(self, data):
            return seqkit.Examples(self.ids(data), self.truth(data))

        def network(self):
            tokens = seqkit.Part("seqkit:TokenInput", tokens=4, embedding=4)
            return seqkit.NetworkSpec(tokens, seqkit.Part("seqkit:LabelHead", classes=1))

        def evaluate(self, engine, data):
            return {"mae": np.abs(engine.each(self.ids(data))[:, 0] - self.truth(data)).mean()}

        def state(self):
            return {}

        def restore(self, state): ...

        def predict(self, engine, inputs):
            return [{"share": share} for share in engine.each(self.ids(inputs))[:, 0]]

    bits = [f"{n:08b}" for n in random.Random(0).sample(range(256), 256)]
    recipe = {"task": "share-of-ones", "data": {"path": write("bits.txt", "\n".join(bits))}}
    model = seqkit.run(recipe, QUICK | {"train.epochs": 30, "train.lr": 0.01, "model.hidden": 16})
    assert model.metrics["test"]["mae"] < 0.03  # always saying a half would miss by 0.14
    seqkit.predict_file(model, write("new.txt", "11110011\n"), "out.jsonl")
    assert json.loads(Path("out.jsonl").read_text())["share"] == pytest.approx(0.75, abs=0.06)


def test_the_padding_of_real_targets_is_not_scored():
    ids = seqkit.Ragged.of([np.array([2]), np.array([2, 3])])
    (batch,) = seqkit.Examples(ids, seqkit.Ragged.of([[1.0], [2.0, 3.0]])).evaluation()
    head, prediction = seqkit.TokenHead(4, 1), torch.zeros(2, 2, 1)
    targets = torch.from_numpy(batch.targets)
    assert (batch.scored, head.loss(prediction, targets).item()) == (3, 1 + 4 + 9)
    assert head.hits(prediction, targets) is None


def test_a_plugin_file_trains_and_its_run_says_what_to_pass():
    assert len((EXAMPLES / "dna.py").read_text().splitlines()) < 25
    rng, plugin = random.Random(0), ("--plugin", EXAMPLES / "dna.py")
    genes = [(start + "".join(rng.choices("ACGT", k=9)), start) for start in ("ATG", "CCC") * 60]
    cli(
        *plugin,
        "run",
        write_recipe("dna", "dna", path=str(write_table("genes.csv", genes))),
        *SMALL,
    )
    assert cli_json(*plugin, "predict", "--task", "dna", "ATGAAA")[0]["label"] == "ATG"
    assert "atg" in json.loads(Path("runs/dna/001/task.json").read_text())["vocab"]["tokens"]
    assert (
        "--plugin with the path of dna.py"
        in cli("predict", "--task", "dna", "ATG", status=2).stderr
    )
    assert "codon by codon" in cli(*plugin, "list").stdout


def test_an_installed_package_brings_its_own_target_head_setting_and_metric():
    install = [sys.executable, "-m", "pip", "install", "-q", "--no-build-isolation"]
    subprocess.run([*install, "--target=site", EXAMPLES / "stars"], check=True)
    installed = {"env": os.environ | {"PYTHONPATH": str(Path("site").resolve())}}
    recipe = EXAMPLES / "stars/stars.yaml"
    (metrics,) = cli_json("run", recipe, "--set=train.threads=1", **installed)
    assert metrics["test"]["within_one"] == 1
    (result,) = cli_json("predict", "--task", "stars", "the room was superb", **installed)
    assert result["stars"] == 5
    assert "package seqkit-stars" in cli("predict", "--task", "stars", "a", status=2).stderr
    refused = cli("check", recipe, "--set=data.most_stars=3", status=2, **installed)
    assert "'4' is no number of stars" in refused.stderr
    program = f"from seqkit.testing import check_task; check_task({str(recipe)!r}, {QUICK})"
    subprocess.run([sys.executable, "-c", program], check=True, **installed)


def test_an_encoder_and_a_target_make_a_task_with_metrics_report_export_and_serving():
    example = EXAMPLES / "text_to_number.py"
    assert len(example.read_text().splitlines()) < 25
    seqkit.load_plugin(example)
    rows = [(text, len(text) * 1.5 + (label == "West")) for text, label in LABELLED]
    model = seqkit.run("amount", {"train.threads": 1, "model.hidden": 16}, data=rows)
    assert model.metrics["test"]["r2"] > 0.8
    assert "Largest errors" in (model.folder / "report.html").read_text("utf-8")
    with seqkit.Service(seqkit.export(model, "amount.seqkit"), follow=False) as service:
        reply = TestClient(create_app(service), "http://localhost").post(
            "/predict", json={"inputs": ["abdeikov"]}
        )
    (result,) = reply.json()["results"]
    assert result["lower"] < result["value"] == pytest.approx(12, abs=2)
    assert seqkit.export(model, "amount.onnx").stat().st_size


def test_a_default_unit_is_settled_before_the_vocab_is_fitted():
    @seqkit.register_task("by-word")
    class ByWord(seqkit.ClassificationTask):
        def defaults(self, train):
            return {"data": {"unit": "word"}}

    rows = [(f"{word} {i}", word) for i in range(20) for word in ("good", "bad")]
    assert "good" in train("by-word", rows).task.vocab.tokens


def test_a_plugin_cannot_take_a_built_ins_name():
    with pytest.raises(seqkit.SeqkitError, match="already taken"):
        seqkit.register_task("names")(type("Mine", (seqkit.ClassificationTask,), {}))


def test_a_plugins_path_setting_is_relative_to_the_recipe():
    class Data(seqkit.TextData):
        stop_words: Path | None = None

    class Settings(seqkit.TextConfig):
        data: Data = Data()

    @seqkit.register_task("stopped")
    class Stopped(seqkit.ClassificationTask):
        config: Settings

    recipe = write("deep/job.yaml", "task: stopped\ndata: {stop_words: stop.txt}")
    assert seqkit.load_config(recipe).data.stop_words == Path("deep/stop.txt").resolve()


def test_a_broken_plugin_is_named_and_leaves_the_others_working(classifier):
    write("site/cracked.py", "raise RuntimeError('no licence')")
    write("site/cracked-1.dist-info/METADATA", "Name: cracked\nVersion: 1")
    write("site/cracked-1.dist-info/entry_points.txt", "[seqkit.tasks]\ncracked = cracked")
    installed = {"env": os.environ | {"PYTHONPATH": "site"}}
    tasks = {each["name"]: each for each in cli_json("list", **installed) if each["kind"] == "task"}
    assert tasks["cracked"]["error"] == "the plugin cracked is broken: RuntimeError: no licence"
    assert tasks["names"]["about"] == "A guess at the language that a name comes from."
    done = cli(
        "--plugin", "site/cracked.py", "predict", "--model", classifier.folder, "abov", **installed
    )
    assert "cracked.py is broken" in done.stderr
    assert "North" in done.stdout


def test_a_custom_backbone_trains_exports_and_is_not_needed_afterwards():
    seqkit.load_plugin(EXAMPLES / "min_gru.py")
    recipe = {"task": "lm", "data": {"path": data_for("lm")}, "model": {"cell": "min_gru"}}
    check_task(recipe, QUICK)
    model = seqkit.run(recipe, QUICK | {"model.hidden": 32, "train.epochs": 4})
    assert (
        cli_json("generate", "--model", model.folder, "--prefix=the ca", "--k=1")[0]["text"]
        == "the cat"
    )


def test_a_plugins_annotations_may_name_what_only_a_type_checker_imports():
    source = """
from typing import TYPE_CHECKING
import seqkit
if TYPE_CHECKING:
    from seqkit import Backbone, ModelConfig

@seqkit.register_backbone("annotated")
def annotated(input_size: int, config: ModelConfig, hidden: int = 3) -> Backbone:
    return seqkit.build_backbone(input_size, hidden=hidden)
"""
    seqkit.load_plugin(write("annotated.py", source))
    assert seqkit.build_backbone(4, cell="annotated", backbone={"hidden": 5}).output_size == 5


def test_the_tour_of_the_core():
    printed = subprocess.check_output([sys.executable, EXAMPLES / "core_tour.py"], text=True)
    assert "steps x batch x vocab: (5, 2, 12)" in printed
    assert "whole and step by step agree: True" in printed
    first, last = map(ast.literal_eval, printed.rpartition(": ")[2].split(" -> "))
    assert last < first / 2


def test_the_tour_of_the_api():
    printed = subprocess.check_output([sys.executable, EXAMPLES / "api_tour.py"], text=True)
    assert "2031-05-17 -> date\n+44 201234 -> phone\n$19.99 -> price\n" in printed
    assert Path("fields.onnx").is_file()
