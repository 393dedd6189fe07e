"""Training and inference speed, beside stock torch, JAX and ONNX Runtime."""

import csv
import functools
import gzip
import json
import random
import statistics
import subprocess
import sys
from pathlib import Path

import numpy as np
import torch
from harness import ROOT, SEQKIT, header, in_turns, main, process, ratios, row, spread, train
from peers import stock_lm, stock_names
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

import seqkit
from seqkit.training.batches import feed
from seqkit.training.hardware import keep_freed_memory

PEERS = ROOT / "benchmarks/peers"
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
    return lambda: trainer.step(next(feed([batch], trainer.device)), 1e-3)


def stock_step(cell, hidden, x, y, bf16):
    model = stock_lm.CharModel(TOKENS, cell, hidden)
    optimizer = torch.optim.AdamW(model.parameters(), fused=True)
    return lambda: stock_lm.step(
        model, optimizer, torch.from_numpy(x), torch.from_numpy(y), bf16=bf16
    )


def steps(options):
    """One training step, in ms"""
    from peers.jax_step import make_step

    keep_freed_memory()  # as the trainer does; here the peers gain from it too
    names = ["torch", "JAX", "torch bf16", "seqkit fp32", "seqkit"]
    header("steps x batch x hidden", "cell", *names, "default", "both fp32", "both bf16")
    gains = []
    for length, batch, hidden in ((8, 64, 128), (64, 32, 256), (128, 64, 512)):
        x, y = np.random.default_rng(0).integers(TOKENS, size=(2, length, batch))
        ours = seqkit.Batch(x.T.copy(), y.T.copy())
        for cell in stock_lm.CELLS:
            contenders = [
                stock_step(cell, hidden, x, y, bf16=False),
                make_step(cell, hidden, TOKENS, x, y),
                stock_step(cell, hidden, x, y, bf16=True),
                seqkit_step(cell, hidden, ours, "fp32"),
                seqkit_step(cell, hidden, ours, "auto"),
            ]
            times = in_turns(dict(zip(names, contenders, strict=True)), options.repeats + 2)
            medians = {name: statistics.median(own) for name, own in times.items()}
            pairs = [
                (min(names[:2], key=medians.get), "seqkit"),
                ("torch", "seqkit fp32"),
                ("torch bf16", "seqkit"),
            ]
            found = [ratios(times[theirs], times[own]) for theirs, own in pairs]
            gains.append(statistics.median(found[0]))
            milliseconds = (f"{1e3 * own:.3g}" for own in medians.values())
            row(
                f"{length} x {batch} x {hidden}",
                cell,
                *milliseconds,
                *(spread(own, 2) for own in found),
            )
    print(f"\nGeometric mean at default settings: {statistics.geometric_mean(gains):.2f}")


def ragged(options):
    """Forward and backward through 64 bidirectional rows of 2 to 32 steps, hidden 192"""
    keep_freed_memory()
    header("cell", "packed, ms", "ratio in fp32", "ratio in bf16")
    x = torch.randn(32, 64, 64, requires_grad=True)
    lengths = torch.from_numpy(np.random.default_rng(0).integers(2, 33, 64))

    def packed(backbone):
        outputs, _ = backbone.rnn(pack_padded_sequence(x, lengths, enforce_sorted=False))
        pad_packed_sequence(outputs)[0].sum().backward()

    def ours(backbone, bf16):
        with torch.autocast("cpu", enabled=bf16):
            backbone(x, lengths)[0].sum().backward()

    for cell in stock_lm.CELLS:
        own = seqkit.build_backbone(64, cell=cell, hidden=192, bidirectional=True)
        contenders = {bf16: functools.partial(ours, own, bf16) for bf16 in (False, True)}
        times = in_turns(
            contenders | {"packed": functools.partial(packed, own)}, options.repeats + 4
        )
        gains = (spread(ratios(times["packed"], times[bf16]), 2) for bf16 in (False, True))
        row(cell, 1e3 * statistics.median(times["packed"]), *gains)


def whole_run(options):
    """A whole lm run as a process: hidden 384, two epochs of tinyshakespeare, AdamW"""
    text, gains = options.data / "text/tinyshakespeare.txt", []
    header("cell", "stock, s", "seqkit, s", "ratio", "stock loss", "seqkit loss")
    for cell, lr in (("rnn", 0.003), ("gru", 0.005), ("lstm", 0.01)):
        same = {"model.cell": cell, "model.hidden": 384, "model.dropout": 0, "train.epochs": 2}
        same |= {
            "train.optimizer": "adamw",
            "train.lr": lr,
            "train.batch_size": 32,
            "train.bptt": 64,
        }
        theirs, ours = [], []
        for _ in range(options.repeats):
            stock = process(
                sys.executable,
                PEERS / "stock_lm.py",
                text,
                f"--cell={cell}",
                "--epochs=2",
                f"--lr={lr}",
            )
            metrics = train("lm", same | {"data.path": text, "data.split": [0.85, 0.05, 0.1]})
            theirs.append(stock.seconds)
            ours.append(metrics["process"])
        gains.append(statistics.median(ratios(theirs, ours)))
        losses = json.loads(stock.printed)["valid"], metrics["valid"]["loss"]
        row(cell, spread(theirs), spread(ours), spread(ratios(theirs, ours), 2), *losses)
    print(f"\nGeometric mean: {statistics.geometric_mean(gains):.2f}")


def precision(options):
    """Validation figures in each precision, on shortened recipes"""
    header("recipe", "metric", "fp32", "bf16")
    brief = {"names": {"train.epochs": 3}, "pinyin": {"train.epochs": 1, "model.hidden": 128}}
    for recipe in ("names", "pinyin", "weather", "ship", "digits"):
        settings = brief.get(recipe, {}) | {"report": False}
        models = [
            seqkit.run(recipe, settings | {"train.precision": own}, progress=False)
            for own in ("fp32", "bf16")
        ]
        metric = models[0].task.ranked_by[0]
        row(recipe, metric, *(model.metrics["valid"][metric] for model in models))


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
    commands += [["score", pinyin, "ni hao"], ["--help"], ["list"]]
    runs = [
        [
            process(sys.executable, "-c", "import torch"),
            *(process(*SEQKIT, *own) for own in commands),
        ]
        for _ in range(options.repeats + 2)
    ]
    seconds, megabytes = np.array([[own[:2] for own in turn] for turn in runs]).T
    header("command", "seconds", "share of time", "share of memory")
    for i, name in enumerate(["import torch", *(own[0] for own in commands)]):
        row(
            name,
            spread(seconds[i]),
            spread(seconds[i] / seconds[0], 2),
            spread(megabytes[i] / megabytes[0], 2),
        )


def latency(options):
    """From Python, against eager stock torch on its faster thread count, in µs"""
    names, pinyin = bundled("names"), bundled("pinyin")
    stock_name = stock_names.predictor(names.folder, "torch")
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
        times = min(tries, key=lambda own: statistics.median(own["stock"]))
        row(
            what,
            *(1e6 * statistics.median(own) / count for own in times.values()),
            spread(ratios(*times.values()), 2),
        )


def bulk(options):
    """Names from a file to a file, as processes"""
    folder, rng = bundled("names").folder, random.Random(0)
    lines = (
        line for path in sorted(ROOT.glob("data/names/*")) for line in path.read_text().splitlines()
    )
    real = [name for name in lines if name.isascii() and name.isalpha()]
    rng.shuffle(real)
    made_up = list(
        dict.fromkeys(rng.choice(real)[:4] + rng.choice(real)[-4:] for _ in range(900_000))
    )
    zipf = rng.choices(real, [1 / rank for rank in range(1, len(real) + 1)], k=200_000)
    header(
        "200,000 names", "torch, s", "ONNX Runtime, s", "seqkit, s", "ratio", "same labels", "MB"
    )
    ours = [*SEQKIT, "predict", f"--model={folder}", "--input=in.txt", "--output=seqkit.csv"]
    for what, names in (("all different", made_up[:200_000]), ("repeating by Zipf's law", zipf)):
        Path("in.txt").write_text("\n".join(names))
        commands = [
            [sys.executable, PEERS / "stock_names.py", folder, own, "in.txt", "peer.csv"]
            for own in ("torch", "onnx")
        ]
        runs = [[process(*own) for own in (*commands, ours)] for _ in range(options.repeats)]
        seconds = np.array([[own.seconds for own in turn] for turn in runs]).T
        labels = [
            [own[1] for own in csv.reader(Path(name).read_text().splitlines())]
            for name in ("peer.csv", "seqkit.csv")
        ]
        same = np.mean(np.array(labels[0]) == labels[1][1:])
        best = min(seconds[:2], key=np.median)
        row(
            what,
            *map(spread, seconds),
            spread(best / seconds[2], 2),
            f"{same:.2%}",
            runs[0][2].megabytes,
        )
    Path("in.txt").write_text("\n".join(made_up[:600_000]))
    print(f"\nWith 600,000 different names: {process(*ours).megabytes:.0f} MB")


def reporting(options):
    """What the report adds to a default run, as processes"""
    header("recipe", "seconds in all", "for the report", "added")
    for recipe in ("names", "weather", "digits"):
        done = process(*SEQKIT, "run", recipe, "--json")
        run = Path(json.loads(done.printed)["folder"])
        # The report is all that is written between these two.
        before, after = ((run / name).stat().st_mtime for name in ("metrics.json", "manifest.json"))
        row(
            recipe,
            done.seconds,
            after - before,
            f"{(after - before) / (done.seconds - after + before):.0%}",
        )


def commands(options):
    """Each task as whole processes, in seconds: tiny data, and ten times the bundled"""
    names = [
        (x, path.stem) for path in ROOT.glob("data/names/*") for x in path.read_text().splitlines()
    ]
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
                *(f"{own:.1f}" for own in (metrics["process"], evaluating.seconds, using.seconds)),
            )


if __name__ == "__main__":
    main(
        __doc__,
        [steps, ragged, whole_run, precision, busy, cold, latency, bulk, reporting, commands],
    )
