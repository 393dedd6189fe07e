"""A language model's size and schedule, from the size of its text."""

import math

from seqkit.config import Settings, merge

_LARGE_VOCAB = 2000


def language_defaults(tokens: int, vocab: int, cell: str) -> Settings:
    sized = (_large_vocab if vocab >= _LARGE_VOCAB else _small_vocab)(tokens / 1e6, tokens / vocab)
    bptt = min(sized["train"]["bptt"], max(1, tokens // 8))
    rows = min(max(8 * round(4 * (tokens / 1e6) ** 0.8), 16), 128)
    train = {"batch_size": min(rows, max(1, tokens // (40 * bptt))), "bptt": bptt}
    return merge(sized, {"train": train | ({"lr": 0.004} if cell == "rnn" else {})})


def _small_vocab(millions: float, repeats: float) -> Settings:
    """Embedding and head are small here, so they move fast.

    With plenty of text they do not decay either, so that the model can rule a token out.
    """
    scarcity, hidden = _scarcity(repeats, 15_000), 32 * min(round(4.7 + 4.5 * millions), 16)
    epochs = min(max(round((6 if scarcity > 0.3 else 4.2) / millions), 1), 25)
    # A few epochs need a stronger decay to the same effect, unless every token is plentiful.
    least_decay = min(0.9 / epochs, 0.2) if repeats < 40_000 else 0
    return {
        "model": {
            "hidden": hidden,
            "embedding": 64,
            "markov": 13,
            "dropout": round(0.15 * scarcity, 2),
            "weight_dropout": round(min(0.3 * scarcity, 0.3), 1),
        },
        "train": {
            "epochs": epochs,
            "bptt": 64,
            "lr": 0.03 if hidden <= 256 else 0.025,
            "adam_boost": 2.0,
            "adam_decay": scarcity > 0.3,
            "weight_decay": round(max(0.07 + 0.1 * scarcity, least_decay), 2),
        },
    }


def _large_vocab(millions: float, repeats: float) -> Settings:
    scarcity = _scarcity(repeats, 40_000)
    return {
        "model": {
            "hidden": 64 * min(max(round(6.7 * millions**0.2), 1), 4),
            "embedding": 128,
            "markov": 4,
            "dropout": round(0.05 + 0.15 * scarcity, 2),
            "weight_dropout": round(min(0.3 * scarcity, 0.3), 1),
        },
        "train": {
            "epochs": min(max(round(6.6 / millions), 1), 5),
            "bptt": 32,
            "lr": 0.01,
            "weight_decay": round(0.1 + 0.1 * scarcity, 2),
        },
    }


def _scarcity(repeats: float, plenty: int) -> float:
    """From 0 to 3. The fewer times a token comes, the sooner a model overfits."""
    return min(max(math.log10(plenty / repeats), 0), 3)
