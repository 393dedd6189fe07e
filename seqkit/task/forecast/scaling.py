"""Standardising a recording's columns by its training rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from seqkit.arrays import Array, scale_of
from seqkit.task.forecast.series import Series

_UNLIKE = 4  # series whose spreads or levels differ by this factor each get a scale of their own


@dataclass(frozen=True)
class Scaler:
    pooled: Array
    by_id: dict[str | None, Array]  # empty where the series are alike

    @classmethod
    def fit(cls, series: list[Series], each_apart: bool) -> Scaler:
        pooled = scale_of(np.concatenate([each.values for each in series]))
        if len(series) == 1:
            return cls(pooled, {series[0].id: pooled} if each_apart and series[0].id else {})
        stds = np.array([each.values.std(axis=0) for each in series])
        unlike = each_apart or ((stds > 0) & (stds * _UNLIKE < pooled[1])).any()
        return cls(pooled, {each.id: scale_of(each.values) for each in series} if unlike else {})

    def of(self, id: str | None, history: Array) -> Array:
        """A series that training never saw is measured by its `history`."""
        if not self.by_id:
            return self.pooled
        return self.by_id[id] if id in self.by_id else scale_of(history)

    def to_json(self) -> dict[str, Any]:
        return {
            "pooled": self.pooled.tolist(),
            "by_id": {k: v.tolist() for k, v in self.by_id.items()},
        }

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Scaler:
        return cls(np.array(saved["pooled"]), {k: np.array(v) for k, v in saved["by_id"].items()})
