"""Every task through the command line, Python and HTTP, on tiny and on large data."""

import gzip
import itertools
import json
import random
import string
from fnmatch import fnmatch
from pathlib import Path

import numpy as np
from harness import ROOT, SEQKIT, bundled_names, header, main, process, row, timed
from serving import serving

import seqkit

SIZES = {"tiny": 0.02, "10x": 10}  # as multiples of the bundled data
MOST_INPUTS = 20_000  # to predict for
PER_REQUEST = 1000


def lines_of(name):
    content = (ROOT / "data" / name).read_bytes()
    return (gzip.decompress(content) if name.endswith(".gz") else content).decode().splitlines()


def resampled(rows, share):
    return random.Random(0).choices(rows, k=int(len(rows) * share))


def endings():
    """Endless letters that keep resampled rows from being copies, which are answered once."""
    rng = random.Random(1)
    while True:
        yield "".join(rng.choices(string.ascii_lowercase, k=2))


def written(name, lines):
    Path(name).write_text("\n".join(lines) + "\n", "utf-8")
    return name


def pairs(rows, share, name="pairs.tsv"):
    rows = [(x + end, y) for (x, y), end in zip(resampled(rows, share), endings(), strict=False)]
    return {"data": {"path": written(name, map("\t".join, rows))}}, [x for x, _ in rows]


def classify(share):
    return pairs([line.rsplit(",", 1) for line in lines_of("requests-intents.csv")[1:]], share)


def names(share):
    return pairs(bundled_names(), share)


def transduce(share):
    return pairs([line.split("\t") for line in lines_of("pronunciations.tsv")[1:]], share)


def tag(share):
    sentences = "\n".join(lines_of("requests-slots.conll")).strip().split("\n\n")
    both = zip(resampled(sentences, share), endings(), strict=False)
    sentences = [f"{sentence}\n{end} O\n" for sentence, end in both]
    texts = [" ".join(each.split()[::2]) for each in sentences]
    return {"data": {"path": written("tags.conll", sentences)}}, texts


def joint(share):
    (intents, _), (slots, texts) = classify(share), tag(share)
    return {
        "tasks": {"intent": {"task": "classify"} | intents, "slots": {"task": "tag"} | slots}
    }, texts


def text(name, share):
    lines = resampled(lines_of(name), share)
    return {"data": {"path": written("text.txt", lines)}}, lines


def lm(share):
    return text("hanzi.txt.gz", share)


def pinyin(share):
    return text("pinyin.txt.gz", share)


def hanzi(share):
    return lm(share)[0], resampled(lines_of("pinyin.txt.gz"), share / 250)


def forecast(share):
    ship = np.loadtxt(ROOT / "data/ship.csv", delimiter=",", skiprows=1)[:, 1:]
    rows = np.resize(ship, (int(len(ship) * share), 3))
    np.savetxt("ship.csv", rows, "%.3f", ",")
    return {"data": {"path": "ship.csv"}}, rows


def vectors(share):
    digits = dict(np.load(ROOT / "data/digits.npz"))
    rounds, picked = np.divmod(np.arange(int(5000 * share)), 5000)
    images = digits["x"][picked] | rounds.astype(np.uint8)[:, None, None]
    np.savez("digits.npz", x=images, y=digits["y"][picked])
    return {"data": {"path": "digits.npz"}}, images


def input_file(task, inputs):
    if task is vectors:
        np.save("inputs.npy", inputs)
        return "inputs.npy"
    if task is forecast:
        np.savetxt("inputs.csv", inputs, "%.3f", ",")
        return "inputs.csv"
    return written("inputs.txt", inputs)


def labelled_file(task, recipe, count):
    """What to evaluate on: all the data or, of a corpus, as many lines as there are inputs."""
    path = (recipe["tasks"]["slots"] if task is joint else recipe)["data"]["path"]
    if task in (lm, pinyin, hanzi):
        return written("part.txt", Path(path).read_text("utf-8").splitlines()[:count])
    return path


def by_command(recipe, folder, verb, labelled, inputs):
    Path("job.yaml").write_text(json.dumps(recipe))
    commands = (
        ["run", "job.yaml", f"--out={folder}"],
        ["evaluate", f"--model={folder}", f"--input={labelled}"],
        [verb, f"--model={folder}", f"--input={inputs}", "--output=out.csv"],
    )
    return [process(*SEQKIT, *command).seconds for command in commands]


def by_python(recipe, folder, verb, labelled, inputs):
    model = seqkit.load(folder)
    return [
        timed(lambda: seqkit.run(recipe, progress=False)),
        timed(lambda: model.evaluate(labelled)),
        timed(lambda: getattr(model, verb)(inputs)),
    ]


def by_http(folder, verb, inputs, size):
    inputs = inputs.tolist() if isinstance(inputs, np.ndarray) else inputs
    bodies = [json.dumps({"inputs": inputs[i : i + size]}) for i in range(0, len(inputs), size)]
    with serving(*SEQKIT, "serve", "--model", folder, "--port") as client:
        sent = {"headers": {"Content-Type": "application/json"}, "timeout": None}
        return timed(
            lambda: [
                client.post(f"/{verb}", content=each, **sent).raise_for_status() for each in bodies
            ]
        )


def every_task(options):
    """Seconds to run (with training cut to two), to evaluate, and to predict or score"""
    header("task", "size", "inputs", "command line", "Python", "HTTP")
    tasks = classify, names, tag, joint, transduce, lm, pinyin, hanzi, forecast, vectors
    for task, (size, share) in itertools.product(tasks, SIZES.items()):
        if not fnmatch(task.__name__, options.only):
            continue
        recipe, inputs = task(share)
        recipe |= {"task": task.__name__, "train": {"max_seconds": 2}}
        inputs, verb = inputs[:MOST_INPUTS], "score" if task in (lm, pinyin) else "predict"
        given = f"{task.__name__}-{size}", verb, labelled_file(task, recipe, len(inputs))
        times = (
            by_command(recipe, *given, input_file(task, inputs)),
            by_python(recipe, *given, inputs),
            [by_http(*given[:2], inputs, len(inputs) if task is forecast else PER_REQUEST)],
        )
        row(
            task.__name__,
            size,
            len(inputs),
            *(", ".join(f"{s:.2f}" for s in each) for each in times),
        )


if __name__ == "__main__":
    main(__doc__, [every_task])
