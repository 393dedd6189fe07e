"""The networks of a forecaster, as plain data."""

from seqkit.config import Settings
from seqkit.errors import SeqkitError
from seqkit.task.forecast.ridge import Ridge
from seqkit.task.forecast.series import Columns
from seqkit.task.forecast.settings import ForecastConfig
from seqkit.task.spec import NetworkSpec, Part


def forecast_network(config: ForecastConfig, columns: Columns, skip: Ridge) -> NetworkSpec:
    model, width = config.model, len(columns.values)
    head: Settings = {"horizon": config.reach, "targets": columns.targets}
    head |= {"loss": config.train.loss, "dropout": model.dropout, "relative": model.relative}
    if config.stateful:
        input = Part("seqkit.models.inputs:VectorInput", features=width)
        return NetworkSpec(input, Part("seqkit.models.series:StepHead", **head), stateful=True)

    apart, residual = model.columns == "apart", model.linear == "residual"
    if apart and width > columns.targets:
        raise SeqkitError("model.columns: apart would ignore data.inputs; use together")
    if model.linear != "none":
        head |= {"skip": skip.weight.shape, "joint": skip.joint}
    window = {"columns": width, "segment": model.segment, "size": model.hidden}
    return NetworkSpec(
        Part("seqkit.models.series:WindowInput", **window, apart=apart, relative=model.relative),
        Part("seqkit.models.series:WindowHead", **head, apart=apart, residual=residual),
        starts_trained=residual,
    )
