"""Training on a CUDA GPU, beside a stock cuDNN loop."""

import functools
import itertools
import statistics

import numpy as np
import torch
from harness import LAST_TENTH, ROOT, header, in_turns, main, ratios, row, spread, train
from peers import stock_lm
from speed import GATES, SHAPES, TOKENS, seqkit_trainer

import seqkit
from seqkit.training.batches import to_device

STEPS = 50  # between two waits for the GPU


def seqkit_steps(cell, hidden, x, y):
    trainer = seqkit_trainer(cell, hidden, device="cuda")
    batch = seqkit.Batch(x.T.copy(), y.T.copy(), continues=True)
    on_device = next(to_device([batch], trainer.device))
    while True:
        for _ in range(STEPS):
            trainer.step(on_device, 1e-3)
        yield torch.cuda.synchronize()


def stock_steps(cell, hidden, x, y, autocast):
    model = stock_lm.CharModel(TOKENS, cell, hidden).cuda()
    optimizer = torch.optim.AdamW(model.parameters(), fused=True)
    x, y, state = torch.from_numpy(x).cuda(), torch.from_numpy(y).cuda(), None
    while True:
        for _ in range(STEPS):
            state = stock_lm.step(model, optimizer, x, y, state, autocast)
        yield torch.cuda.synchronize()


def steps(options):
    """One training step in ms, against stock torch with or without autocast, whichever is faster"""
    header("steps x batch x hidden", "cell", "torch", "with autocast", "seqkit", "ratio")
    gains = []
    for (length, batch, hidden), cell in itertools.product(SHAPES, GATES):
        job = cell, hidden, *np.random.default_rng(0).integers(TOKENS, size=(2, length, batch))
        loops = stock_steps(*job, False), stock_steps(*job, True), seqkit_steps(*job)
        turns = {i: functools.partial(next, loop) for i, loop in enumerate(loops)}
        *stock, ours = in_turns(turns, options.repeats).values()
        each = ratios(min(stock, key=statistics.median), ours)
        gains.append(statistics.median(each))
        times = (f"{1e3 * statistics.median(side) / STEPS:.3g}" for side in (*stock, ours))
        row(f"{length} x {batch} x {hidden}", cell, *times, spread(each, 2))
    print(f"\nOn {torch.cuda.get_device_name()}, with torch {torch.__version__}")
    print(f"Geometric mean: {statistics.geometric_mean(gains):.2f}")


def runs(options):
    """Default runs as processes, on the GPU and on the same machine's processor"""
    header("run", "device", "seconds", "test score")
    for task, settings, metric in (
        ("names", {"data.path": ROOT / "data/names"}, "accuracy"),
        ("pinyin", {"data.path": ROOT / "data/pinyin.txt.gz"}, "loss"),
        ("lm", {"data.path": options.data / "text/tinyshakespeare.txt"} | LAST_TENTH, "loss"),
    ):
        for device in ("cuda", "cpu"):
            run = train(task, settings | {"train.device": device})
            row(task, device, run["process"], run["test"][metric])


if __name__ == "__main__":
    main(__doc__, [steps, runs])
