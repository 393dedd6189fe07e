"""An input method's settings."""

from typing import ClassVar, Literal

from pydantic import Field

import seqkit


class HanziData(seqkit.DataConfig):
    MOST_HELD_OUT: ClassVar = 1500


class HanziModel(seqkit.ModelConfig):
    bidirectional: bool = True
    dropout: float = Field(0.2, ge=0, lt=1)
    embedding: int = Field(64, ge=1)
    ngram_lm: bool = True


class HanziTraining(seqkit.TrainConfig):
    optimizer: Literal["adamw", "adam", "sgd", "muon"] = "muon"
    lr: float = Field(0.01, gt=0)
    warmup: float = Field(0.05, ge=0, lt=1)
    decay: Literal["none", "linear", "cosine"] = "linear"
    weight_decay: float = Field(0.1, ge=0)


class HanziConfig(seqkit.Config):
    data: HanziData = Field(default_factory=HanziData)
    model: HanziModel = Field(default_factory=HanziModel)
    train: HanziTraining = Field(default_factory=HanziTraining)
