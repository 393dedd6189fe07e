"""The quality of the text tasks' defaults, beside their peers.

A peer's settings are chosen on seqkit's validation part. It then trains on that part too.
"""

import statistics
import sys

from harness import (
    LAST_TENTH,
    ROOT,
    SEQKIT,
    header,
    main,
    mean,
    paths,
    process,
    row,
    seeds,
    spread,
)
from peers import classifiers
from peers.kneser_ney import kneser_ney_losses
from peers.tutorial import tutorial as tutorial_recipe
from sklearn.metrics import accuracy_score, f1_score

import seqkit
from seqkit.data.files import read_text
from seqkit.plugins.pinyin import is_syllable
from seqkit.workflows.prepare import prepare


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
    files = {"data.path": folder / "train.tsv", "data.test_path": folder / "test.tsv"}
    everything, scored = against_linear_peers("names", files, options)
    predictors, times = zip(
        *(tutorial_recipe(*everything, seed) for seed in range(options.repeats)), strict=True
    )
    accuracy, f1 = zip(*map(scored, predictors), strict=True)
    row("the tutorial recipe", mean(accuracy), mean(f1), "", mean(times, 0))

    # The bundled model has never learnt this set.
    model = seqkit.run("names", progress=False)
    accuracy, _ = scored(lambda texts: [result["label"] for result in model.predict(texts)])
    print(f"\nThe bundled model gets {accuracy:.1%} of the test names right.")


def names(options):
    """The bundled names"""
    against_linear_peers("names", {"data.path": ROOT / "data/names"}, options)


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


def pinyin(options):
    """The bundled pinyin, in nats per character"""
    language_rows("pinyin", ROOT / "data/pinyin.txt.gz", {"defaults": {}}, options, 14)


def first_names(options):
    """A list of first names: nats per character, and the time for 1,000 new ones"""
    files = paths(options.data / "panel/lm/first-names", ".txt")
    runs = seeds("lm", files, options)
    losses = kneser_ney_losses(*map(read_text, files.values()), 9)
    print(f"seqkit {mean(column(runs, 'loss'))} in {seconds(runs)} s")
    print(f"The best Kneser-Ney model on the test file: {min(losses.values()):.4f}")
    new = "--line", "--samples=1000", "--k=20", "--unique", f"--exclude={files['data.path']}"
    shares = [
        process(*SEQKIT, "generate", f"--model={runs[0]['folder']}", *new).seconds
        / process(sys.executable, "-c", "import torch").seconds
        for _ in range(5)
    ]
    print(f"1,000 new names, as a share of `import torch`: {spread(shares, 2)}")


def corpora(options):
    """Other corpora: each .txt given with --also"""
    for path in (each for each in options.also if each.suffix == ".txt"):
        language_rows("lm", path, {path.name: {}}, options, 12)


if __name__ == "__main__":
    main(__doc__, [tutorial, names, shakespeare, pinyin, first_names, corpora])
