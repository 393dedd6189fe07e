"""A forecasting network at work, in scaled units: direct or recursive, stateful or not."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from seqkit.arrays import Array
from seqkit.data.windows import StatefulWindows, Windows
from seqkit.task.engine import Engine, State

Forecasts = Iterator[tuple[Array, Array]]  # origins, and [origins, horizon, targets]


@dataclass(frozen=True)
class Forecaster:
    engine: Engine
    horizon: int
    stateful: bool

    def ahead(self, rows: Array, state: State | None = None) -> tuple[Array, State]:
        """The forecast after rows [batch, steps, columns], and the state after those rows.

        A network that sees less far than the horizon is fed its own forecasts. Input-only
        columns then keep their last value.
        """
        forecast, after = self._next(rows, state)
        steps, state = [forecast], after
        while len(steps) * forecast.shape[1] < self.horizon:
            fed = np.concatenate([steps[-1], rows[:, -1:, forecast.shape[2] :]], axis=2)
            rows = fed if self.stateful else np.concatenate([rows[:, 1:], fed], axis=1)
            forecast, state = self._next(rows, state)
            steps.append(forecast)
        return np.concatenate(steps, axis=1), after

    def rolling(self, windows: Windows, most: int | None = None) -> Forecasts:
        """Every forecast over a recording; for separate windows, `most` of them will do."""
        if isinstance(windows, StatefulWindows):
            yield from self._rolling_with_state(windows)
            return
        chunks = windows.chunks(most)
        for i in range(0, len(chunks), 16):
            group = chunks[i : i + 16]
            found = self.engine.map(lambda origins: self.ahead(windows.past(origins))[0], group)
            yield from zip(group, found, strict=True)

    def _next(self, rows: Array, state: State | None) -> tuple[Array, State]:
        if not self.stateful:
            return self.engine(rows)[0], ()
        for start in range(0, rows.shape[1], 512):
            forecasts, state = self.engine(rows[:, start : start + 512], None, state)
        return forecasts[:, -1], state or ()

    def _rolling_with_state(self, windows: StatefulWindows) -> Forecasts:
        state = None
        for rows, continues in windows.passages():
            values, before = windows.values[None, rows], state if continues else None
            forecasts, state = self.engine(values, None, before)
            if forecasts.shape[2] < self.horizon:
                forecasts = self._recursive_from_each_row(values, before)[None]
            if (counted := windows.counts(rows + 1)).any():
                yield rows[counted] + 1, forecasts[0, counted]

    def _recursive_from_each_row(self, values: Array, state: State | None) -> Array:
        """Step through the rows for the state before each, then branch from all of them at once."""
        befores = []
        for step in range(values.shape[1]):
            _, after = self.engine(values[:, step : step + 1], None, state)
            befores.append(state or tuple(np.zeros_like(part) for part in after))
            state = after
        stacked = tuple(np.concatenate(parts, axis=1) for parts in zip(*befores, strict=True))
        return self.ahead(values.transpose(1, 0, 2), stacked)[0]
