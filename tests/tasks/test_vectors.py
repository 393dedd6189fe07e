import gzip
import struct
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from support import ROOT, probabilities, sensor_windows, train, write, write_table

import seqkit
from seqkit import SeqkitError
from seqkit.task.vectors import read_sequences
from seqkit.task.vectors.settings import VectorData
from seqkit.workflows.prepare import prepare

X = np.arange(24, dtype=np.uint8).reshape(4, 3, 2)
Y = np.array([1, 2, 1, 2], np.uint8)


def read(source):
    return read_sequences(Path(source), VectorData(), None)


def idx(array):
    return struct.pack(f">HBB{array.ndim}I", 0, 8, array.ndim, *array.shape) + array.tobytes()


def test_every_format_reads_the_same():
    np.savez("a.npz", x=X, y=Y.astype(float))
    np.save("X_train.npy", X)
    np.save("y_train.npy", np.eye(3)[Y])
    write("t-images-idx3-ubyte.gz", gzip.compress(idx(X)))
    write("t-labels-idx1-ubyte.gz", gzip.compress(idx(Y)))
    lines = [
        ":".join([*(",".join(map(str, each)) for each in x.T), str(y)])
        for x, y in zip(X, Y, strict=True)
    ]
    write("a.ts", "# about\n@classLabel true 1 2\n@data\n" + "\n".join(lines))
    long = [(i, t, Y[i], *X[i, t]) for t in (2, 0, 1) for i in range(4)]
    write_table("a.csv", [("ID", "step", "Label", "a", "b"), *long], ";")
    for name in ("a.npz", "X_train.npy", "t-images-idx3-ubyte.gz", "a.ts", "a.csv"):
        found = read(name)
        assert (np.array(found.items).tolist(), found.labels) == (X.tolist(), ["1", "2", "1", "2"])


def test_a_ucr_row_is_a_label_and_a_series():
    found = read(write("a.tsv", "1\t0.5\t1.5\t2.5\n-1\t3\t4\tNaN\n"))
    assert found.labels == ["1", "-1"]
    np.testing.assert_equal(found.items, [[0.5, 1.5, 2.5], [3, 4, np.nan]])


def test_pickled_and_cut_off_arrays_are_refused():
    np.savez("objects.npz", x=np.array([[1], [1, 2]], object), y=[0, 1])
    for path in ("objects.npz", write("a-idx3-ubyte", idx(X)[:-3])):
        with pytest.raises(SeqkitError, match="cut off, or not plain arrays"):
            read(path)


def test_it_learns_sequences_of_varying_length(vector_classifier):
    assert vector_classifier.evaluate(sensor_windows(60, seed=1))["accuracy"] > 0.95


def test_padding_changes_nothing_and_bad_inputs_keep_their_place(vector_classifier):
    short = sensor_windows(2)[0][0]
    padded = np.vstack([short, np.full((9, 2), np.nan)])
    results = vector_classifier.predict([np.ones((40, 2)), short, padded, np.ones((4, 3))])
    alone = probabilities(vector_classifier.predict(short)[0])
    assert [probabilities(result) for result in results[1:3]] == [
        pytest.approx(alone, abs=1e-5)
    ] * 2
    assert results[3]["error"] == "3 numbers a step, but the model reads 2"


def test_a_long_table_is_matched_by_name_at_prediction():
    x, y = sensor_windows(60)
    long = [(i, y[i], *step) for i, each in enumerate(x) for step in each]
    model = train("vectors", write_table("train.csv", [("id", "label", "a", "b"), *long]), epochs=8)
    path = write_table(
        "new.csv", [("B", "id", "A"), *((b, f"s{i}", a) for i, _, a, b in long if i < 2)]
    )
    assert [(r["input"], r["label"]) for r in model.predict(path)] == [("s0", "up"), ("s1", "down")]


def test_an_archives_own_test_set_is_the_test_part_and_pictures_match_arrays():
    digits = np.load(ROOT / "data/digits.npz")
    x, y = digits["x"], digits["y"]
    np.savez("digits.npz", x_train=x[:1200], y_train=y[:1200], x_test=x[-77:], y_test=y[-77:])
    model = train(
        "vectors", Path("digits.npz"), {"data.size": [20, 20], "model.hidden": 32}, epochs=6
    )
    assert model.metrics["test"]["examples"] == 77
    assert model.metrics["test"]["accuracy"] > 0.75

    wanted = model.predict(x[:30])
    for i, image in enumerate(x[:30]):
        Image.fromarray(image).save(f"same{i}.png")
        Image.fromarray(255 - image).resize((200, 200)).convert("RGB").save(f"ink on paper{i}.jpg")
    for same in (model.predict("same0.png"), model.predict(x[0] / 255)):
        assert probabilities(same[0]) == pytest.approx(probabilities(wanted[0]), abs=1e-4)
    inked = model.predict([f"ink on paper{i}.jpg" for i in range(30)])
    assert sum(a["label"] == b["label"] for a, b in zip(inked, wanted, strict=True)) >= 27


WIDE = np.random.default_rng(0).normal(size=(24, 18)).round(3).tolist()
STEPS = [f"x{i}" for i in range(18)]
WIDE_LAYOUTS = {
    "label first": [(i % 3, *row) for i, row in enumerate(WIDE)],
    "label last": [(*row, i % 3) for i, row in enumerate(WIDE)],
    "label last, as numpy writes it": [(*row, f"{i % 3:.18e}") for i, row in enumerate(WIDE)],
    "id and y": [("id", *STEPS, "y"), *((i, *row, i % 3) for i, row in enumerate(WIDE))],
    "names and y": [("", *STEPS, "y"), *((f"r{i}", *row, i % 3) for i, row in enumerate(WIDE))],
    "remarks": [("label", *STEPS, "note"), *((i % 3, *row, "ok") for i, row in enumerate(WIDE))],
    "row numbers": [("", "label", *STEPS), *((i, i % 3, *row) for i, row in enumerate(WIDE))],
}


@pytest.mark.parametrize("layout", WIDE_LAYOUTS)
def test_a_wide_tables_label_is_found(layout):
    found = read(write_table("a.csv", WIDE_LAYOUTS[layout]))
    assert (np.array(found.items).tolist(), found.labels) == (WIDE, ["0", "1", "2"] * 8)


def test_a_wide_table_is_predicted_for_with_or_without_labels():
    labelled = write_table("a.csv", WIDE_LAYOUTS["label last"])
    model = train("vectors", labelled)
    wanted = model.predict(np.array(WIDE)[:, :, None])
    for path in (labelled, write_table("b.csv", WIDE)):
        assert model.predict(path) == wanted


def test_a_wide_row_without_numbers_is_no_example(caplog):
    header, *rows = WIDE_LAYOUTS["id and y"]
    model = train("vectors", write_table("a.csv", [header, ["-"] * 20, *rows]))
    assert model.task.state()["labels"] == ["0", "1", "2"]
    assert "skipped: examples 1" in caplog.text


def test_a_wide_table_without_labels_is_not_trained_on():
    rows = np.random.default_rng(0).normal(size=(80, 6)).tolist()
    with pytest.raises(SeqkitError, match=r"data\.label"):
        train("vectors", write_table("a.csv", rows))


def tones(count, steps=120, seed=0):
    """Noisy waves of two close pitches, at any phase."""
    rng, y = np.random.default_rng(seed), np.arange(count) % 2
    phases = np.arange(steps) * (0.9 + 0.25 * y[:, None]) + rng.uniform(0, 7, (count, 1))
    return np.sin(phases) + rng.normal(0, 0.5, phases.shape), y


def test_convolutions_learn_long_series_from_few_examples():
    model = train("vectors", tones(20), test=tones(100, seed=1))
    assert model.metrics["test"]["members"]["convolutions"]["accuracy"] > 0.9
    assert model.metrics["test"]["accuracy"] > 0.9
    assert model.predict(tones(2, seed=2)[0])[1]["label"] == 1  # in the labels' own type


def test_only_a_trained_network_tells_ramps_apart_without_convolutions():
    model = train("vectors", sensor_windows(120), {"model.convolutions": 0}, epochs=8)
    assert model.evaluate(sensor_windows(100, seed=1))["loss"] < 0.2


def test_channels_before_steps_are_noticed():
    x = np.random.default_rng(0).normal(size=(40, 3, 60)).cumsum(axis=2)
    np.savez("turned.npz", x=x, y=[0, 1] * 20)
    facts = seqkit.check({"task": "vectors", "data": {"path": "turned.npz"}})
    assert (facts["features"], facts["steps"]["most"]) == (3, 60)


def test_square_windows_of_a_sensor_are_no_images():
    x = 20 + np.random.default_rng(0).normal(size=(40, 16, 16)).cumsum(axis=1)
    assert not train("vectors", (x, [0, 1] * 20), {"model.convolutions": 0}).config.data.images


def test_overlapping_windows_are_noticed_and_a_group_stays_on_one_side(caplog):
    signal = np.random.default_rng(0).normal(size=2000)
    x = np.lib.stride_tricks.sliding_window_view(signal, 40)[::10][:180]
    prepare(seqkit.load_config("vectors", has_data=True), {"train": (x, [0, 1] * 90)})
    assert "overlap" in caplog.text
    table = {"who": np.arange(180) // 18, "label": [0, 1] * 90} | {
        f"t{i}": x[:, i] for i in range(40)
    }
    config = seqkit.load_config({"task": "vectors", "data": {"group": "who"}})
    parts = prepare(config, {"train": write_table("wide.csv", table)}).parts.values()
    assert sum(len(set(part.groups)) for part in parts) == 10


def test_the_numbers_in_a_ts_file_are_a_target():
    x = np.random.default_rng(0).normal(size=(80, 20)) * np.linspace(1, 5, 80)[:, None]
    lines = [f"{','.join(map(str, row))}:{row.std():.3f}" for row in x]
    path = write("spread.ts", "\n".join(["@targetLabel true", "@data", *lines]))
    model = train("vectors", None, {"data.path": path})
    assert model.metrics["test"]["r2"] > 0.6
    assert set(model.predict(x[:1])[0]) == {"input", "value", "lower", "upper"}
