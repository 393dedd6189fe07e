"""Prediction intervals: quantiles of validation errors, relative to the expected errors."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from seqkit.arrays import Array, error_quantiles, normal_quantiles
from seqkit.task.forecast.windows import Windows

_LEVELS = (0.005, 0.025, 0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95, 0.975, 0.995)


def ends_of(coverage: float) -> list[float]:
    return [round((1 - coverage) / 2, 9), round((1 + coverage) / 2, 9)]


@dataclass(frozen=True)
class Intervals:
    levels: Sequence[float]
    table: Array  # [levels, horizon, targets]

    @classmethod
    def fit(cls, errors: Array, spreads: Array, windows: Windows, coverage: float) -> Intervals:
        """`errors` [origins, horizon, targets] are the truth less the forecast."""
        levels = np.array(sorted({*_LEVELS, *ends_of(coverage)}))
        ratios = errors / np.where(errors < 0, spreads[:, 0], spreads[:, 1])
        rows = np.maximum(windows.spans[:, 2] - windows.spans[:, 1], 0)  # held out, of each series
        horizon, targets = errors.shape[1:]
        table = np.empty((len(levels), horizon, targets))
        # Where the spreads grow with the step by themselves, steps share their errors.
        shared = windows.partial
        groups = np.array_split(
            np.arange(horizon), min(horizon, 1 + (rows > 0).sum() // 100) if shared else horizon
        )
        for columns in np.array_split(np.arange(targets), 1 if shared else min(targets, 64)):
            for steps in groups:
                found = ratios[:, steps][..., columns]
                independent = np.ceil(2 * rows / (steps[-1] + 2)).sum() * len(columns)
                usual = 1.2 if shared else _naive_error(windows, steps[-1] + 1, columns)
                table[:, steps[:, None], columns] = error_quantiles(
                    found[~np.isnan(found)], levels, usual, independent
                )[:, None, None]
        # The same rows chose the epoch and the weights, and many series share one period's luck.
        table *= 1.12 if shared and len(rows) > 1 else 1
        return cls(levels.tolist(), table.astype(np.float32))

    def quantiles(self, forecast: Array, spreads: Array, levels: Sequence[float]) -> Array:
        """[origins, levels, horizon, targets].

        Between and past the table's levels, they go as a normal's do.
        """
        known, wanted = normal_quantiles(self.levels), normal_quantiles(levels)
        above = np.clip(np.searchsorted(known, wanted), 1, len(known) - 1)
        share = ((wanted - known[above - 1]) / (known[above] - known[above - 1]))[:, None, None]
        ratios = self.table[above - 1] * (1 - share) + self.table[above] * share
        ratios = np.where(
            wanted[:, None, None] < -0.6,
            np.minimum(ratios, 0),
            np.where(wanted[:, None, None] > 0.6, np.maximum(ratios, 0), ratios),
        )
        steps = np.minimum(np.arange(forecast.shape[1]), ratios.shape[1] - 1)
        ratios = ratios[:, steps]
        found: Array = forecast[:, None] + ratios * np.where(
            ratios < 0, spreads[:, :1], spreads[:, 1:]
        )
        return found


def _naive_error(windows: Windows, step: int, columns: Array) -> float:
    """How far the values move in so many steps."""
    start, _, end = windows.spans[np.argmax(windows.spans[:, 2] - windows.spans[:, 0])]
    values = windows.values[max(start, end - 5000) : end, columns]
    return (
        float(np.sqrt(np.mean(np.square(values[step:] - values[:-step]))))
        if len(values) > step
        else 1.0
    )
