"""Training and inference speed, beside stock torch and ONNX Runtime."""

import csv
import functools
import gzip
import json
import random
import statistics
import subprocess
import sys
import time
import zlib
from pathlib import Path

import numpy as np
import polars as pl
import torch
from anyascii import anyascii
from harness import (
    CAPPED,
    LAST_TENTH,
    PEERS,
    PRECISION,
    ROOT,
    SEQKIT,
    bundled_names,
    header,
    in_turns,
    main,
    process,
    ratios,
    release_in,
    row,
    spread,
    train,
)
from peers import stock_lm, stock_names

import seqkit
from seqkit.training.batches import to_device
from seqkit.training.hardware import keep_freed_memory

SHAPES = (8, 64, 128), (64, 32, 256), (128, 64, 512)
PEER_PRECISIONS = {"fp32": []} if CAPPED else {"fp32": [], "bf16": ["--bf16"]}
TOKENS = 65


@functools.cache
def bundled(recipe):
    """A model of the default size. How long it trained makes no difference to its speed."""
    return seqkit.run(recipe, ["train.max_seconds=3", "report=false"], progress=False)


def seqkit_step(cell, hidden, batch, precision):
    backbone = seqkit.build_backbone(64, cell=cell, hidden=hidden)
    network = seqkit.Network(
        seqkit.TokenInput(TOKENS, 64), backbone, seqkit.TokenHead(hidden, TOKENS)
    )
    trainer = seqkit.Trainer(
        network, seqkit.TrainConfig(precision=precision, weight_decay=0.01, device="cpu")
    )
    return lambda: trainer.step(next(to_device([batch], trainer.device)), 1e-3)


def stock_step(cell, hidden, x, y, bf16):
    model = stock_lm.CharModel(TOKENS, cell, hidden)
    optimizer = torch.optim.AdamW(model.parameters(), fused=True)
    return lambda: stock_lm.step(
        model, optimizer, torch.from_numpy(x), torch.from_numpy(y), bf16=bf16
    )


def matmul_rate(rounds):
    """Operations a second in large products, by the fastest library at this precision."""
    a, kind = np.ones((2048, 2048), np.float32), torch.float32 if CAPPED else torch.bfloat16
    b = torch.ones(2048, 2048, dtype=kind)
    times = in_turns({"torch": lambda: b @ b, "numpy": lambda: a @ a}, rounds)
    time.sleep(0.5)  # for numpy's threads to stop spinning
    return 2 * 2048**3 / min(map(statistics.median, times.values()))


def steps(options):
    """One training step in ms, against stock torch at its best precision"""
    keep_freed_memory()  # as the trainer does; here the peers gain from it too
    rate, gains = matmul_rate(options.repeats + 2), []
    header("steps x batch x hidden", "cell", "torch", "seqkit", "ratio", "share of the matmul rate")
    for length, batch, hidden in SHAPES:
        x, y = np.random.default_rng(0).integers(TOKENS, size=(2, length, batch))
        for cell, gates in (("rnn", 1), ("gru", 3), ("lstm", 4)):
            contenders = {
                name: stock_step(cell, hidden, x, y, name == "bf16") for name in PEER_PRECISIONS
            }
            ours = seqkit_step(cell, hidden, seqkit.Batch(x.T.copy(), y.T.copy()), PRECISION)
            *theirs, ours = in_turns(contenders | {"seqkit": ours}, options.repeats + 2).values()
            theirs = min(theirs, key=statistics.median)
            gains.append(statistics.median(ratios(theirs, ours)))
            # Recurrent and output weights, forward and twice backward. Inputs are looked up.
            operations = 6 * length * batch * hidden * (gates * hidden + TOKENS)
            row(
                f"{length} x {batch} x {hidden}",
                cell,
                *(f"{1e3 * statistics.median(each):.3g}" for each in (theirs, ours)),
                spread(ratios(theirs, ours), 2),
                f"{operations / statistics.median(ours) / rate:.0%}",
            )
    print(f"\nGeometric mean: {statistics.geometric_mean(gains):.2f}")
    print(f"Matmul rate: {rate / 1e9:.0f} GFLOP/s")


def stock_run(text, *arguments):
    """The stock script's losses and seconds, at its best precision."""
    script = sys.executable, PEERS / "stock_lm.py", text
    done = min(process(*script, *arguments, *each) for each in PEER_PRECISIONS.values())
    return json.loads(done.printed) | {"process": done.seconds}


def whole_run(options):
    """A whole lm run as a process: hidden 320, one epoch of tinyshakespeare, AdamW"""
    text, gains = options.data / "text/tinyshakespeare.txt", []
    header("cell", "stock, s", "seqkit, s", "ratio", "stock loss", "seqkit loss")
    for cell, lr in (("rnn", 0.003), ("gru", 0.005), ("lstm", 0.01)):
        same = {"model.cell": cell, "model.hidden": 320, "model.dropout": 0, "data.path": text}
        training = {"epochs": 1, "optimizer": "adamw", "lr": lr, "batch_size": 32, "bptt": 64}
        same |= {f"train.{key}": value for key, value in training.items()} | LAST_TENTH
        stock = f"--cell={cell}", "--hidden=320", "--epochs=1", f"--lr={lr}"
        runs = [(stock_run(text, *stock), train("lm", same)) for _ in range(options.repeats)]
        theirs, ours = ([run["process"] for run in side] for side in zip(*runs, strict=True))
        gains.append(statistics.median(ratios(theirs, ours)))
        losses = runs[0][0]["valid"], runs[0][1]["valid"]["loss"]
        row(cell, spread(theirs), spread(ours), spread(ratios(theirs, ours), 2), *losses)
    print(f"\nGeometric mean: {statistics.geometric_mean(gains):.2f}")


def sooner(options):
    """Seconds to a validation loss, on a ladder of sizes and rates for each side"""
    Path("pinyin.txt").write_bytes(gzip.decompress((ROOT / "data/pinyin.txt.gz").read_bytes()))

    def ours(text, hidden, epochs):
        size = {"data.path": text, "model.hidden": hidden, "train.epochs": epochs}
        run = train("lm", size | LAST_TENTH)
        return run["valid"]["loss"], run["process"]

    def stock(text, hidden, epochs, lr):
        run = stock_run(text, f"--hidden={hidden}", f"--epochs={epochs}", f"--lr={lr}")
        return run["valid"], run["process"]

    ladders = {
        ours: [(128, 1), (192, 1), (128, 2), (192, 2), (256, 2), (256, 3)],
        stock: [(256, 1, 0.01), (256, 2, 0.01), (256, 2, 0.02), (256, 4, 0.01), (384, 4, 0.01)],
    }
    header("text", "goal", "side", "size", "validation loss", "seconds")
    for text, goal in (
        (options.data / "text/tinyshakespeare.txt", 1.45),
        (Path("pinyin.txt"), 1.1),
    ):
        for side, ladder in ladders.items():
            for size in ladder:
                if (found := side(text, *size))[0] <= goal:
                    break
            row(text.stem, goal, side.__name__, size, *found)


def earlier(options):
    """Default runs as processes, in turns with an earlier release"""
    header("run", "earlier, s", "now, s", "ratio", "earlier test score", "now")
    shakespeare = {"data.path": options.data / "text/tinyshakespeare.txt"} | LAST_TENTH
    names = {"data.path": "train.tsv", "data.test_path": "test.tsv"}  # the same rows for both
    with open("train.tsv", "w") as training, open("test.tsv", "w") as test:
        for file in ROOT.glob("data/names/*"):
            for name in file.read_text().splitlines():
                held_out = zlib.crc32(anyascii(name).lower().encode()) % 10 == 0
                print(name, file.stem, sep="\t", file=test if held_out else training)
    for task, settings, metric in (
        ("names", names, "accuracy"),
        (
            "pinyin",
            {"data.path": ROOT / "data/pinyin.txt.gz", "data.split": [0.9, 0.05, 0.05]},
            "loss",
        ),
        ("lm", shakespeare, "loss"),
    ):
        before = train(task, settings, command=release_in(options.earlier))
        now = train(task, settings)
        times = before["process"], now["process"]
        row(task, *times, times[1] / times[0], before["test"][metric], now["test"][metric])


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


def busy(options):
    """Training beside one busy process, against one thread on the idle machine"""
    settings = {"data.path": ROOT / "data/names", "train.epochs": 2, "report": "false"}
    alone, beside = [], []
    for _ in range(options.repeats):
        alone.append(train("names", settings | {"train.threads": 1})["seconds"])
        with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as hog:
            try:
                beside.append(train("names", settings)["seconds"])
            finally:
                hog.kill()
    header("one thread, s", "auto beside it, s", "ratio")
    row(spread(alone), spread(beside), spread(ratios(beside, alone)))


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


def commands(options):
    """Each task as whole processes, in seconds: tiny data, and ten times the bundled"""
    names = bundled_names()
    pinyin = gzip.decompress((ROOT / "data/pinyin.txt.gz").read_bytes()).decode()
    ship = np.loadtxt(ROOT / "data/ship.csv", delimiter=",", skiprows=1)[:, 1:]
    digits = dict(np.load(ROOT / "data/digits.npz"))
    header("task", "size", "run, to 2 s of training", "evaluate", "predict or score")
    for size, share in (("tiny", 0.02), ("10x", 10)):
        rows = random.Random(0).choices(names, k=int(len(names) * share))
        Path("names.tsv").write_text(
            "".join(f"{x}{'aeiounrstl'[i % 10]}\t{y}\n" for i, (x, y) in enumerate(rows))
        )
        Path("text.txt").write_text((pinyin * 10)[: int(len(pinyin) * share)])
        np.savetxt("ship.csv", np.resize(ship, (int(len(ship) * share), 3)), "%.3f", ",")
        picked = np.arange(int(5000 * share))
        np.savez(
            "digits.npz",
            x=digits["x"][picked % 5000] | (picked // 5000).astype(np.uint8)[:, None, None],
            y=digits["y"][picked % 5000],
        )
        Path("part.txt").write_text(Path("text.txt").read_text()[:200_000])
        for task, path in (
            ("names", "names.tsv"),
            ("pinyin", "text.txt"),
            ("forecast", "ship.csv"),
            ("vectors", "digits.npz"),
        ):
            metrics = train(task, {"data.path": path, "train.max_seconds": 2})
            use = [
                f"--model={metrics['folder']}",
                f"--input={'part.txt' if task == 'pinyin' else path}",
            ]
            evaluating = process(*SEQKIT, "evaluate", *use)
            using = process(
                *SEQKIT, "score" if task == "pinyin" else "predict", *use, "--output=out.csv"
            )
            row(
                task,
                size,
                *(
                    f"{each:.1f}"
                    for each in (metrics["process"], evaluating.seconds, using.seconds)
                ),
            )


if __name__ == "__main__":
    main(
        __doc__,
        [steps, whole_run, sooner, earlier, busy, reading, cold, latency, bulk, commands],
    )
