"""Forecast errors, and the naive baselines."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from seqkit.arrays import Array
from seqkit.task.forecast.preprocessing import Panel


class Errors:
    """Adds up the errors of forecasts in the data's own units, a batch at a time."""

    def __init__(self, panel: Panel, stds: Array, coverage: float) -> None:
        self._panel, self._stds, self._tail = panel, stds, (1 - coverage) / 2
        # count, squared, absolute, covered
        self._by_step = np.zeros((4, panel.windows.horizon, len(stds)))
        # count, absolute, interval score
        self._by_series = np.zeros((3, len(panel.series), len(stds)))
        self._windows, self._has_bounds = 0, False

    def add(
        self, origins: Array, truth: Array, forecast: Array, bounds: Array | None = None
    ) -> None:
        counts, error = ~np.isnan(truth), np.nan_to_num(np.abs(forecast - truth))
        covered = score = np.zeros_like(error)
        if bounds is not None:
            slack = 1e-6 * self._panel.scales[self._panel.windows.series_of(origins), 1:]
            outside = np.maximum(bounds[:, 0] - truth, 0) + np.maximum(truth - bounds[:, 1], 0)
            covered, score = (
                outside <= slack,
                np.nan_to_num(bounds[:, 1] - bounds[:, 0] + outside / self._tail),
            )
        self._by_step += [part.sum(axis=0) for part in (counts, error**2, error, covered)]
        for total, part in zip(self._by_series, (counts, error, score), strict=True):
            np.add.at(total, self._panel.windows.series_of(origins), part.sum(axis=1))
        self._windows, self._has_bounds = self._windows + len(origins), bounds is not None

    def metrics(self, names: Sequence[str], units: Array) -> dict[str, Any]:
        """`units` [series, targets] scale the errors of MASE and the interval score."""
        count, squared, absolute, covered = self._by_step

        def mean(total: Array, axis: int | None = None) -> Any:
            return (total.sum(axis) / np.maximum(count.sum(axis), 1)).tolist()

        usable = (self._by_series[0] > 0) & (units > 0)
        mase, score = (
            float(np.mean(total[usable] / (self._by_series[0] * units)[usable]))
            if usable.any()
            else 0.0
            for total in self._by_series[1:]
        )
        metrics = {
            "mse": mean(squared),
            "mae": mean(absolute),
            "scaled_mse": mean(squared / self._stds**2),
        }
        metrics |= {"scaled_mae": mean(absolute / self._stds), "mase": mase}
        metrics |= {"coverage": mean(covered), "interval_score": score} if self._has_bounds else {}
        by_column = zip(names, mean(squared, 0), mean(absolute, 0), strict=True)
        return metrics | {
            "windows": self._windows,
            "per_column": {name: {"mse": mse, "mae": mae} for name, mse, mae in by_column},
            "per_step": {
                "mse": mean(squared, 1),
                "mae": mean(absolute, 1),
                "scaled_mse": mean(squared / self._stds**2, 1),
            },
        }


def seasonal_changes(panel: Panel) -> Array:
    """[series, targets]: the mean change over a season, before the rows that are scored."""
    changes = np.zeros((len(panel.series), panel.scales.shape[2]))
    for row, series, season in zip(changes, panel.series, panel.seasons, strict=True):
        values = series.values[: series.first or len(series), : len(row)][-100_000:]
        lag = season if len(values) > season else 1
        row[:] = np.abs(values[lag:] - values[:-lag]).mean(0) if len(values) > 1 else 0
    return changes


def seasonal_naive(panel: Panel, origins: Array, seasons: Array) -> Array:
    """Each step repeats the latest value at its place in the season. Season 1 is the last value."""
    windows = panel.windows
    which, targets = windows.series_of(origins), panel.scales.shape[2]
    season = seasons[which, None]
    rows = np.maximum(
        origins[:, None] + np.arange(windows.horizon) % season - season, windows.spans[which, :1]
    )
    scaled = windows.values[rows, :targets] + (0 if panel.effects is None else panel.effects[rows])
    values: Array = scaled * panel.scales[which, 1:] + panel.scales[which, :1]
    return values
