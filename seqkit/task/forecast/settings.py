"""A forecaster's settings, and their defaults for data of a given size."""

import math
from typing import Annotated, Any, Literal

from pydantic import Field, ValidationInfo, field_validator

from seqkit.config import Config, Count, DataConfig, ModelConfig, Positive, Settings, TrainConfig
from seqkit.task.forecast.calendar import parse_step


class ForecastData(DataConfig):
    time: str | None = None
    id: list[str] = Field(default_factory=list)
    targets: list[str] | None = None
    inputs: list[str] = Field(default_factory=list)
    known: list[str] = Field(default_factory=list)
    step: Positive | str | None = None
    missing: Literal["previous", "zero"] | None = None
    repeats: Literal["last", "sum", "mean"] | None = None
    lookback: Count = 96
    horizon: Count = 1
    strategy: Literal["direct", "recursive"] = "direct"
    season: Count | None = None
    interval: Annotated[float, Field(gt=0, lt=1)] = 0.9

    @field_validator("id", "targets", "inputs", "known", mode="before")
    @classmethod
    def _one_or_many(cls, names: Any, info: ValidationInfo) -> Any:
        if isinstance(names, str | int):
            return [name.strip() for name in str(names).split(",")]
        return [] if names is None and info.field_name != "targets" else names

    @field_validator("step")
    @classmethod
    def _a_duration(cls, step: float | str | None) -> float | str | None:
        parse_step(step or 0)
        return step


class ForecastModel(ModelConfig):
    segment: Count | None = None
    columns: Literal["together", "apart"] = "together"
    relative: bool = False
    linear: Literal["none", "residual", "blend"] = "none"


class ForecastTraining(TrainConfig):
    loss: Literal["mse", "mae"] = "mse"


class ForecastConfig(Config):
    data: ForecastData = Field(default_factory=ForecastData)
    model: ForecastModel = Field(default_factory=ForecastModel)
    train: ForecastTraining = Field(default_factory=ForecastTraining)

    @property
    def stateful(self) -> bool:
        return self.train.sampling == "sequential"

    @property
    def reach(self) -> int:
        """How many steps the network forecasts in one go."""
        return self.data.horizon if self.data.strategy == "direct" else 1


def forecast_defaults(
    config: ForecastConfig, windows: int, targets: int, related: bool, linear: bool
) -> Settings:
    """`related`: the columns tell about each other. `linear`: ridge leaves little unexplained."""
    train: Settings = {"lr": 0.003, "warmup": 0.05, "decay": "linear", "weight_decay": 0.05}
    lookback = config.data.lookback
    if config.stateful:
        bptt = min(max(lookback, 16), 64, max(1, windows // 4))
        batch_size = min(max(windows // (30 * bptt), 1), 64)
        epochs = min(max(round(1500 * batch_size * bptt / windows), 2), 100)
        train |= {"bptt": bptt, "batch_size": batch_size, "epochs": epochs, "patience": 10}
        return {"model": {"cell": "gru", "relative": True}, "train": train}

    # Where little but nonlinearity is left to learn, the network corrects ridge. On noisy data
    # it does better with a forecast of its own, robustly trained, which is blended with ridge's.
    sequences = 1 if related else targets
    batch_size = max(16, min(256 // sequences, 2 ** round(math.log2(max(windows, 1)) / 2)))
    return {
        "model": {
            "cell": "gru",
            "hidden": 128 if linear or windows * sequences < 20_000 else 256,
            "segment": max(1, lookback // 30, min(lookback // 8, 12)),
            "columns": "together" if related else "apart",
            "relative": not linear,
            "linear": "residual" if linear else "blend",
            "dropout": 0.1 if linear else 0.4,
        },
        "train": train
        | {
            "loss": "mse" if linear else "mae",
            "lr": 0.003 if windows < 3000 else 0.001,
            "batch_size": batch_size,
            "epochs": min(max(round(850 * batch_size / windows), 1), 8 if windows > 3000 else 40),
        },
    }
