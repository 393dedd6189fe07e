"""Columns whose future is given: as inputs of the network, and as a linear effect on the targets.

The effect is taken out of a history before any member sees it, and added to the forecast.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from seqkit.arrays import Array, standardize
from seqkit.task.forecast.series import Columns, Series

_SHRINKAGE = 3.0  # as many changes of a column as it takes to leave half of the shared effect


@dataclass(frozen=True)
class Known:
    columns: Columns
    flags: Sequence[bool]  # for each known column: whether it holds only 0 and 1
    shared: Array  # [features, targets], in standard deviations of each series
    by_id: Mapping[str, Array]

    @classmethod
    def fit(
        cls, columns: Columns, series: Sequence[Series], scales: Sequence[Array], season: int
    ) -> Known:
        """The regression is on deseasonalised changes, so that no trend is taken for a cause."""
        given = np.concatenate([each.values[:, columns.past :] for each in series])
        known, moments = (
            cls(columns, [bool(np.isin(each, (0, 1)).all()) for each in given.T], np.empty(0), {}),
            [],
        )
        for each, scale in zip(series, scales, strict=True):
            targets = standardize(each.values, scale)[:, : columns.targets]
            both = np.hstack([known.features(each.values[:, columns.past :], scale), targets])
            changes = np.diff(both.astype(float), axis=0)
            for phase in range(season if len(changes) >= 3 * season else 0):
                changes[phase::season] -= changes[phase::season].mean(0)
            changes = changes[each.observed[1:].all(1) & each.observed[:-1].all(1)]
            moments.append(changes[:, : -columns.targets].T @ changes)
        size = len(moments[0])
        total, penalty = np.sum(moments, axis=0), _SHRINKAGE * np.eye(size)
        shared = np.linalg.solve(total[:, :size] + penalty / 3, total[:, size:])
        by_id = {
            each.id or "": np.linalg.solve(m[:, :size] + penalty, m[:, size:] + penalty @ shared)
            for each, m in zip(series, moments, strict=True)
        }
        return cls(columns, known.flags, shared, by_id)

    def features(self, values: Array, scale: Array) -> Array:
        """[rows, features]: a number standardised, a flag as it is, and a category as flags."""
        columns, found = self.columns, []
        for i, (name, flag) in enumerate(
            zip(columns.values[columns.past :], self.flags, strict=True)
        ):
            column = values[:, i : i + 1]
            if levels := columns.categories.get(name):
                found.append(column == np.arange(1, len(levels) + 1))
            else:
                found.append(column if flag else standardize(column, scale[:, columns.past + i]))
        return np.hstack(found).astype(np.float32)

    def effect(self, features: Array, id: str | None) -> Array:
        effect: Array = features @ self.by_id.get(id or "", self.shared).astype(np.float32)
        return effect

    def to_json(self) -> dict[str, Any]:
        by_id = {id: effect.tolist() for id, effect in self.by_id.items()}
        return {"flags": self.flags, "shared": self.shared.tolist(), "by_id": by_id}

    @classmethod
    def from_json(cls, saved: Mapping[str, Any], columns: Columns) -> Known:
        by_id = {id: np.array(effect) for id, effect in saved["by_id"].items()}
        return cls(columns, saved["flags"], np.array(saved["shared"]), by_id)
