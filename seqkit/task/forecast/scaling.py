"""Standardising a recording's columns by its training rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from seqkit.arrays import Array
from seqkit.task.forecast.series import Series

_UNLIKE = 4  # series whose spreads or levels differ by this factor each get a scale of their own


def _scale_of(values: Array) -> Array:
    """[2, columns]: the mean, and the spread."""
    mean, spread = values.mean(axis=0), values.std(axis=0)
    return np.stack([mean, np.where(spread > 1e-9 * np.abs(mean), spread, 1.0)])


@dataclass(frozen=True)
class Scaler:
    pooled: Array
    by_id: dict[str | None, Array]  # empty where the series are alike

    @classmethod
    def fit(cls, series: list[Series]) -> "Scaler":
        pooled = _scale_of(np.concatenate([own.values for own in series]))
        spreads = np.array([own.values.std(axis=0) for own in series])
        unlike = ((spreads > 0) & (spreads * _UNLIKE < pooled[1])).any()
        return cls(pooled, {own.id: _scale_of(own.values) for own in series} if unlike else {})

    def of(self, id: str | None, history: Array) -> Array:
        """A series that training never saw is measured by the rows before its first forecast."""
        if not self.by_id:
            return self.pooled
        return self.by_id[id] if id in self.by_id else _scale_of(history)

    def to_json(self) -> dict[str, Any]:
        return {
            "pooled": self.pooled.tolist(),
            "by_id": {k: v.tolist() for k, v in self.by_id.items()},
        }

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> "Scaler":
        return cls(np.array(saved["pooled"]), {k: np.array(v) for k, v in saved["by_id"].items()})


def scaled(values: Array, scale: Array) -> Array:
    standard: Array = ((values - scale[0]) / scale[1]).astype(np.float32)
    return standard
