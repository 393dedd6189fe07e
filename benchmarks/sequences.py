"""Tagging, transduction, joint models and the input method, beside their peers."""

import json
import statistics
from pathlib import Path

from harness import (
    ROOT,
    SEQKIT,
    header,
    main,
    mean,
    paths,
    peer,
    process,
    row,
    seeds,
    sets,
    timed,
    train,
)
from peers.trigram import TrigramDecoder

import seqkit
from seqkit.workflows.prepare import prepare

# Word error rates of the ensemble that was the baseline of SIGMORPHON 2021, task 1.
PUBLISHED = {"g2p-dut": 14.7, "g2p-fre": 8.5, "g2p-ita": 19.0, "g2p-kor": 16.3}


def tag_error(metrics):
    return 100 * (1 - metrics.get("f1", metrics["accuracy"]))


def tags(options):
    """Tagging: 100 less span F1, or else wrong tags in percent"""
    header("set", "seqkit", "CRFsuite", "seconds", "CRFsuite's seconds")
    ratios = []
    for folder in sets(options, "tag"):
        runs = seeds("tag", paths(folder, ".conll"), options)
        errors = [tag_error(run["test"]) for run in runs]
        theirs, seconds = peer(options, "crfsuite", folder)
        ours = mean([run["process"] for run in runs], 0)
        row(folder.name, mean(errors, 2), f"{100 * theirs:.2f}", ours, f"{seconds:.0f}")
        ratios.append(statistics.fmean(errors) / 100 / theirs)
    print(f"\nRatio of errors: {statistics.geometric_mean(ratios):.3f}")


def joint(options):
    """SNIPS: errors in percent, from one joint run and from two single ones"""
    folder = options.data / "panel/tag/snips"
    files = {"intent": paths(folder, "-intents.csv"), "slots": paths(folder, ".conll")}
    kinds = {"intent": "classify", "slots": "tag"}
    tasks = {
        name: {"task": kinds[name], "data": {key[5:]: str(path) for key, path in each.items()}}
        for name, each in files.items()
    }
    Path("joint.yaml").write_text(json.dumps({"task": "joint", "tasks": tasks}))
    header("", "intents", "slots", "seconds")
    for seed in range(options.repeats):
        done = process(*SEQKIT, "run", "joint.yaml", f"--set=train.seed={seed}", "--json")
        together = json.loads(done.printed)["test"]
        row("joint", *(tag_error(together[name]) for name in files), done.seconds)
        alone = [train(kinds[name], each | {"train.seed": seed}) for name, each in files.items()]
        row("single", *(tag_error(run["test"]) for run in alone), sum(x["process"] for x in alone))


def pronunciations(options):
    """Spelling to pronunciation: wrong words in percent"""
    header("set", "seqkit", "published ensemble", "seconds")
    for folder in sets(options, "transduce"):
        runs = seeds("transduce", paths(folder, ".tsv"), options)
        errors = [100 * run["test"]["word_error_rate"] for run in runs]
        seconds = mean([run["process"] for run in runs], 0)
        row(folder.name, mean(errors, 1), PUBLISHED.get(folder.name, ""), seconds)


def hanzi(options):
    """Toneless pinyin to characters, on held-out bundled sentences"""
    settings = {"data.path": ROOT / "data/hanzi.txt.gz", "data.split": [0.94, 0.03, 0.03]}
    runs = seeds("hanzi", settings, options)
    training, valid, test = prepare(seqkit.load_config({"task": "hanzi"}, settings)).parts.values()
    decoder = TrigramDecoder(training + valid)
    pairs = [pair for each in test for pair in zip(each, decoder(each), strict=True) if pair[0]]
    header("", "wrong characters", "seconds")
    errors = [100 * run["test"]["character_error_rate"] for run in runs]
    row("seqkit", mean(errors, 2), mean([run["process"] for run in runs], 0))
    row("Kneser-Ney trigram", 100 * statistics.fmean(a[0] != b[:1] for a, b in pairs), "")

    model = seqkit.load(runs[0]["folder"])
    typed = ["".join(x[1:] for x in each[:10]) for each in test if len(each) > 9 and all(each[:10])]
    times = [timed(lambda text=text: model.predict([text])) for text in typed]
    print(f"\nTen syllables without spaces: {1e3 * statistics.median(times):.1f} ms")


if __name__ == "__main__":
    main(__doc__, [tags, joint, pronunciations, hanzi])
