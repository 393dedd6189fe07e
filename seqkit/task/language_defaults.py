"""A language model's size and schedule, from the size of its text."""

from seqkit.config import Settings, TrainConfig


def language_defaults(tokens: int, vocab: int, given: TrainConfig) -> Settings:
    bptt = min(64, max(1, tokens // 8))
    batch_size = min(32, max(1, tokens // (40 * bptt)))
    return {
        "model": {"hidden": 384, "layers": 1, "dropout": 0.1},
        "train": {
            "sampling": "sequential",
            "epochs": 5,
            "batch_size": batch_size,
            "bptt": bptt,
            "lr": 0.005,
            "warmup": 0.03,
            "decay": "linear",
            "weight_decay": 0.1,
        },
    }
