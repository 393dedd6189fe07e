"""A transducer's settings."""

from typing import Annotated, ClassVar, Literal

from pydantic import Field

from seqkit.config import Config, Count, DataConfig, Positive, Share, TrainConfig
from seqkit.encoders.tokens import TokenModel

Unit = Literal["char", "word"]


class TransductionData(DataConfig):
    unit: Unit = "char"
    target_unit: Unit = "char"

    MOST_HELD_OUT: ClassVar = 2000
    UNUSED_IN_READING: ClassVar = {"unit", "target_unit"}


class TransductionModel(TokenModel):
    bidirectional: bool = True
    dropout: Share = 0.4
    weight_dropout: Share = 0.1
    token_dropout: Share = 0.01
    beams: Annotated[int, Field(ge=1, le=100)] = 4


class TransductionTraining(TrainConfig):
    optimizer: Literal["adamw", "adam", "sgd", "muon"] = "muon"
    lr: Positive = 0.005
    batch_size: Count = 64
    warmup: Share = 0.05
    decay: Literal["none", "linear", "cosine"] = "linear"
    weight_decay: Annotated[float, Field(ge=0)] = 0.1
    monitor: Literal["loss", "accuracy"] = "accuracy"
    label_smoothing: Share = 0.1


class TransductionConfig(Config):
    data: TransductionData = Field(default_factory=TransductionData)
    model: TransductionModel = Field(default_factory=TransductionModel)
    train: TransductionTraining = Field(default_factory=TransductionTraining)
