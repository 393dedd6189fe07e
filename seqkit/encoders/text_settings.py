"""The settings of a model that reads whole texts, and their defaults for given data."""

import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, ClassVar, Literal

from pydantic import Field

from seqkit.config import Settings, Share
from seqkit.encoders.tokens import UNSPACED, TokenData, TokenModel
from seqkit.targets.settings import PooledConfig, PooledData, PooledModel, PooledTraining

Order = Annotated[int, Field(ge=0, le=8)]

# Past these, the tables would be mostly left out, or slow to fit and to read.
_MOST_LANGUAGE_MODEL_CLASSES = 100
_MOST_LINEAR_CLASSES = 1000
_NAME_TOKENS = 15  # on average, in texts as short as names


class TextEncoderData(TokenData, PooledData):
    keep_case: bool = False

    UNUSED_IN_READING: ClassVar = {"min_count", "keep_case"}


class TextEncoderModel(PooledModel, TokenModel):
    boundaries: bool = True
    spelling: bool = False
    pretrained: str | Path | None = None
    ngrams: Order = 5
    markov: Order = 5
    dropout: Share = 0.3
    token_dropout: Share = 0.12


class TextEncoderTraining(PooledTraining):
    optimizer: Literal["adamw", "adam", "sgd", "muon"] = "muon"
    label_smoothing: Share = 0.05
    balance: Annotated[float, Field(ge=0, le=1)] = 0.15


class TextEncoderConfig(PooledConfig):
    data: TextEncoderData = Field(default_factory=TextEncoderData)
    model: TextEncoderModel = Field(default_factory=TextEncoderModel)
    train: TextEncoderTraining = Field(default_factory=TextEncoderTraining)


def choose_unit(texts: Sequence[str]) -> str:
    """Words for sentences with spaces in them. Characters for names, codes and Chinese."""
    sample = " ".join(texts)
    unspaced = 0 if sample.isascii() else len(re.findall(f"[{UNSPACED}]", sample))
    words = sample.split()
    sentences = len(words) >= 4 * len(texts) and len(sample) < 15 * len(words)
    return "word" if sentences and unspaced < len(words) else "char"


def text_defaults(
    rows: int, tokens: float, classes: int, alphabet: int, config: TextEncoderConfig
) -> Settings:
    """Chinese characters mean about as much as words do, and are treated alike."""
    words = config.data.unit == "word"
    wordlike = words or (alphabet > 500 and tokens > _NAME_TOKENS * rows)
    most_classes = _MOST_LANGUAGE_MODEL_CLASSES // (4 if words else 1)
    counted = classes <= most_classes and config.model.ngrams and config.data.target == "label"
    order = 3 if wordlike and not words else 5
    model: Settings = {
        "embedding": 128 if wordlike else 64,
        "hidden": 96 if wordlike else 128 if tokens > 2e4 else 64,
        "ngrams": order * (classes <= _MOST_LINEAR_CLASSES),
        "markov": order if counted else 0,
        "spelling": wordlike or bool(config.model.pretrained),
        "pooling": "last" if tokens <= _NAME_TOKENS * rows and not words else "max",
    }
    by_letter = min(16 * (1.4e5 / tokens) ** 0.55, max(2e6 / tokens, 2 * (tokens < 3e6)))
    epochs = 4.5 * (1e5 / tokens) ** 0.45 if wordlike else by_letter
    train = {
        "epochs": min(max(round(epochs), 1), 40),
        "batch_size": 2 ** min(max(round(math.log2(rows) / 2), 4), 9),
    }
    return {"model": model, "train": train, "data": {"min_count": 2} if wordlike else {}}
