"""The quality of the text tasks' defaults, beside their peers.

A peer's settings are chosen on seqkit's validation part. It then trains on that part too.
"""

import json
import statistics
import sys

from harness import ROOT, header, main, mean, process, row, timed, train
from peers import classifiers
from peers.kneser_ney import kneser_ney_losses
from peers.tutorial import tutorial as tutorial_recipe
from sklearn.metrics import accuracy_score, f1_score

import seqkit
from seqkit.data.files import read_text
from seqkit.plugins.pinyin import is_syllable
from seqkit.workflows.prepare import prepare

LAST_TENTH = {"data.split": [0.85, 0.05, 0.1]}
LONGER = {"model.hidden": 640, "model.dropout": 0.15, "model.weight_dropout": 0.2}
LONGER |= {"train.epochs": 10, "train.batch_size": 48, "train.weight_decay": 0.15, "train.lr": 0.02}
LONGER |= {"train.adam_decay": False}


def seeds(task, settings, options):
    return [train(task, settings | {"train.seed": seed}) for seed in range(options.repeats)]


def column(runs, name, part="test"):
    return [run[part][name] for run in runs]


def seconds(runs):
    return mean([run["process"] for run in runs], 0)


def against_linear_peers(task, settings, options):
    train_part, valid, test = prepare(seqkit.load_config({"task": task}, settings)).parts.values()
    everything = train_part.inputs + valid.inputs, train_part.labels + valid.labels
    header("", "accuracy", "macro-F1", "ECE", "seconds")
    runs = seeds(task, settings, options)
    row(
        "seqkit",
        *(mean(column(runs, name)) for name in ("accuracy", "macro_f1", "ece")),
        seconds(runs),
    )

    def scored(predict):
        found = predict(test.inputs)
        return accuracy_score(test.labels, found), f1_score(test.labels, found, average="macro")

    for peer in classifiers.GRIDS:
        best = classifiers.best_settings(peer, train_part, valid)
        row(f"{peer.__name__} {best}", *scored(peer(*everything, **best)), "", "")
    return everything, scored


def tutorial(options):
    """The tutorial's names"""
    folder = options.data / "names-tutorial"
    paths = {"data.path": folder / "train.tsv", "data.test_path": folder / "test.tsv"}
    everything, scored = against_linear_peers("names", paths, options)
    predictors, times = zip(
        *(tutorial_recipe(*everything, seed) for seed in range(options.repeats)), strict=True
    )
    accuracy, f1 = zip(*map(scored, predictors), strict=True)
    row("the tutorial recipe", mean(accuracy), mean(f1), "", mean(times, 0))

    for epochs in range(1, 5):
        runs = seeds("names", paths | {"train.epochs": epochs}, options)
        if statistics.fmean(column(runs, "accuracy", "valid")) >= statistics.fmean(accuracy):
            break
    # Counting the chains is training too, so it is added, with the reading that comes before it.
    counting = timed(
        lambda: prepare(seqkit.load_config({"task": "names"}, paths)).task.fixed_weights()
    )
    histories = (seqkit.load(run["folder"]).run.json("history.json") for run in runs)
    training = [counting + history["seconds"] for history in histories]
    sooner = statistics.fmean(times) / statistics.fmean(training)
    print(
        f"\n{epochs} epochs: {mean(column(runs, 'accuracy'))} in {mean(training, 2)} s of training,"
    )
    print(f"{sooner:.0f} times sooner; the whole process takes {seconds(runs)} s")


def names(options):
    """The bundled names"""
    against_linear_peers("names", {"data.path": ROOT / "data/names"}, options)


def labels(options):
    """Other label sets: each table given with --also"""
    for path in (own for own in options.also if own.suffix != ".txt"):
        print(f"\n{path.name}\n")
        against_linear_peers("classify", {"data.path": path}, options)


def real_syllables(run):
    """Of about 200,000 sampled freely. A run's own sample is too small to show 0.01%."""
    samples = seqkit.load(run["folder"]).generate("", k=2000, samples=384, seed=0)
    syllables = [word for sample in samples for word in sample["text"].split()[:-1]]
    return statistics.fmean(map(is_syllable, syllables))


def language_rows(task, path, variants, options, order=None):
    header("", "valid", "test", "seconds", "real syllables")
    for name, settings in variants.items():
        runs = seeds(task, {"data.path": path} | settings, options)
        real = mean([*map(real_syllables, runs)], 5) if task == "pinyin" else ""
        row(
            name,
            mean(column(runs, "loss", "valid")),
            mean(column(runs, "loss")),
            seconds(runs),
            real,
        )
    if order:
        text = read_text(path)
        test_from = len(text) - runs[0]["test"]["tokens"]
        valid_until = runs[0]["valid"]["tokens"]
        valid = kneser_ney_losses(text[valid_until:test_from], text[:valid_until], order)
        best = min(valid, key=valid.get)
        test = kneser_ney_losses(text[:test_from], text[test_from:], best)[best]
        row(f"Kneser-Ney {best}-gram", f"{valid[best]:.4f}", f"{test:.4f}", "", "")


def shakespeare(options):
    """tinyshakespeare, in nats per character"""
    language_rows(
        "lm", options.data / "text/tinyshakespeare.txt", {"defaults": LAST_TENTH}, options, 9
    )


def longer(options):
    """tinyshakespeare, the longer setting"""
    language_rows(
        "lm", options.data / "text/tinyshakespeare.txt", {"longer": LAST_TENTH | LONGER}, options
    )


def variants(options):
    """tinyshakespeare, with one default changed"""
    changes = {"train.sampling=random", "model.cell=gru", "model.cell=rnn"}
    settings = {own: LAST_TENTH | dict([own.split("=")]) for own in sorted(changes)}
    language_rows("lm", options.data / "text/tinyshakespeare.txt", settings, options)


def sooner(options):
    """tinyshakespeare: the cheapest of each side's settings that reaches 1.50 on validation"""
    path = options.data / "text/tinyshakespeare.txt"

    def stock(hidden, epochs, seed):
        script = ROOT / "benchmarks/peers/stock_lm.py"
        done = process(
            sys.executable,
            script,
            path,
            f"--hidden={hidden}",
            f"--epochs={epochs}",
            f"--seed={seed}",
        )
        return *json.loads(done.printed).values(), done.seconds

    def ours(hidden, epochs, seed):
        settings = {
            "data.path": path,
            "model.hidden": hidden,
            "train.epochs": epochs,
            "train.seed": seed,
        }
        run = train("lm", LAST_TENTH | settings)
        return run["valid"]["loss"], run["test"]["loss"], run["process"]

    header("", "hidden", "epochs", "valid", "test", "seconds")
    for side, ladder in (
        (ours, [(128, 1), (192, 1), (128, 2), (192, 2), (256, 2)]),
        (stock, [(256, 1), (384, 1), (256, 2), (384, 2), (384, 3)]),
    ):
        for size in ladder:
            if (first := side(*size, 0))[0] <= 1.5:
                break
        runs = [first, *(side(*size, seed) for seed in range(1, options.repeats))]
        row(side.__name__, *size, *map(mean, zip(*runs, strict=True)))


def pinyin(options):
    """The bundled pinyin, in nats per character"""
    language_rows("pinyin", ROOT / "data/pinyin.txt.gz", {"defaults": {}}, options, 14)


def corpora(options):
    """Other corpora: each .txt given with --also"""
    for path in (own for own in options.also if own.suffix == ".txt"):
        language_rows("lm", path, {path.name: {}}, options, 12)


if __name__ == "__main__":
    main(__doc__, [tutorial, names, labels, shakespeare, longer, variants, sooner, pinyin, corpora])
