"""What a text classifier can predict, read and explain, and what it keeps to itself."""

import hashlib
import json
import random
import re
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest
from sklearn import metrics as reference
from support import LABELLED, POEM, cli, train, trip_intents, weights, write, write_table

import seqkit
from seqkit import SeqkitError

_rng = random.Random(0)
TOPICS = {"rain": "weather", "goal": "sport", "vote": "politics", "bank": "money"}
_WORDS = [_rng.sample([*TOPICS], _rng.randint(1, 3)) for _ in range(200)]
TAGGED = [(f"item {i} on {' and '.join(x)}", [*map(TOPICS.get, x)]) for i, x in enumerate(_WORDS)]


def test_only_a_trained_network_knows_which_of_two_distant_letters_came_first():
    fillers = ("".join(_rng.choices("mnop", k=21)) for _ in range(600))
    rows = [
        (x[:7] + first + x[7:14] + second + x[14:], first)
        for x, (first, second) in zip(fillers, ["ab", "ba"] * 300, strict=True)
    ]
    metrics = train("classify", rows, {"model.hidden": 32}, epochs=12).metrics["test"]
    assert metrics["members"]["linear"]["accuracy"] < 0.7
    assert metrics["accuracy"] > 0.9


def test_several_labels_are_inferred_in_each_spelling():
    paths = [
        write_table("cells.tsv", [(text, "|".join(labels)) for text, labels in TAGGED], "\t"),
        write_table("lists.tsv", [("text", "labels"), *TAGGED], "\t"),
        write("lines.txt", "\n".join(f"__label__{' __label__'.join(y)} {x}" for x, y in TAGGED)),
    ]
    facts = [seqkit.check({"task": "classify", "data": {"path": path}}) for path in paths]
    assert all(set(each["training labels"]) == {*TOPICS.values()} for each in facts)


def test_several_labels_are_predicted_and_scored_as_scikit_learn_does():
    model = train("classify", TAGGED, epochs=6)
    assert set(model.predict(["item on bank and rain"])[0]["labels"]) == {"money", "weather"}
    noisy = [(text, labels[:1]) for text, labels in TAGGED]
    guesses = [result["labels"] for result in model.predict([text for text, _ in noisy])]
    truth, guess = (
        [[topic in labels for topic in TOPICS.values()] for labels in each]
        for each in ([labels for _, labels in noisy], guesses)
    )
    found = model.evaluate(noisy)
    for average in ("micro", "macro"):
        wanted = reference.f1_score(truth, guess, average=average)
        assert found[f"{average}_f1"] == pytest.approx(wanted)


def test_decimals_are_a_number_with_an_interval():
    rows = [(x, 10 * len(y) + _rng.gauss(0, 1)) for x, y in TAGGED]
    model = train("classify", rows[:150], epochs=6)
    results, truth = model.predict([x for x, _ in rows[150:]]), [y for _, y in rows[150:]]
    found, values = model.evaluate(rows[150:]), [result["value"] for result in results]
    assert found["mae"] == pytest.approx(reference.mean_absolute_error(truth, values))
    assert 0.8 < found["r2"] == pytest.approx(reference.r2_score(truth, values))
    assert (
        np.mean([x["lower"] <= y <= x["upper"] for x, y in zip(results, truth, strict=True)]) > 0.7
    )


def test_several_text_columns_are_read_in_training_and_in_prediction():
    rows = [{"title": "note", "body": text, "kind": label} for text, label in LABELLED]
    model = train("classify", rows, {"data.text": ["title", "body"], "data.label": "kind"})
    assert model.predict([{"body": "rostini", "title": "note"}])[0]["label"] == "West"


def test_the_explanation_marks_what_decided():
    model = train("classify", trip_intents(150), epochs=4)
    assert model.config.data.unit == "word"
    (result,) = model.predict(["sail from oslo to lima"], explain=True)
    strongest = max(result["explanation"], key=lambda each: each["weight"])
    assert (strongest["text"], strongest["start"], strongest["end"]) == ("sail", 0, 4)
    assert (
        "[sail] from"
        in cli("predict", "--model", model.folder, "--explain", result["input"]).stdout
    )


def test_a_language_model_gives_a_classifier_its_start(language_model):
    rows = [(line, line[4:7]) for line in POEM[:60]]
    tuned = train("classify", rows, init_from=language_model.folder, lr=1e-9, refit=False)
    name = "backbone.rnn.weight_hh_l0"
    assert weights(tuned.folder)[name] == pytest.approx(
        weights(language_model.folder)[name], abs=1e-5
    )


def test_no_training_row_can_be_read_from_a_run_or_its_exports():
    cards = [f"{_rng.randrange(10**16):016}" for _ in range(60)]
    rows = [(f"my card number is {card}", "ab"[i % 2]) for i, card in enumerate(cards)]
    model = train("classify", rows, {"report": True})
    with zipfile.ZipFile(seqkit.export(model, "all.seqkit")) as archive:
        contents = [*map(archive.read, archive.namelist())]
    shared = [path for path in model.folder.rglob("*.*") if path.name != "report.html"]
    contents += map(Path.read_bytes, [*shared, seqkit.export(model, "all.onnx")])
    assert not re.search("|".join(card[4:12] for card in cards).encode(), b"".join(contents))
    assert "quotes" in (model.folder / "report.html").read_text("utf-8")


def write_encoder(folder):
    """A tiny stand-in for a transformer, whose vectors know which words are animals."""
    import onnx
    from tokenizers import Tokenizer

    words = ["[UNK]", "a", "cat", "dog", "hen", "oak", "elm", "fir"]
    model = {
        "type": "WordLevel",
        "unk_token": "[UNK]",
        "vocab": {x: i for i, x in enumerate(words)},
    }
    spec = {"version": "1.0", "model": model, "pre_tokenizer": {"type": "Whitespace"}}
    assert Tokenizer.from_str(write(f"{folder}/tokenizer.json", json.dumps(spec)).read_text())
    graph = onnx.parser.parse_model("""
        <ir_version: 8, opset_import: ["": 17]>
        g (int64[B, T] input_ids) => (float[B, T, 2] states)
        <float[8, 2] table = {0, 0.1, 0, 0.1, 3, 0, 3, 0, 3, 0, -3, 0, -3, 0, -3, 0}>
        { states = Gather(table, input_ids) }""")
    return write(f"{folder}/model.onnx", graph.SerializeToString())


def test_a_pretrained_encoder_brings_words_that_training_never_saw_and_stays_with_the_run():
    graph = write_encoder("encoder")
    kinds = {"cat": "animal", "dog": "animal", "oak": "tree", "elm": "tree"}
    rows = [(f"a {word} {i}", kind) for i in range(20) for word, kind in kinds.items()]
    model = train("classify", rows, {"model.pretrained": "encoder"}, epochs=6)
    assert (
        model.task.state()["pretrained"]["sha256"] == hashlib.sha256(graph.read_bytes()).hexdigest()
    )
    tagged = [(["a", word], ["O", f"B-{kind}"]) for word, kind in kinds.items()] * 20
    tagger = train(
        "tag", tagged, {"model.pretrained": "encoder"}, valid=tagged, test=tagged, epochs=8
    )
    shutil.rmtree("encoder")
    assert [x["label"] for x in seqkit.load(model.folder).predict(["a hen", "a fir"])] == [
        "animal",
        "tree",
    ]
    assert [x["tags"][1] for x in tagger.predict(["a hen", "a fir"])] == ["B-animal", "B-tree"]


def test_a_folder_that_holds_no_encoder_is_refused():
    Path("empty").mkdir()
    with pytest.raises(SeqkitError, match=r"needs tokenizer\.json"):
        train("classify", LABELLED, {"model.pretrained": "empty"})
