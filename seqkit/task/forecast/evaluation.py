"""Rolling forecasts over held-out rows, and their metrics."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from seqkit.contract.engine import Engine
from seqkit.contract.ensemble import RECURRENT
from seqkit.contract.parts import Metrics, Result
from seqkit.errors import SeqkitError
from seqkit.task.forecast.forecaster import Forecasts
from seqkit.task.forecast.intervals import ends_of
from seqkit.task.forecast.prediction import lines
from seqkit.task.forecast.preprocessing import Panel
from seqkit.task.forecast.scoring import Errors, seasonal_changes, seasonal_naive
from seqkit.task.forecast.series import Recording

if TYPE_CHECKING:
    from seqkit.task.forecast import ForecastTask

_MOST_SMOOTHED = 1500  # forecasts, each of which fits smoothing anew
_MOST_CALIBRATING_VALUES = 10_000_000


def most_origins(task: ForecastTask, panel: Panel) -> int | None:
    smoothing = task.config.model.ets or task.config.model.theta
    return (
        max(_MOST_SMOOTHED // task.columns.targets, min(len(panel.series), 20_000))
        if smoothing
        else None
    )


def rolling(
    task: ForecastTask, engine: Engine, panel: Panel, calibrating: bool = False
) -> Iterator[Forecasts]:
    windows, most = panel.windows, most_origins(task, panel)
    if not len(windows.origins):
        raise SeqkitError(
            f"there is no forecast to score: each takes {task.least_history:,} earlier rows "
            f"(data.lookback), then {windows.horizon:,} more (data.horizon). Lower those, give "
            "more rows, or change data.split"
        )
    if calibrating:
        most = most or _MOST_CALIBRATING_VALUES // (windows.horizon * task.columns.targets) + 1
    return task.forecaster(engine, every_member=True).rolling(panel, most)


def evaluate(task: ForecastTask, engine: Engine, data: Recording) -> Metrics:
    panel = task.panel_of(data.series)
    errors = {name: _errors(task, panel) for name in ("", *task.ensemble.weights)}
    for forecasts in rolling(task, engine, panel):
        origins = forecasts.origins
        truth = panel.restored(panel.windows.future(origins), origins)
        found = task.with_quantiles(panel, forecasts, ends_of(task.config.data.interval))
        errors[""].add(origins, truth, found[:, 0], found[:, 1:])
        for name, forecast in zip(
            task.ensemble.weights,
            panel.restored(forecasts.members, origins).swapaxes(0, 1),
            strict=True,
        ):
            errors[name].add(origins, truth, forecast)
    units = seasonal_changes(panel)
    metrics = {name: each.metrics(task.target_names, units) for name, each in errors.items()}
    members = {
        name: {"weight": weight}
        | {key: value for key, value in metrics[name].items() if isinstance(value, float)}
        for name, weight in task.ensemble.weights.items()
    }
    return metrics[""] | {"members": members}


def baselines(task: ForecastTask, data: Recording) -> dict[str, Metrics]:
    """The naive forecasts, and each classical member on its own."""
    panel = task.panel_of(data.series)
    windows, most = panel.windows, most_origins(task, panel)
    errors = {name: _errors(task, panel) for name in ("last_value", "seasonal_naive")}
    for origins in windows.chunks(most):
        truth = panel.restored(windows.future(origins), origins)
        for each, seasons in zip(
            errors.values(), (np.ones_like(panel.seasons), panel.seasons), strict=True
        ):
            each.add(origins, truth, seasonal_naive(panel, origins, seasons))
    forecaster, alone = task.forecaster(None, every_member=True), dict(task.ensemble.alone())
    del alone[RECURRENT]
    direct = task.config.output_steps == windows.horizon  # else each is fed its own forecasts
    for names in [[*alone]] * bool(alone) if direct else [[name] for name in alone]:
        errors |= {name: _errors(task, panel) for name in names}
        for forecasts in replace(forecaster, ensemble=alone[names[0]]).rolling(panel, most):
            truth = panel.restored(windows.future(forecasts.origins), forecasts.origins)
            for name in names:
                errors[name].add(
                    forecasts.origins,
                    truth,
                    panel.restored(alone[name].blend(forecasts.members), forecasts.origins),
                )
    units = seasonal_changes(panel)
    return {name: each.metrics(task.target_names, units) for name, each in errors.items()}


def details(task: ForecastTask, engine: Engine, data: Recording) -> Iterator[Result]:
    """Every rolling forecast. Its origin is the time, or row number, of the last row it saw."""
    panel, names = task.panel_of(data.series), task.target_names
    for forecasts in task.forecaster(engine).rolling(panel):
        found = task.with_quantiles(panel, forecasts, ends_of(task.config.data.interval))
        for origin, which, forecast in zip(
            forecasts.origins, panel.windows.series_of(forecasts.origins), found, strict=True
        ):
            series, row = data.series[which], int(origin - panel.windows.spans[which, 0])
            rows = slice(row, row + panel.windows.horizon)
            seen, *times = series.clock.show(series.times[row - 1 : rows.stop])
            truths = np.ma.masked_array(series.values[rows], ~series.observed[rows]).tolist()
            for line, truth in zip(lines(names, forecast, times, series.id), truths, strict=True):
                yield (
                    {"origin": row if seen is None else seen}
                    | line
                    | {"truth": dict(zip(names, truth, strict=False))}
                )


def _errors(task: ForecastTask, panel: Panel) -> Errors:
    return Errors(
        panel, task.preprocessor.scaler.pooled[1, : task.columns.targets], task.config.data.interval
    )
