"""Forecasting as the observations come, at the same cost for each."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from seqkit.arrays import Array
from seqkit.data.cells import fold
from seqkit.data.windows import WARM_UP
from seqkit.errors import SeqkitError, some
from seqkit.task.base import Result
from seqkit.task.engine import State
from seqkit.task.forecast.calendar import Calendar
from seqkit.task.forecast.clock import Clock
from seqkit.task.forecast.forecaster import Forecaster
from seqkit.task.forecast.scaling import scaled
from seqkit.task.forecast.series import Recording

if TYPE_CHECKING:
    from seqkit.task.forecast import ForecastTask

Observation = Mapping[str, float | None] | Sequence[float | None] | float | None


class LiveForecast:
    """Takes one row a step. It has no forecast until it has seen `lookback` rows."""

    def __init__(
        self,
        task: "ForecastTask",
        forecaster: Forecaster,
        history: Recording | None = None,
        id: str | None = None,
    ) -> None:
        self.id, self.columns = id, task.columns.values
        self.recent = np.empty((0, len(self.columns)))  # the last rows, without gaps
        self.forecast: list[Result] = []  # from the last row
        self._task, self._forecaster, self._lookback = task, forecaster, task.config.data.lookback
        self._state: State | None = None
        self._scale: Array | None = None
        self._clock, self._calendar, self._time = Clock(), Calendar(), 0.0
        if history:
            if len(history.series) > 1:
                raise SeqkitError("a stream follows one series, but the history holds several")
            series = history.series[0]
            self.id, self._clock, self._calendar = id or series.id, series.clock, series.calendar
            self.extend(series.values, until=series.times[-1])

    def update(self, observation: Observation) -> list[Result]:
        """Add the next row, by column name or in the model's order, and forecast from it.

        A value of None repeats the last one.
        """
        return self.extend(self.rows([observation]))

    def taking_over(self, other: "LiveForecast") -> "LiveForecast":
        """Warm this new stream up on the recent rows of one that another model ran."""
        if other.columns != self.columns:
            raise SeqkitError("the model now reads other columns; open a new stream")
        self.id, self._clock, self._calendar = other.id, other._clock, other._calendar
        self.extend(other.recent, until=other._time)
        return self

    def rows(self, observations: Sequence[Observation]) -> Array:
        """Observations as numbers in the model's order, with gaps filled from the past."""
        try:
            listed = [
                self._in_order(own) if isinstance(own, Mapping) else own for own in observations
            ]
            rows = np.array([np.array(own, float).reshape(len(self.columns)) for own in listed])
        except (TypeError, ValueError, LookupError, OverflowError):
            rows = np.empty(0)
        if not len(rows) or (np.abs(rows) > 1e30).any():
            raise SeqkitError(f"an observation is one number for each of {some(self.columns, 20)}")
        known = np.concatenate([self.recent[-1:], rows])
        for row, column in np.argwhere(np.isnan(known)):
            if not row:
                raise SeqkitError("the first observation needs a value in every column")
            known[row, column] = known[row - 1, column]
        return known[-len(rows) :]

    def extend(self, rows: Array, until: float | None = None) -> list[Result]:
        """Add whole rows [steps, columns], the last at the time `until`, and forecast from it."""
        known = np.concatenate([self.recent, rows])
        self.recent = known[-max(self._lookback, WARM_UP) :]
        self._time = self._calendar.after(self._time, len(rows))[-1] if until is None else until
        if len(known) < self._lookback:
            return []
        unread = known[-len(rows) :]
        if self._scale is None:
            self._scale, unread = self._task.scaler.of(self.id, known), known
        reading = scaled(
            unread if self._forecaster.stateful else known[-self._lookback :], self._scale
        )
        (forecast,), self._state = self._forecaster.ahead(reading[None], self._state)
        times = self._calendar.after(self._time, len(forecast))
        self.forecast = self._task.lines(forecast, self._scale, self._clock.show(times), self.id)
        return self.forecast

    def _in_order(self, observation: Mapping[str, Any]) -> list[Any]:
        by_name = {fold(str(name)): value for name, value in observation.items()}
        return [by_name[fold(name)] for name in self.columns]
