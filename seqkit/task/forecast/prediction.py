"""From histories to results: in the data's own units, on its own clock, with intervals."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from seqkit import limits
from seqkit.arrays import Array, error_quantiles
from seqkit.contract.engine import Engine
from seqkit.contract.parts import Result
from seqkit.errors import SeqkitError, log, some
from seqkit.task.forecast.intervals import ends_of
from seqkit.task.forecast.preprocessing import Panel
from seqkit.task.forecast.series import Series
from seqkit.task.forecast.smoothing import smooth

if TYPE_CHECKING:
    from seqkit.task.forecast import ForecastTask

_LEAST_FOR_SMOOTHING = 6


def forecast_series(
    task: ForecastTask,
    engine: Engine,
    series: Sequence[Series],
    horizon: int | None,
    quantiles: Sequence[float],
) -> list[list[Result]]:
    """The results for each series. Rows at its end without targets say how far to go."""
    if not all(0 < level < 1 for level in quantiles) or (horizon is not None and horizon < 1):
        raise SeqkitError("horizon must be 1 or more, and quantiles between 0 and 1, like 0.1,0.9")
    horizons = [horizon or len(each.future) or task.config.data.horizon for each in series]
    limits.check(
        max(horizons), max(limits.FORECAST_STEPS, task.config.data.horizon), "steps to forecast"
    )
    _check_future(task, series, horizons)
    levels = sorted(set(quantiles))
    ends = [levels[0], levels[-1]] if levels[1:] else ends_of(task.config.data.interval)
    least = task.least_history
    found: dict[int, Array] = {}  # [values, lower, upper and each level; horizon; targets]
    usable = [i for i, each in enumerate(series) if len(each) >= least]
    if usable:
        panel = task.panel_of([series[i] for i in usable], max(horizons))
        found = dict(zip(usable, _at_the_ends(task, engine, panel, [*ends, *levels]), strict=True))
    if short := [i for i in range(len(series)) if i not in found]:
        whose = f" for {some([series[i].id for i in short])}" if series[0].id else ""
        log.warning(
            f"the model needs {least:,} rows of history, so there is only a simple forecast{whose}"
        )
        found |= {i: _simple(task, series[i], horizons[i], [*ends, *levels]) for i in short}
    results = []
    for i, each in enumerate(series):
        times = each.clock.show(each.calendar.after(each.times[-1], horizons[i]))
        note = {} if len(each) >= least else {"note": f"a simple forecast from {len(each)} rows"}
        results.append(
            [line | note for line in lines(task.target_names, found[i], times, each.id, levels)]
        )
    return results


def lines(
    names: Sequence[str],
    found: Array,
    times: Sequence[Any],
    id: str | None,
    levels: Sequence[float] = (),
) -> list[Result]:
    """`found` [3 + levels, horizon, targets] holds the values, the bounds and the quantiles."""
    results = []
    for step, (time, rows) in enumerate(
        zip(times, found.transpose(1, 0, 2).tolist(), strict=False), 1
    ):
        values, lower, upper, *others = (dict(zip(names, row, strict=True)) for row in rows)
        result = ({} if id is None else {"id": id}) | {
            "step": step,
            "time": time,
            "values": values,
            "lower": lower,
            "upper": upper,
        }
        results.append(
            result | {"quantiles": dict(zip(map(str, levels), others, strict=True))}
            if levels
            else result
        )
    return results


def _at_the_ends(
    task: ForecastTask, engine: Engine, panel: Panel, levels: Sequence[float]
) -> Array:
    windows, forecaster = panel.windows, task.forecaster(engine)
    size = (
        1
        if task.config.model.stateful
        else min(windows.batch_rows, max(64, -(-len(panel.series) // 8)))
    )

    def forecast(spans: Array) -> Array:
        unread = (
            windows.values[None, spans[0, 0] : spans[0, 2]] if task.config.model.stateful else None
        )
        return task.with_quantiles(
            panel, forecaster.ahead(panel, spans[:, 2], windows.horizon, None, unread)[0], levels
        )

    return np.concatenate(
        engine.map(forecast, np.split(windows.spans, range(size, len(windows.spans), size)))
    )


def _simple(task: ForecastTask, series: Series, horizon: int, levels: Sequence[float]) -> Array:
    """Smoothing, or the mean of very few rows, with an interval that is wide to match."""
    values = series.values[:, : len(task.target_names)]
    forecast = np.tile(values[-3:].mean(0), (horizon, 1))
    std = (
        np.sqrt(np.mean(np.diff(values, axis=0) ** 2, axis=0))
        if len(values) > 1
        else 0 * forecast[0]
    )
    std = (
        np.maximum(std, np.where(forecast[0], np.abs(forecast[0]) / 2, 1) / len(values))
        * np.arange(1, horizon + 1)[:, None] ** 0.25
    )
    if len(values) >= _LEAST_FOR_SMOOTHING:
        ets, theta, std = (
            each.T for each in smooth(values.T, task.config.data.season or 1, horizon)
        )
        forecast = (ets + theta) / 2
    ratios = np.append(0, error_quantiles(np.empty(0), np.array(levels), 1 + 2 / len(values)))
    floor = np.where((values.min(0) >= 0) & task.preprocessor.non_negative, 0, -np.inf)
    found: Array = np.maximum(forecast + ratios[:, None, None] * std, floor)
    return found


def _check_future(task: ForecastTask, series: Sequence[Series], horizons: Sequence[int]) -> None:
    columns = task.columns
    for each, horizon in zip(series, horizons, strict=True) if columns.known else ():
        if (given := int(np.append(np.isnan(each.future).any(1), True).argmax())) < horizon:
            keys = [*columns.ids, *filter(None, [columns.time]), *columns.values[columns.past :]]
            (time,) = each.clock.show(each.calendar.after(each.times[-1], given + 1)[-1:])
            raise SeqkitError(
                f"the model needs the future of {some(columns.values[columns.past :], 20)} for "
                f"{horizon} steps, and{f' {each.id!r}' if each.id else ' the history'} has it for "
                f"{given}{f', not for {time}' if time else ''}. Give --future FILE with the "
                f"columns {some(keys, 20)}, or end the history with rows whose targets are empty"
            )
