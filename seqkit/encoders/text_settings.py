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
    token_dropout: Share = 0.08


class TextEncoderTraining(PooledTraining):
    optimizer: Literal["adamw", "adam", "sgd", "muon"] = "muon"
    label_smoothing: Share = 0.02
    balance: Annotated[float, Field(ge=0, le=1)] = 0.25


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


def text_defaults(rows: int, tokens: float, classes: int, config: TextEncoderConfig) -> Settings:
    words, model = config.data.unit == "word", config.model
    linear = classes <= _MOST_LINEAR_CLASSES
    counted = (
        classes <= _MOST_LANGUAGE_MODEL_CLASSES and model.ngrams and config.data.target == "label"
    )
    settings: Settings = {
        "model": {
            "hidden": 128 if tokens > 2e4 or words else 64,
            "ngrams": 5 * linear,
            "markov": 5 if counted else 0,
            "spelling": words or bool(model.pretrained),
        },
        "train": {
            "epochs": min(max(round(16 * (1.4e5 / tokens) ** 0.55), 1), 40),
            "batch_size": 2 ** min(max(round(math.log2(rows) / 2), 4), 9),
        },
    }
    if words:
        settings["data"] = {"min_count": 2}
        settings["train"]["epochs"] = min(max(round(6 * (1e5 / tokens) ** 0.4), 1), 30)
    return settings
