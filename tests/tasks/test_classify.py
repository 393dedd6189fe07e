import hashlib
import http.server
import io
import threading
import unicodedata
import zipfile

import numpy as np
import pytest
from sklearn import metrics as reference
from support import LABELLED, ROOT, probabilities, train, weights

import seqkit
from seqkit import SeqkitError
from seqkit.arrays import log_softmax
from seqkit.contract.ensemble import Ensemble
from seqkit.targets.label_metrics import label_metrics


@pytest.fixture(scope="module")
def names(shelf):
    return train("names", ROOT / "data/names", {"model.hidden": 48}, out=shelf / "names", epochs=4)


def test_metrics_match_scikit_learn():
    rng = np.random.default_rng(0)
    truth, probs = rng.integers(0, 5, 300), rng.dirichlet(np.ones(5) / 2, 300)
    guess = probs.argmax(axis=1)
    found = label_metrics(list("abcde"), truth, probs, np.ones(300, bool))
    assert found["accuracy"] == reference.accuracy_score(truth, guess)
    assert found["top3"] == reference.top_k_accuracy_score(truth, probs, k=3)
    assert found["macro_f1"] == pytest.approx(reference.f1_score(truth, guess, average="macro"))
    assert found["loss"] == pytest.approx(reference.log_loss(truth, probs))
    assert found["confusion"]["counts"] == reference.confusion_matrix(truth, guess).tolist()
    by_class = np.array([list(row.values()) for row in found["per_class"].values()])
    assert (
        pytest.approx(
            np.array(reference.precision_recall_fscore_support(truth, guess, average=None))
        )
        == by_class.T
    )


def test_calibration_error_by_hand():
    probs = np.array([[0.9, 0.1], [0.9, 0.1], [0.3, 0.7], [0.3, 0.7]])
    found = label_metrics(["a", "b"], np.array([0, 1, 1, 1]), probs, np.ones(4, bool))
    assert found["ece"] == pytest.approx((abs(0.9 - 0.5) + abs(0.7 - 1)) / 2)


def test_calibration_finds_the_true_scale_and_ignores_a_useless_member():
    rng = np.random.default_rng(0)
    true, noise = rng.normal(0, 2, (2, 8000, 4))
    truth = (true + rng.gumbel(size=true.shape)).argmax(axis=1)
    fitted = Ensemble({"good": 0.5, "useless": 0.5}).fit(
        np.stack([true * 4, noise], 1), lambda s: -log_softmax(s)[np.arange(8000), truth].sum(), 4
    )
    assert fitted.weights == pytest.approx({"good": 0.25, "useless": 0}, abs=0.03)


def test_it_learns_and_its_metrics_agree_with_its_predictions(classifier):
    assert classifier.metrics["test"]["accuracy"] > 0.9
    rows = [*LABELLED[:20], ("☃", "North"), ("abov", "Unheard of")]
    results = classifier.predict([text for text, _ in rows])
    right = np.mean(
        [result["label"] == label for result, (_, label) in zip(results, rows, strict=True)]
    )
    assert classifier.evaluate(rows)["accuracy"] == pytest.approx(right)


def test_a_blank_keeps_its_place(classifier):
    results = classifier.predict(["Li", "", "Li", "Rossi"])
    assert [result["input"] for result in results] == ["Li", "", "Li", "Rossi"]
    assert [result["label"] is None for result in results] == [False, True, False, False]
    assert results[1]["error"] == "empty"


def test_it_can_decline_below_a_confidence(classifier):
    sure = classifier.predict("ab")[0]["top"][0]["probability"]
    assert classifier.predict("ab", min_confidence=sure - 1e-6)[0]["label"]
    declined = classifier.predict("ab", min_confidence=sure + 1e-6)[0]
    assert declined["label"] is None
    assert "confidence" in declined["error"]


@pytest.mark.parametrize(("common", "rare"), [(95, 5), (1500, 15)])
def test_a_rare_class_is_trained_on_and_predicted(common, rare):
    rng = np.random.default_rng(0)
    words = ["".join(each) for each in rng.choice(list("abcdefgh"), (common + rare + 40, 6))]
    rows = [(word, "A") for word in words[:common]] + [
        (word + "zy", "B") for word in words[common:-40]
    ]
    model = seqkit.run({"task": "classify", "report": False}, ["train.threads=1"], data=rows)
    assert model.task.state()["counts"][1] >= 0.6 * rare
    assert model.metrics["baselines"]["majority"]["macro_f1"] < 0.51
    assert (
        model.evaluate([(word + "zy", "B") for word in words[-40:]])["per_class"]["B"]["recall"]
        > 0.5
    )


def test_more_classes_than_the_ngram_table_is_wide():
    rows = [
        (f"{'ab'[i % 2] * (i % 5)}{chr(0x4E00 + n)}{i}", f"类{n}")
        for n in range(40)
        for i in range(12)
    ]
    assert train("classify", rows, epochs=15).metrics["test"]["accuracy"] > 0.9


def test_words_can_be_the_tokens():
    rows = [(f"Film {i} was {word}!", word[0]) for i in range(40) for word in ("good", "bad")]
    model = train("classify", rows, {"data.unit": "word", "data.min_count": 5}, epochs=8)
    assert set(model.task.vocab.tokens[4:]) == {"film", "was", "good", "bad", "!"}
    assert [result["label"] for result in model.predict(["so good", "BAD"])] == ["g", "b"]


def test_fine_tuning_keeps_ids_and_adds_new_ones(classifier):
    rows = [(text + "ψ", "East") for text, _ in LABELLED[:30]] + LABELLED[:60]
    tuned = train("classify", rows, init_from=classifier.folder, lr=1e-9, refit=False)
    assert tuned.task.state()["labels"] == ["North", "South", "West", "East"]
    assert tuned.task.vocab.tokens == [*classifier.task.vocab.tokens, "ψ"]
    before, after = (weights(each.folder)["head.linear.weight"] for each in (classifier, tuned))
    assert after[:3] == pytest.approx(before, abs=1e-6)
    with pytest.raises(SeqkitError, match=r"model\.hidden.*has 16, not 32"):
        train("classify", rows, {"model.hidden": 32}, init_from=classifier.folder)


@pytest.mark.parametrize(
    "spellings",
    [
        ["Zhang", "zhang", "ZHANG", " Zhang "],
        ["Müller", unicodedata.normalize("NFD", "Müller"), "Muller"],
        ["Ślusarski", "Slusarski"],
        ["Łukasz", "Lukasz"],
        ["Søren", "Soren"],
        ["Weiß", "Weiss", "WEISS"],
        ["O’Neill", "O'Neill"],
        ["김민준", unicodedata.normalize("NFD", "김민준")],
    ],
    ids=lambda each: each[0],
)
def test_spellings_of_one_name_get_one_answer(names, spellings):
    first, *others = (probabilities(result) for result in names.predict(spellings))
    assert all(other == pytest.approx(first, abs=1e-5) for other in others)


def test_native_scripts_and_full_names(names):
    wanted = {"张伟": "Chinese", "佐藤": "Japanese", "Иванов": "Russian", "김민준": "Korean"}
    wanted |= {"Giovanni Battista Rossi": "Italian", "Jean-Pierre de Beaumont": "French"}
    assert {result["input"]: result["label"] for result in names.predict([*wanted])} == wanted


def test_an_unknown_character_is_never_read_as_another(names):
    known, unknown, dropped, nothing = names.predict(["O'Ra", "O☃Ra", "ORa", "☃☃"])
    assert probabilities(known) != probabilities(unknown) != probabilities(dropped)
    assert (nothing["label"], nothing["error"]) == (None, "no letters")


def test_a_short_name_is_the_same_alone_and_beside_a_long_one(names):
    assert names.config.model.bidirectional
    alone, beside = names.predict(["Wu"])[0], names.predict(["Wu", "w" * 30])[0]
    assert probabilities(beside) == pytest.approx(probabilities(alone), abs=1e-5)


def test_the_tutorial_recipe_downloads_and_checks_its_archive():
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as file:
        for label in ("North", "South"):
            file.writestr(
                f"data/names/{label}.txt", "\n".join(x for x, y in LABELLED if y == label)
            )

    class Archive(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(archive.getvalue())

    with http.server.HTTPServer(("127.0.0.1", 0), Archive) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        local = {"data.download.url": f"http://127.0.0.1:{server.server_port}/data.zip"}
        with pytest.raises(SeqkitError, match="sha256"):
            seqkit.check("names-tutorial", local)
        local["data.download.sha256"] = hashlib.sha256(archive.getvalue()).hexdigest()
        facts = seqkit.check("names-tutorial", local)
        server.shutdown()
    assert set(facts["training labels"]) == {"North", "South"}
    assert seqkit.check("names-tutorial", local) == facts  # from the cache: the server is gone
