"""A forecaster's pictures: for `--plot`, and for its report."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from seqkit.arrays import Array
from seqkit.contract.engine import Engine
from seqkit.contract.figures import Figure, Line, Plot, Table
from seqkit.contract.parts import Metrics, Result
from seqkit.errors import collecting_notices, log
from seqkit.task.forecast.prediction import forecast_series
from seqkit.task.forecast.series import Recording, Series

if TYPE_CHECKING:
    from seqkit.task.forecast import ForecastTask

_MOST_PLOTS = 24
_MOST_IN_REPORT = 24
_SERIES_IN_REPORT = 6


def forecast_plots(
    names: Sequence[str],
    series: Series,
    results: Sequence[Result],
    band: str,
    truth: Array | None = None,
) -> list[Plot]:
    """For each target, the end of the history, and the forecast with its interval."""
    shown = slice(-max(4 * len(results), 60), None)
    past, ahead = (
        _axis(series, series.times[shown]),
        _axis(series, series.calendar.after(series.times[-1], len(results))),
    )
    plots = []
    for i, name in enumerate(names):
        history = np.where(series.observed[shown, i], series.values[shown, i], np.nan)
        values, lower, upper = (
            [series.values[-1, i], *(result[key][name] for result in results)]
            for key in ("values", "lower", "upper")
        )
        lines = [
            Line("history", past, history, style="k-"),
            Line(f"forecast, {band}", np.append(past[-1], ahead), values, (lower, upper)),
        ]
        lines += (
            []
            if truth is None
            else [Line("truth", np.append(past[-1], ahead), [values[0], *truth[:, i]], style="k:")]
        )
        plots.append(
            Plot(
                f"{series.id}: {name}" if series.id else name,
                ""
                if past.dtype.kind == "M"
                else "time"
                if series.calendar.unit == "number"
                else "row",
                name,
                lines,
            )
        )
    return plots


def plots_of(
    task: ForecastTask,
    engine: Engine,
    series: Sequence[Series],
    horizon: int | None,
    levels: Sequence[float],
) -> list[Plot]:
    """The forecast that follows each series, for as many as fit on a page."""
    if len(series) > (most := max(1, _MOST_PLOTS // task.columns.targets)):
        log.warning(f"the plot shows the first {most} of {len(series):,} series")
    found = forecast_series(task, engine, series[:most], horizon, levels)
    band = (
        f"{levels[0]:.0%} to {levels[-1]:.0%}"
        if levels[1:]
        else f"{task.config.data.interval:.0%} interval"
    )
    pairs = zip(series, found, strict=False)
    return [
        plot
        for pair in pairs
        for plot in forecast_plots(task.target_names[:_MOST_PLOTS], *pair, band)
    ]


def report_figures(
    task: ForecastTask, engine: Engine, data: Recording, metrics: Metrics
) -> list[Figure]:
    """The last forecast of the held-out rows, for series from the largest to the smallest."""
    columns, names = task.columns, task.target_names
    scored = sorted(
        (each for each in data.series if len(each) > max(each.first, 1)),
        key=lambda each: -np.abs(each.values[:, 0]).mean(),
    )
    count = min(len(scored), _SERIES_IN_REPORT, max(1, _MOST_IN_REPORT // len(names)))
    figures: list[Figure] = []
    for series in (scored[i] for i in np.linspace(0, len(scored) - 1, count).astype(int)):
        cut = max(series.first, len(series) - task.config.data.horizon, 1)
        history = replace(series.part(0, cut), future=series.values[cut:, columns.past :])
        with collecting_notices():
            (results,) = forecast_series(task, engine, [history], None, ())
        figures += forecast_plots(
            names[:_MOST_IN_REPORT],
            history,
            results,
            f"{task.config.data.interval:.0%} interval",
            series.values[cut:],
        )
    by_step = metrics["per_step"]["scaled_mse"]
    line = Line("model", np.arange(1, len(by_step) + 1), by_step, style=".-")
    by_column = [[name, *each.values()] for name, each in metrics["per_column"].items()]
    return [
        *figures,
        *[Plot("Error by step", "steps ahead", "scaled MSE", [line])] * (len(by_step) > 1),
        Table("Per column", ["column", "MSE", "MAE"], by_column),
    ]


def _axis(series: Series, times: Array) -> Array:
    if series.calendar.unit in ("rows", "number"):
        return times
    return np.round(series.clock.wall(times) * 1000).astype("datetime64[ms]")
