"""A vector classifier's size and schedule, from the size of its data."""

import math

from seqkit.config import Settings


def vector_defaults(examples: int, steps: float, image: bool) -> Settings:
    batch_size = 2 ** min(max(round(math.log2(examples) / 2) - 1, 4), 7)
    updates = 2.7 * examples**0.62 + 400
    return {
        "model": {
            "hidden": 128,
            "bidirectional": True,
            "pooling": "max" if image else "mean",
            "stride": 1 if image else max(1, round(steps / 32)),
            "projection": 128,
            "dropout": 0.1 if examples > 2000 else 0.2,
        },
        "train": {
            "epochs": max(2, round(updates / math.ceil(examples / batch_size))),
            "batch_size": batch_size,
            "optimizer": "muon",
            "lr": 0.01 if examples > 2000 else 0.005,
            "warmup": 0.05,
            "decay": "linear",
            "weight_decay": 0.05,
            "label_smoothing": 0.1,
            "augment": 0.12,
            "monitor": "accuracy",
        },
    }
