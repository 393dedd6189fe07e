"""Forecast errors, and the naive baselines."""

from typing import Any

import numpy as np

from seqkit.arrays import Array
from seqkit.data.windows import Windows
from seqkit.task.forecast.forecaster import Forecasts


def forecast_metrics(
    forecasts: Forecasts,
    windows: Windows,
    names: list[str],
    spreads: Array,
    pooled: Array,
    widths: Array | None = None,
) -> dict[str, Any]:
    """Errors in the data's own units. `spreads` [series, targets] undoes the scaling."""
    sums = np.zeros((4, windows.horizon, len(names)))
    for origins, forecast in forecasts:
        miss = np.abs(forecast - windows.future(origins))
        covered = miss <= (np.inf if widths is None else widths)
        error = np.nan_to_num(miss) * spreads[windows.series_of(origins), None]
        sums += [part.sum(axis=0) for part in (~np.isnan(miss), error**2, error, covered)]
    count, squared, absolute, hits = sums

    def mean(total: Array, axis: int | None = None) -> Any:
        return (total.sum(axis) / np.maximum(count.sum(axis), 1)).tolist()

    metrics = {"mse": mean(squared), "mae": mean(absolute)}
    metrics |= {"scaled_mse": mean(squared / pooled**2), "scaled_mae": mean(absolute / pooled)}
    if widths is not None:
        metrics["coverage"] = mean(hits)
    by_column = zip(names, mean(squared, 0), mean(absolute, 0), strict=True)
    return metrics | {
        "windows": len(windows.origins),
        "per_column": {name: {"mse": mse, "mae": mae} for name, mse, mae in by_column},
        "per_step": {"mse": mean(squared, 1), "mae": mean(absolute, 1)}
        | {"scaled_mse": mean(squared / pooled**2, 1)},
    }


def seasonal_naive(windows: Windows, season: int) -> Forecasts:
    """Each step repeats the latest value at its place in the season. Season 1 is the last value."""
    back = np.arange(windows.horizon) % season - season
    for origins in windows.chunks():
        rows = np.maximum(origins[:, None] + back, windows.spans[windows.series_of(origins), :1])
        yield origins, windows.values[rows, : windows.truth.shape[1]]


def find_season(windows: Windows) -> int:
    """The lag at which the first series' targets are most like themselves again, or 1."""
    start, _, end = windows.spans[0]
    values = windows.values[max(start, end - 20_000) : end, : min(32, windows.truth.shape[1])]
    steps = np.arange(len(values))
    centred = values - np.vander(steps, 2) @ np.polyfit(steps, values, 1)
    power = np.abs(np.fft.rfft(centred, 2 * len(values), axis=0)) ** 2
    likeness = np.fft.irfft(power.sum(axis=1))[: min(len(values) // 2, 2000)]
    inner = likeness[1:-1]
    peaks = np.flatnonzero((inner > likeness[:-2]) & (inner >= likeness[2:])) + 1
    return int(peaks[likeness[peaks].argmax()]) if len(peaks) else 1
