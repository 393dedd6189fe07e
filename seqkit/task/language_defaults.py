"""A language model's size and schedule, from the size of its text."""

import math

from seqkit.config import Settings


def language_defaults(tokens: int, vocab: int, cell: str) -> Settings:
    size = tokens / 1e6
    repeats = tokens / vocab  # the fewer times a token comes, the sooner a model overfits
    hidden = 64 * min(max(round(6.7 * size**0.2), 1), 8 if vocab < 2000 else 4)
    scarcity = min(max(math.log10(40_000 / repeats), 0), 3)
    bptt = min(64 if vocab < 2000 else 32, max(1, tokens // 8))
    rows = min(max(8 * round(4 * size**0.8), 16), 128)
    return {
        "model": {
            "hidden": hidden,
            "embedding": 64 if vocab < 2000 else 128,
            "dropout": round(0.05 + 0.15 * scarcity, 2),
            "weight_dropout": round(min(0.3 * scarcity, 0.3), 1),
        },
        "train": {
            "sampling": "sequential",
            "epochs": min(max(round(6.6 / size), 1), 30 if vocab < 2000 else 5),
            "batch_size": min(rows, max(1, tokens // (40 * bptt))),
            "bptt": bptt,
            "optimizer": "muon",
            "lr": 0.004 if cell == "rnn" else 0.02 if vocab < 2000 else 0.01,
            "warmup": 0.03,
            "decay": "linear",
            "weight_decay": round(0.1 + 0.1 * scarcity, 2),
        },
    }
