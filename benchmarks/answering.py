"""Start-up and inference speed, beside `import torch` and ONNX Runtime."""

import csv
import random
import statistics
import sys
from pathlib import Path

import numpy as np
import polars as pl
import torch
from harness import (
    PEERS,
    ROOT,
    SEQKIT,
    bundled,
    bundled_names,
    header,
    in_turns,
    main,
    process,
    ratios,
    row,
    spread,
)
from peers import stock_lm, stock_names


def reading(options):
    """`check` on a million rows with day-first times, against polars reading and parsing them"""
    times = np.datetime64("2019-01-01T00:00", "ms") + np.arange(10**6) * 60_000
    table = pl.DataFrame({"time": times, "y": np.random.default_rng(0).normal(50, 5, 10**6)})
    table.write_csv("rows.csv", datetime_format="%d/%m/%Y %H:%M", float_precision=2)
    Path("rows.yaml").write_text("task: forecast\ndata: {path: rows.csv}")
    script = "import polars; polars.read_csv('rows.csv')['time'].str.to_datetime('%d/%m/%Y %H:%M')"
    runs = [
        (
            process(sys.executable, "-c", script).seconds,
            process(*SEQKIT, "check", "rows.yaml").seconds,
        )
        for _ in range(options.repeats)
    ]
    theirs, ours = zip(*runs, strict=True)
    print(
        f"polars {spread(theirs)} s, seqkit {spread(ours)} s, ratio {spread(ratios(ours, theirs))}"
    )


def cold(options):
    """Commands from a cold start, as a share of `python -c "import torch"`"""
    names, pinyin = (f"--model={bundled(recipe).folder}" for recipe in ("names", "pinyin"))
    commands = [["predict", names, "Satoshi"], ["generate", pinyin, "--prefix=ni", "--k=5"]]
    commands += [["score", pinyin, "ni hao"]]
    texts = dict.fromkeys(["slots", "requests"], "play some jazz") | {
        "pronounce": "tomato",
        "hanzi": "nihao",
    }
    commands += [
        ["predict", f"--model={bundled(name).folder}", text] for name, text in texts.items()
    ]
    np.save("digit.npy", np.load(ROOT / "data/digits.npz")["x"][:1])
    for name, path in (("digits", "digit.npy"), ("weather", ROOT / "data/weather.csv")):
        commands += [["predict", f"--model={bundled(name).folder}", f"--input={path}"]]
    Path("tiny.tsv").write_text("".join(f"{x}\t{y}\n" for x, y in bundled_names()[::250][:200]))
    Path("tiny.yaml").write_text("task: classify\ndata: {path: tiny.tsv}\ntrain: {epochs: 1}")
    commands += [["run", "tiny.yaml"]]
    runs = [
        [
            process(sys.executable, "-c", "import torch"),
            *(process(*SEQKIT, *each) for each in commands),
        ]
        for _ in range(options.repeats + 2)
    ]
    seconds, megabytes = np.array([[each[:2] for each in turn] for turn in runs]).T
    header("command", "seconds", "share of time", "share of memory")
    for i, name in enumerate(["import torch", *(" ".join(each[:2]) for each in commands)]):
        row(
            name,
            spread(seconds[i]),
            spread(seconds[i] / seconds[0], 2),
            spread(megabytes[i] / megabytes[0], 2),
        )


def latency(options):
    """From Python, in µs: a name against plain ONNX Runtime, a token against eager torch"""
    names, pinyin = bundled("names"), bundled("pinyin")
    stock_name = stock_names.predictor(names.folder, threads=1)
    language = stock_lm.CharModel(len(pinyin.task.vocab), "lstm", pinyin.config.model.hidden).eval()

    @torch.inference_mode()
    def stock_text():
        token, state = torch.tensor([[2]]), None
        for _ in range(200):
            scores, state = language(token, state)
            token = scores.argmax(2)

    header("", "stock", "seqkit", "ratio")
    most = torch.get_num_threads()
    for what, count, theirs, ours in (
        ("one name", 1, lambda: stock_name(["Satoshi"]), lambda: names.predict(["Satoshi"])),
        ("one token", 200, stock_text, lambda: pinyin.generate("", 200)),
    ):
        tries = []
        for threads in (1, most):
            torch.set_num_threads(threads)
            tries.append(in_turns({"stock": theirs, "seqkit": ours}, options.repeats + 4))
        times = min(tries, key=lambda each: statistics.median(each["stock"]))
        row(
            what,
            *(1e6 * statistics.median(each) / count for each in times.values()),
            spread(ratios(*times.values()), 2),
        )


def bulk(options):
    """Names from a file to a file, as processes"""
    folder, rng = bundled("names").folder, random.Random(0)
    real = [name for name, _ in bundled_names() if name.isascii() and name.isalpha()]
    rng.shuffle(real)
    made_up = list(
        dict.fromkeys(rng.choice(real)[:4] + rng.choice(real)[-4:] for _ in range(900_000))
    )
    zipf = rng.choices(real, [1 / rank for rank in range(1, len(real) + 1)], k=200_000)
    header("200,000 names", "ONNX Runtime, s", "seqkit, s", "ratio", "same labels", "MB")
    ours = [*SEQKIT, "predict", f"--model={folder}", "--input=in.txt", "--output=seqkit.csv"]
    for what, names in (("all different", made_up[:200_000]), ("repeating by Zipf's law", zipf)):
        Path("in.txt").write_text("\n".join(names))
        theirs = sys.executable, PEERS / "stock_names.py", folder, "in.txt", "peer.csv"
        runs = [[process(*theirs), process(*ours)] for _ in range(options.repeats)]
        seconds = np.array([[each.seconds for each in turn] for turn in runs]).T
        labels = [
            [each[1] for each in csv.reader(Path(name).read_text().splitlines())]
            for name in ("peer.csv", "seqkit.csv")
        ]
        same = np.mean(np.array(labels[0]) == labels[1][1:])
        row(
            what,
            *map(spread, seconds),
            spread(seconds[0] / seconds[1], 2),
            f"{same:.2%}",
            runs[0][1].megabytes,
        )
    Path("in.txt").write_text("\n".join(made_up[:600_000]))
    print(f"\nWith 600,000 different names: {process(*ours).megabytes:.0f} MB")


if __name__ == "__main__":
    main(__doc__, [reading, cold, latency, bulk])
