"""A forecaster's settings."""

from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from seqkit.config import Config, Count, DataConfig, ModelConfig, Positive, Share, TrainConfig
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

    UNUSED_IN_READING: ClassVar = {"lookback", "season"}
    READING: ClassVar = {*DataConfig.READING, "missing", "repeats"}

    @field_validator("id", "targets", "inputs", "known", mode="before")
    @classmethod
    def _one_or_many(cls, names: Any, info: ValidationInfo) -> Any:
        if isinstance(names, str | int):
            return [name.strip() for name in str(names).split(",")]
        return [] if names is None and info.field_name != "targets" else names

    @field_validator("group")
    @classmethod
    def _split_by_time(cls, group: str | None) -> None:
        if group:
            raise ValueError(
                "series are split by time; data.id names the column that tells them apart"
            )

    @field_validator("step")
    @classmethod
    def _a_duration(cls, step: float | str | None) -> float | str | None:
        parse_step(step or 0)
        return step


class ForecastModel(ModelConfig):
    cell: str = "gru"
    stateful: bool = False
    scaling: Literal["series", "window"] = "series"
    segment: Count | None = None
    columns: Literal["together", "apart"] = "together"
    relative: bool = True
    calendar: list[Literal["hour", "weekday", "month"]] = Field(default_factory=list)
    linear: Literal["none", "residual", "blend"] = "blend"
    ets: bool = False
    theta: bool = False


class ForecastTraining(TrainConfig):
    loss: Literal["mse", "mae"] = "mse"
    lr: Positive = 0.003
    warmup: Share = 0.05
    decay: Literal["none", "linear", "cosine"] = "linear"
    weight_decay: Annotated[float, Field(ge=0)] = 0.05


class ForecastConfig(Config):
    data: ForecastData = Field(default_factory=ForecastData)
    model: ForecastModel = Field(default_factory=ForecastModel)
    train: ForecastTraining = Field(default_factory=ForecastTraining)

    WORTH_SHOWING: ClassVar = ("data.horizon", "data.known", "data.interval")

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        model, data = self.model, self.data
        if self.stateful:
            conflicts = {
                "model.bidirectional": model.bidirectional,
                "model.segment": model.segment,
                "model.columns: apart": model.columns == "apart",
                "model.linear: residual": model.linear == "residual",
                "model.scaling: window": model.scaling == "window",
                "data.known": data.known,
            }
            for key in filter(conflicts.get, conflicts):
                raise ValueError(
                    f"{key} does not fit a stateful forecaster, which reads row after row"
                )
        if "sampling" in self.train.model_fields_set and self.stateful != (
            self.train.sampling == "sequential"
        ):
            raise ValueError("model.stateful and train.sampling: sequential go together")
        if model.scaling == "window" and model.linear == "residual":
            raise ValueError("model.linear: residual needs model.scaling: series")
        return self

    @property
    def stateful(self) -> bool:
        given = "stateful" in self.model.model_fields_set
        return self.model.stateful if given else self.train.sampling == "sequential"

    @property
    def output_steps(self) -> int:
        """How many steps the model forecasts in one go."""
        return self.data.horizon if self.data.strategy == "direct" else 1
