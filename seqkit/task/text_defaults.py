"""A text classifier's size and schedule, from the size of its data."""

import math

from seqkit.config import Settings

# Past these, the chains' table would be mostly left out, or slow to read.
_MOST_CHAIN_TOKENS = 2_000_000
_MOST_CHAIN_CLASSES = 100


def text_defaults(rows: int, tokens: float, classes: int, unit: str) -> Settings:
    # A chain over pairs of words votes against a telling word that it meets in new company.
    longest_ngram, order = (5, 5) if unit == "char" else (2, 1)
    chains = tokens <= _MOST_CHAIN_TOKENS and classes <= _MOST_CHAIN_CLASSES
    return {
        "model": {
            "hidden": 128 if tokens > 2e4 else 64,
            "embedding": 64,
            "bidirectional": True,
            "pooling": "max",
            "boundaries": True,
            "ngrams": longest_ngram,
            "markov": order if chains else 0,
            "dropout": 0.3,
            "token_dropout": 0.08,
        },
        "train": {
            "epochs": min(max(round(16 * (1.4e5 / tokens) ** 0.55), 1), 40),
            "batch_size": 2 ** min(max(round(math.log2(rows) / 2), 4), 9),
            "optimizer": "muon",
            "lr": 0.01,
            "warmup": 0.1,
            "decay": "linear",
            "weight_decay": 0.1,
            "label_smoothing": 0.02,
            "balance": 0.25,
            "monitor": "accuracy",
        },
    }
