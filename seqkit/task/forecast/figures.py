"""A forecaster's part of a report."""

from typing import TYPE_CHECKING

import numpy as np

from seqkit.data.windows import WARM_UP
from seqkit.task.base import Metrics
from seqkit.task.engine import Engine
from seqkit.task.figures import Figure, Line, Plot, Table
from seqkit.task.forecast.series import Recording

if TYPE_CHECKING:
    from seqkit.task.forecast import ForecastTask

_COLUMNS_SHOWN = 4
_STEPS_SHOWN = 200


def forecast_figures(
    task: "ForecastTask", engine: Engine, data: Recording, metrics: Metrics
) -> list[Figure]:
    windows, horizon = task.windows(data), task.config.data.horizon
    forecaster = task.forecaster(engine)
    origins, errors = [], []
    for own, forecast in forecaster.rolling(windows, most=2000):
        origins.append(own)
        errors.append(np.ma.masked_invalid((forecast - windows.future(own)) ** 2).mean(axis=(1, 2)))
    at, error = np.concatenate(origins), np.ma.concatenate(errors).filled(np.nan)

    # The last stretch of the last series, forecast one horizon after another.
    series = data.series[windows.series_of(at[-1:])[0]]
    end = len(series.values)
    starts = np.arange(end - horizon, max(series.first, windows.lookback) - 1, -horizon)
    starts = starts[: max(2, _STEPS_SHOWN // horizon)][::-1]
    live = task.stream(engine, None, series.id)
    lines = [
        line
        for done, start in zip(
            [max(0, starts[0] - windows.lookback - WARM_UP), *starts], starts, strict=False
        )
        for line in live.extend(series.values[done:start])
    ]
    steps = np.arange(starts[0], end) - starts[0]

    figures: list[Figure] = []
    for i, name in enumerate(task.targets[:_COLUMNS_SHOWN]):
        value, lower, upper = (
            [x[key][name] for x in lines] for key in ("values", "lower", "upper")
        )
        truth = Line("truth", steps, series.values[starts[0] :, i], style="k-")
        forecast_line = Line(
            f"forecast, {task.config.data.interval:.0%} interval", steps, value, (lower, upper)
        )
        label = f"steps, with a new forecast every {horizon}"
        figures.append(Plot(f"Forecast of {name}", label, name, [forecast_line, truth]))

    by_step = Line(
        "model", np.arange(1, horizon + 1), metrics["per_step"]["scaled_mse"], style=".-"
    )
    stretches = np.array_split(np.arange(len(at)), min(len(at), 100))
    over_time = Line(
        "model", [at[s[0]] - at[0] for s in stretches], [error[s].mean() for s in stretches]
    )
    by_column = [[name, *own.values()] for name, own in metrics["per_column"].items()]
    return [
        *figures,
        Plot("Error by step", "steps ahead", "scaled MSE", [by_step]),
        Plot("Error over time", "rows from the first forecast", "scaled MSE", [over_time]),
        Table("Per column", ["column", "MSE", "MAE"], by_column),
    ]
