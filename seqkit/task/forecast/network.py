"""The networks of a forecaster, as plain data."""

from seqkit.config import Settings
from seqkit.contract.spec import NetworkSpec, Part
from seqkit.errors import SeqkitError
from seqkit.task.forecast.series import Columns
from seqkit.task.forecast.settings import ForecastConfig

_MODULES = "seqkit.task.forecast.modules"


def forecast_network(config: ForecastConfig, columns: Columns, known: int) -> NetworkSpec:
    """`known` counts the features of the known columns and of the calendar."""
    model, data = config.model, config.data
    head: Settings = {
        "horizon": config.output_steps,
        "targets": columns.targets,
        "dropout": model.dropout,
    }
    head["loss"] = {"mse": "squared", "mae": "absolute"}[config.train.loss]
    window = {"columns": columns.past, "segment": model.segment, "size": model.hidden}
    if model.scaling == "window":
        shared = {"known": known, "season": min(data.season or 1, data.lookback)}
        return NetworkSpec(
            Part(f"{_MODULES}:ScaledWindowInput", **window, **shared, targets=columns.targets),
            Part(f"{_MODULES}:QuantileHead", **head, **shared, lookback=data.lookback),
        )
    head["relative"] = model.relative
    if model.stateful:
        input = Part("seqkit.models.inputs:VectorInput", features=columns.past)
        return NetworkSpec(input, Part(f"{_MODULES}:StepHead", **head), stateful=True)

    apart, residual = model.columns == "apart", model.linear == "residual"
    if apart and columns.past > columns.targets:
        raise SeqkitError("model.columns: apart would ignore data.inputs; use together")
    if model.calendar:
        raise SeqkitError("model.calendar needs model.scaling: window")
    return NetworkSpec(
        Part(f"{_MODULES}:WindowInput", **window, apart=apart, relative=model.relative),
        Part(f"{_MODULES}:WindowHead", **head, apart=apart, residual=residual),
        starts_trained=residual,
    )
