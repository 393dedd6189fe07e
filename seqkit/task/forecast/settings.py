"""A forecaster's settings, and their defaults for data of a given size."""

from typing import Annotated, Literal

from pydantic import Field

from seqkit.config import Config, Count, ModelConfig, Settings, TrainConfig
from seqkit.data.series import SeriesOptions


class ForecastData(SeriesOptions):
    lookback: Count = 96
    horizon: Count = 1
    strategy: Literal["direct", "recursive"] = "direct"
    season: Count | None = None
    interval: Annotated[float, Field(gt=0, lt=1)] = 0.9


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


def forecast_defaults(config: ForecastConfig, windows: int, targets: int, joint: bool) -> Settings:
    """`joint` says that the columns tell something about each other."""
    train = {"lr": 0.003, "warmup": 0.05, "decay": "linear", "weight_decay": 0.05}
    if config.train.sampling == "sequential":
        bptt = min(max(config.data.lookback, 16), 64, max(1, windows // 4))
        batch_size = min(max(windows // (30 * bptt), 1), 64)
        epochs = min(max(round(1500 * batch_size * bptt / windows), 2), 100)
        train |= {"bptt": bptt, "batch_size": batch_size, "epochs": epochs}
        return {"model": {"cell": "gru", "relative": True}, "train": train}
    batch_size = 64
    return {
        "model": {
            "cell": "gru",
            "hidden": 128,
            "segment": max(1, config.data.lookback // 15),
            "columns": "together" if joint else "apart",
            "relative": True,
            "linear": "blend",
            "dropout": 0.1,
        },
        "train": train | {"batch_size": batch_size, "epochs": 10},
    }
