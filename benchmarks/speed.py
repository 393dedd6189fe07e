"""Training speed, beside stock torch and an earlier release."""

import gzip
import itertools
import json
import math
import statistics
import subprocess
import sys
import time
import zlib
from fnmatch import fnmatch
from pathlib import Path

import numpy as np
import torch
from anyascii import anyascii
from harness import (
    CAPPED,
    LAST_TENTH,
    PEERS,
    ROOT,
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
from peers import stock_lm

import seqkit
from seqkit.config import flatten
from seqkit.training.batches import to_device
from seqkit.training.hardware import keeping_freed_memory

SHAPES = (8, 64, 128), (64, 32, 256), (128, 64, 512)
PEER_PRECISIONS = {"fp32": []} if CAPPED else {"fp32": [], "bf16": ["--bf16"]}
OUR_PRECISIONS = ("int16", "fp32") if CAPPED else ("bf16",)  # the first is the default
GATES = {"rnn": 1, "gru": 3, "lstm": 4}
TOKENS = 65


def seqkit_trainer(cell, hidden, **settings):
    backbone = seqkit.build_backbone(64, cell=cell, hidden=hidden)
    network = seqkit.Network(
        seqkit.TokenInput(TOKENS, 64), backbone, seqkit.TokenHead(hidden, TOKENS)
    )
    return seqkit.Trainer(network, seqkit.TrainConfig(weight_decay=0.01, **settings))


def seqkit_step(cell, hidden, batch, precision):
    trainer = seqkit_trainer(cell, hidden, precision=precision, device="cpu")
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


@keeping_freed_memory()  # as the trainer does; here the peers gain from it too
def steps(options):
    """One training step in ms, against stock torch at its best precision"""
    gains = {precision: [] for precision in OUR_PRECISIONS}
    header(
        "steps x batch x hidden",
        "cell",
        "precision",
        "torch",
        "seqkit",
        "ratio",
        "share",
        "of GFLOP/s",
    )
    for (length, batch, hidden), (cell, gates) in itertools.product(SHAPES, GATES.items()):
        x, y = np.random.default_rng(0).integers(TOKENS, size=(2, length, batch))
        stock = {
            ("stock", name): stock_step(cell, hidden, x, y, name == "bf16")
            for name in PEER_PRECISIONS
        }
        given = seqkit.Batch(x.T.copy(), y.T.copy())
        ours = {name: seqkit_step(cell, hidden, given, name) for name in OUR_PRECISIONS}
        rate, times = matmul_rate(options.repeats), in_turns(stock | ours, options.repeats + 2)
        theirs = min(map(times.get, stock), key=statistics.median)
        # Recurrent and output weights, forward and twice backward. Inputs are looked up.
        operations = 6 * length * batch * hidden * (gates * hidden + TOKENS)
        for name in ours:
            gains[name].append(statistics.median(ratios(theirs, times[name])))
            row(
                f"{length} x {batch} x {hidden}",
                cell,
                name,
                *(f"{1e3 * statistics.median(each):.3g}" for each in (theirs, times[name])),
                spread(ratios(theirs, times[name]), 2),
                f"{operations / statistics.median(times[name]) / rate:.0%}",
                f"{rate / 1e9:.0f}",
            )
    print_means(gains)


def print_means(gains):
    for precision, each in gains.items():
        print(f"\nGeometric mean in {precision}: {statistics.geometric_mean(each):.2f}")


def stock_run(text, *arguments):
    """The stock script's losses and seconds, at its best precision."""
    script = sys.executable, PEERS / "stock_lm.py", text
    done = min(process(*script, *arguments, *each) for each in PEER_PRECISIONS.values())
    return json.loads(done.printed) | {"process": done.seconds}


def whole_run(options):
    """A whole lm run as a process: hidden 320, one epoch of tinyshakespeare, AdamW"""
    text = options.data / "text/tinyshakespeare.txt"
    gains = {precision: [] for precision in OUR_PRECISIONS}
    header("cell", "precision", "stock, s", "seqkit, s", "ratio", "stock loss", "seqkit loss")
    for cell, lr in (("rnn", 0.003), ("gru", 0.005), ("lstm", 0.01)):
        model = {"cell": cell, "hidden": 320, "dropout": 0, "markov": 0}
        training = {"epochs": 1, "optimizer": "adamw", "lr": lr, "batch_size": 32, "bptt": 64}
        training["weight_decay"] = 0.1
        same = flatten({"model": model, "train": training}) | {"data.path": text} | LAST_TENTH
        stock = f"--cell={cell}", "--hidden=320", "--epochs=1", f"--lr={lr}"
        turns = [
            {"stock": stock_run(text, *stock)}
            | {name: train("lm", same | {"train.precision": name}) for name in gains}
            for _ in range(options.repeats)
        ]
        for name in gains:
            theirs, ours = ([turn[side]["process"] for turn in turns] for side in ("stock", name))
            gains[name].append(statistics.median(ratios(theirs, ours)))
            losses = turns[0]["stock"]["valid"], turns[0][name]["valid"]["loss"]
            row(cell, name, spread(theirs), spread(ours), spread(ratios(theirs, ours), 2), *losses)
    print_means(gains)


def sooner(options):
    """Seconds to 0.2.0's validation loss. The stock script is given up at three times seqkit's"""
    Path("pinyin.txt").write_bytes(gzip.decompress((ROOT / "data/pinyin.txt.gz").read_bytes()))

    def ours(text, hidden, epochs):
        size = {"data.path": text, "model.hidden": hidden, "train.epochs": epochs}
        run = train("lm", size | LAST_TENTH)
        return run["valid"]["loss"], run["process"]

    def stock(text, hidden, epochs, lr):
        run = stock_run(text, f"--hidden={hidden}", f"--epochs={epochs}", f"--lr={lr}")
        return run["valid"], run["process"]

    def climb(side, ladder, text, goal, most_seconds):
        for size in ladder:
            loss, seconds = side(text, *size)
            row(text.stem, goal, side.__name__, size, loss, seconds)
            if loss <= goal or seconds > most_seconds:
                break
        return seconds

    our_ladder = (256, 3), (320, 3), (384, 3)
    stock_ladder = (256, 2, 0.01), (256, 2, 0.02), (256, 5, 0.01), (384, 5, 0.02), (512, 6, 0.02)
    header("text", "goal", "side", "size", "validation loss", "seconds")
    for text, goal in (
        (options.data / "text/tinyshakespeare.txt", 1.352),
        (Path("pinyin.txt"), 1.028),
    ):
        if fnmatch(text.stem, options.only):
            seconds = climb(ours, our_ladder, text, goal, math.inf)
            climb(stock, stock_ladder, text, goal, 3 * seconds)


def earlier(options):
    """Default runs as processes, in turns with an earlier release"""
    header("run", "earlier, s", "now, s", "ratio", "earlier test", "now", "earlier valid")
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
        if not fnmatch(task, options.only):
            continue
        # 0.2.0 would choose bf16 by the processor's flags, whatever the libraries are held to.
        plain = {"train.precision": "fp32"} if CAPPED else {}
        before = train(task, settings | plain, command=release_in(options.earlier))
        now = train(task, settings)
        times = before["process"], now["process"]
        scores = before["test"][metric], now["test"][metric], before["valid"].get("loss", "")
        row(task, *times, times[1] / times[0], *scores)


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


if __name__ == "__main__":
    main(__doc__, [steps, whole_run, sooner, earlier, busy])
