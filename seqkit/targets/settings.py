"""The settings of a model that gives one answer for a whole sequence."""

from typing import Annotated, Literal

from pydantic import Field

from seqkit.config import Config, DataConfig, ModelConfig, Pooling, Positive, Share, TrainConfig
from seqkit.contract.spec import Part


class PooledData(DataConfig):
    target: Literal["label", "labels", "number"] = "label"
    interval: Annotated[float, Field(gt=0, lt=1)] = 0.9
    skip_labels: list[str] = Field(default_factory=list)


class PooledModel(ModelConfig):
    bidirectional: bool = True
    pooling: Pooling = "max"


class PooledTraining(TrainConfig):
    lr: Positive = 0.01
    warmup: Share = 0.1
    decay: Literal["none", "linear", "cosine"] = "linear"
    weight_decay: Annotated[float, Field(ge=0)] = 0.1
    monitor: Literal["loss", "accuracy"] = "accuracy"
    label_smoothing: Share = 0.0
    balance: Annotated[float, Field(ge=0, le=1)] = 0.0
    calibrate: bool = True


class PooledConfig(Config):
    data: PooledData = Field(default_factory=PooledData)
    model: PooledModel = Field(default_factory=PooledModel)
    train: PooledTraining = Field(default_factory=PooledTraining)

    def head(self, size: int, steps: int, loss: str, **options: object) -> Part:
        shape = {"classes": size, "steps": steps, "pooling": self.model.pooling}
        return Part(
            "seqkit.models.heads:LabelHead",
            **shape,
            dropout=self.model.dropout,
            loss=loss,
            **options,
        )
