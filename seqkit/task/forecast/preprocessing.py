"""A recording as a model sees it: scaled, less the effect of its known columns, and end to end."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from seqkit.arrays import Array, standardize
from seqkit.task.forecast.known import Known
from seqkit.task.forecast.scaling import Scaler
from seqkit.task.forecast.seasons import calendar_inputs
from seqkit.task.forecast.series import Columns, Series
from seqkit.task.forecast.settings import ForecastConfig
from seqkit.task.forecast.windows import StatefulWindows, Windows

LEAST_HISTORY = 3  # rows from which a window that is scaled by itself can be read


@dataclass(frozen=True)
class Panel:
    series: Sequence[Series]
    windows: Windows
    scales: Array  # [series, 2, targets]
    seasons: Array  # [series]
    floors: Array  # [series, targets]: 0 for data that is never negative, else -inf
    effects: Array | None  # [rows, targets], scaled

    def restored(self, scaled: Array, origins: Array) -> Array:
        """Values [origins, ..., horizon, targets] in the data's own units."""
        which, middle = self.windows.series_of(origins), (None,) * (scaled.ndim - 2)
        if self.effects is not None:
            effects = self.effects[origins[:, None] + np.arange(scaled.shape[-2])]
            scaled = scaled + effects[(slice(None), *middle[1:])]
        mean, std, floor = (
            each[(which, *middle)] for each in (self.scales[:, 0], self.scales[:, 1], self.floors)
        )
        values: Array = np.maximum(scaled * std + mean, floor)
        return values


@dataclass(frozen=True)
class Preprocessor:
    columns: Columns
    scaler: Scaler
    known: Known | None
    non_negative: Sequence[bool]  # of each target, in training

    def panel(
        self,
        series: Sequence[Series],
        config: ForecastConfig,
        horizon: int,
        scale: Array | None = None,
    ) -> Panel:
        """A stream fixes its own `scale`."""
        columns, model, lookback = self.columns, config.model, config.data.lookback
        partial, targets = model.scaling == "window", columns.targets
        # Rows after each series hold its known future.
        room = horizon + config.output_steps if self.known or model.calendar else 0
        ends = np.cumsum([len(each) + room for each in series])
        values, truth = (
            np.full((ends[-1], width), np.nan, np.float32) for width in (columns.past, targets)
        )
        known, effects, spans, scales = [], [], [], []
        for each, end in zip(series, ends - room, strict=True):
            found = (
                self.scaler.of(
                    each.id,
                    each.values[: max(each.first, lookback)]
                    if each.first or not partial
                    else each.values,
                )
                if scale is None
                else scale
            )
            rows = slice(end - len(each), end)
            values[rows] = standardize(each.values[:, : columns.past], found[:, : columns.past])
            if room:
                known.append(self._known_inputs(each, found, room, model.calendar))
            if self.known:
                effects.append(self.known.effect(known[-1][:, : len(self.known.shared)], each.id))
                values[rows, :targets] -= effects[-1][: len(each)]
            truth[rows] = (
                values[rows, :targets]
                if each.observed.all()
                else np.where(each.observed[:, :targets], values[rows, :targets], np.nan)
            )
            spans.append(
                (
                    rows.start,
                    rows.start + max(each.first, LEAST_HISTORY if partial else lookback),
                    end,
                )
            )
            scales.append(found[:, :targets])
        kind = StatefulWindows if model.stateful else Windows
        windows = kind(
            values,
            truth,
            np.array(spans),
            lookback,
            horizon,
            np.vstack(known) if known else None,
            partial,
        )
        season = config.data.season or 1
        seasons = [
            season if each.calendar == columns.calendar else (each.calendar.seasons or [season])[0]
            for each in series
        ]
        never_negative = [
            (each.values[:, :targets].min(0) >= 0) & self.non_negative for each in series
        ]
        return Panel(
            series,
            windows,
            np.array(scales),
            np.array(seasons),
            np.where(never_negative, 0, -np.inf),
            np.vstack(effects) if effects else None,
        )

    def _known_inputs(
        self, series: Series, scale: Array, room: int, cycles: Sequence[str]
    ) -> Array:
        """For the series' rows, and for `room` more.

        Past the given future, the last row repeats.
        """
        times = np.append(series.times, series.calendar.after(series.times[-1], room))
        parts = [calendar_inputs(series, times, cycles)]
        if self.known:
            given = np.vstack(
                [
                    series.values[:, self.columns.past :],
                    series.future.reshape(-1, self.columns.known)[:room],
                ]
            )
            rows = np.pad(np.nan_to_num(given), ((0, len(times) - len(given)), (0, 0)), "edge")
            parts.insert(0, self.known.features(rows, scale))
        return np.hstack(parts).astype(np.float32)

    def state(self) -> dict[str, Any]:
        known = self.known and self.known.to_json()
        return {
            "columns": self.columns.to_json(),
            "scaler": self.scaler.to_json(),
            "known": known,
            "non_negative": self.non_negative,
        }

    @classmethod
    def restore(cls, state: dict[str, Any]) -> Preprocessor:
        columns = Columns.from_json(state["columns"])
        known = state["known"] and Known.from_json(state["known"], columns)
        return cls(columns, Scaler.from_json(state["scaler"]), known, state["non_negative"])
