"""init, check, compare, tune, evaluate, export and reports."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from support import (
    LABELLED,
    POEM,
    ROOT,
    SMALL,
    cli,
    cli_json,
    train,
    trip_intents,
    wave_table,
    write,
    write_recipe,
    write_table,
)

import seqkit
from seqkit import SeqkitError
from seqkit.training.progress import Observer

QUICK = {"model.hidden": 16, "train.epochs": 2, "train.threads": 1}


def test_init_writes_a_recipe_whose_comments_are_its_defaults():
    cli(
        "init",
        "forecast",
        "--data",
        write_table("sets/waves.csv", wave_table(400)),
        "--set=data.horizon=2",
    )
    text = Path("waves.yaml").read_text()
    assert "path: sets/waves.csv" in text
    assert seqkit.check(write("all.yaml", text.replace("\n  # ", "\n  "))) == seqkit.check(
        "waves.yaml"
    )
    assert len(seqkit.run("waves.yaml", QUICK).predict(wave_table(400))) == 2
    assert "exists already" in cli("init", "forecast", "--data", "sets/waves.csv", status=2).stderr


def test_the_schema_has_the_tasks_own_keys():
    (schema,) = cli_json("init", "forecast", "--schema")
    assert schema["$defs"]["ForecastData"]["properties"]["lookback"]["minimum"] == 1


def test_check_counts_repeats_conflicts_overlap_and_unknown_tokens():
    write_table(
        "train.csv", [("text", "label"), *[("aa", "A"), ("AA", "B"), ("b", "B"), ("bbb", "B")]]
    )
    write_table("valid.csv", [("text", "label"), ("b", "B"), ("az", "A")])
    recipe = write_recipe(path="train.csv", valid_path="valid.csv", split=[0.9, 0.1, 0])
    (facts,) = cli_json("check", recipe)
    assert facts["rows"] == {"train": 4, "valid": 2}
    assert facts["training labels"] == {"B": 3, "A": 1}
    assert (facts["repeated inputs"], facts["inputs with conflicting labels"]) == (2, 1)
    assert facts["inputs also in training"] == {"valid": 1}
    assert facts["unknown tokens"]["valid"] == ["z"]


def test_compare_ranks_on_validation_and_outlives_a_failed_run():
    vary = [
        "--vary=model.cell=gru,nope",
        "--vary=train.lr=1e-9,0.01",
        "--seeds=2",
        "--text=<b>abov",
        "--set=model.ngrams=0",  # the n-grams would be right at any learning rate
    ]
    rows = cli_json("compare", write_recipe(), *vary, *SMALL, "--set=train.epochs=3")
    assert [row["name"] for row in rows[:2]] == ["cell=gru lr=0.01", "cell=gru lr=1e-09"]
    assert all("unknown backbone" in row["errors"][0] for row in rows[2:])
    models = [seqkit.load(folder) for folder in rows[1]["runs"]]
    losses = [model.metrics["valid"]["loss"] for model in models]
    assert rows[1]["valid"]["loss"] == pytest.approx(
        {"mean": np.mean(losses), "std": np.std(losses, ddof=1)}
    )
    assert len({model.run.manifest["valid_data"] for model in models}) == 1

    page = Path("runs/job/compare/001/report.html").read_text()
    assert all(
        part in page for part in ("Training time", "Confusion: cell=gru lr=0.01", "&lt;b&gt;abov")
    )
    assert "no finished run" in cli("predict", "--task=job", "a", status=2).stderr
    again = seqkit.compare_runs([rows[1]["runs"][0], rows[0]["runs"][0]], out="again")
    assert again.rows[0]["runs"] == rows[0]["runs"][:1]


def test_tune_improves_on_a_bad_recipe_prunes_and_resumes():
    path = str(write("poem.txt", "\n".join(POEM)))
    recipe = {"task": "lm", "data": {"path": path}, "train": {"lr": 1e-5}}
    fixed = QUICK | {"train.epochs": 4, "model.markov": 0}
    assert seqkit.tune(recipe, 3, fixed).trials == 3
    found = seqkit.tune(recipe, 10, fixed, resume=True)
    assert (found.trials, found.recipe) == (10, Path("runs/lm/tune/001/best.yaml"))
    assert found.pruned > 0
    assert found.best < found.untuned / 2
    assert "model.hidden" not in found.settings
    assert seqkit.run(found.recipe, ["report=false"]).metrics["valid"]["loss"] == pytest.approx(
        found.best
    )
    with pytest.raises(SeqkitError, match=r"train\.epochs"):
        seqkit.tune(recipe, 11, QUICK, resume=True)


def test_evaluate_repeats_the_runs_own_figures_and_writes_a_report():
    test = write_table("test.csv", LABELLED[-30:])
    model = seqkit.run(write_recipe(test_path=str(test)), QUICK | {"report": False})
    wanted = model.metrics["test"] | {"baselines": model.metrics["baselines"]}
    assert cli_json("evaluate", "--task=job", "--input", test, "--out=look") == [wanted]
    assert cli_json("evaluate", "--task=job", "--output=each.jsonl") == [wanted]
    assert len(Path("each.jsonl").read_text().splitlines()) == 30
    assert "Confusion matrix" in Path("look/report.html").read_text()


def test_a_report_works_offline_and_shows_labels_as_text(page):
    labels = {"North": "<script>alert(1)</script>", "South": "中文 $x_$", "West": "Ślusarski"}
    model = train(
        "classify", [(text, labels[label]) for text, label in LABELLED], {"report": True}, epochs=6
    )
    requests = []
    page.on("request", lambda request: requests.append(request.url.partition(":")[0]))
    page.goto((model.folder / "report.html").resolve().as_uri())
    assert set(requests) <= {"file", "data"}
    assert set(labels.values()) <= set(page.locator(".matrix th").all_inner_texts())

    counts = np.array(model.metrics["test"]["confusion"]["counts"])
    shown = page.locator(".matrix tbody td").first
    assert shown.inner_text() == str(counts[0, 0])
    page.get_by_label("% of all").check()
    assert shown.inner_text() == f"{100 * counts[0, 0] / counts.sum():.0f}"
    assert len(list(model.folder.glob("figures/*.png"))) == 4


def test_tensorboard_gets_the_curves():
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    model = train("lm", POEM, tensorboard=True)
    logged = EventAccumulator(str(model.folder / "tensorboard")).Reload().Scalars("loss/valid")
    recorded = model.run.json("history.json")["epochs"]
    assert [event.value for event in logged] == pytest.approx([point["loss"] for point in recorded])


def test_an_observer_sees_every_epoch():
    class Counter(Observer):
        epochs = ()

        def on_epoch(self, point):
            self.epochs += (point["epoch"],)

    seqkit.run({"task": "lm", "report": False}, QUICK, data=POEM, observers=[counter := Counter()])
    assert counter.epochs == (1, 2)


@pytest.mark.parametrize(
    ("task", "data", "names"),
    [
        ("names", LABELLED, ["ŚLUSAROV", "Mań☃ez", "Łukini"]),
        ("classify", trip_intents(100), ["Sail to Åbo, won't you?", "to Lima in 2031"]),
    ],
    ids=["letters", "words"],
)
def test_an_exported_classifier_works_with_onnxruntime_alone(task, data, names):
    model = train(task, data)
    cli("export", "--model", model.folder, "--out", "names.onnx")
    example = [sys.executable, ROOT / "examples/use_onnx.py", "names.onnx", *names]
    lines = [line.split("\t") for line in subprocess.check_output(example, text=True).splitlines()]
    for (_, label, chance), result in zip(lines, model.predict(names), strict=True):
        assert (label, float(chance)) == (
            result["label"],
            pytest.approx(result["top"][0]["probability"], abs=1e-3),
        )


def test_an_exported_stream_carries_its_scaling_and_its_state(stateful_forecaster):
    session = onnxruntime.InferenceSession(seqkit.export(stateful_forecaster, "stream.onnx"))
    facts = {
        key: json.loads(each) for key, each in session.get_modelmeta().custom_metadata_map.items()
    }
    history, (mean, spread) = wave_table(11), np.array(facts["scaler"]["pooled"])
    rows = (np.transpose([history[name] for name in facts["columns"]]) - mean) / spread
    state = np.zeros((1, 1, 16), np.float32)
    for part in (rows[:7], rows[7:]):
        forecast, state = session.run(
            None, {"inputs": part[None].astype(np.float32), "state_0": state}
        )
    wanted = [list(step["values"].values()) for step in stateful_forecaster.predict(history)]
    assert forecast[0, -1] * spread + mean == pytest.approx(np.array(wanted), abs=1e-3)
