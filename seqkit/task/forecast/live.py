"""Forecasting as the observations come, at the same cost for each."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from seqkit.arrays import Array
from seqkit.contract.engine import Engine, State
from seqkit.contract.parts import Result
from seqkit.data.cells import fold
from seqkit.errors import SeqkitError, some
from seqkit.task.forecast.grid import fill_forward
from seqkit.task.forecast.intervals import ends_of
from seqkit.task.forecast.prediction import lines
from seqkit.task.forecast.series import Recording, Series
from seqkit.task.forecast.smoothing import history_rows
from seqkit.task.forecast.windows import WARM_UP

if TYPE_CHECKING:
    from seqkit.task.forecast import ForecastTask

Observation = Mapping[str, float | None] | Sequence[float | None] | float | None


class LiveForecast:
    """Takes one row a step. It has no forecast until it has seen `lookback` rows."""

    def __init__(
        self,
        task: ForecastTask,
        engine: Engine,
        history: Recording | None = None,
        id: str | None = None,
    ) -> None:
        if task.columns.known:
            raise SeqkitError("a stream has no future rows, which data.known needs; use predict")
        self.id, self.columns = id, task.columns.values
        self.recent = np.empty((0, len(self.columns)))  # the last rows, without gaps
        self.forecast: list[Result] = []  # from the last row
        self._task, self._forecaster = task, task.forecaster(engine)
        self._state: State | None = None
        self._scale: Array | None = None
        self._last = Series(id, np.zeros(1), self.recent, self.recent)  # for its time and calendar
        self._least = task.config.data.lookback
        if history:
            if len(history.series) > 1:
                raise SeqkitError("a stream follows one series, but the history holds several")
            series = history.series[0]
            self.id, self._least = id or series.id, task.least_history
            self._go_on_from(series, series.values)

    def update(self, observation: Observation) -> list[Result]:
        """Add the next row, by column name or in the model's order, and forecast from it.

        A value of None repeats the last one.
        """
        return self.extend(self.rows([observation]))

    def taking_over(self, other: LiveForecast) -> LiveForecast:
        if other.columns != self.columns:
            raise SeqkitError("the model now reads other columns; open a new stream")
        self.id, self._least = (
            other.id,
            max(min(self._least, other._least), self._task.least_history),
        )
        self._go_on_from(other._last, other.recent)
        return self

    def rows(self, observations: Sequence[Observation]) -> Array:
        try:
            listed = [
                self._in_order(each) if isinstance(each, Mapping) else each for each in observations
            ]
            rows = np.array([np.array(each, float).reshape(len(self.columns)) for each in listed])
        except TypeError, ValueError, LookupError, OverflowError:
            rows = np.empty(0)
        if not len(rows) or (np.abs(rows) > 1e30).any():
            raise SeqkitError(f"an observation is one number for each of {some(self.columns, 20)}")
        if not len(self.recent) and np.isnan(rows[0]).any():
            raise SeqkitError("the first observation needs a value in every column")
        return rows

    def extend(self, rows: Array) -> list[Result]:
        """Add rows [steps, columns], and forecast from the last."""
        last = self._last
        return self._go_on_from(
            replace(last, times=last.calendar.after(last.times[-1], len(rows))), rows
        )

    def _go_on_from(self, last: Series, rows: Array) -> list[Result]:
        task, config, calendar = self._task, self._task.config, last.calendar
        whole = fill_forward(np.concatenate([self.recent, rows]))
        needed = max(
            config.data.lookback,
            history_rows(config.data.season or 1) * (config.model.ets or config.model.theta),
        )
        self.recent, self._last = (
            whole[-max(needed, WARM_UP) :],
            replace(last, times=last.times[-1:], values=whole[-1:], observed=whole[-1:]),
        )
        if len(whole) < self._least:
            return []
        unread = len(whole) if self._scale is None else len(rows)
        if self._scale is None:
            self._scale = task.preprocessor.scaler.of(self.id, whole[: config.data.lookback])
        values = whole[-max(needed, unread * config.model.stateful) :]
        times = calendar.times(calendar.positions(last.times[-1:]) - np.arange(len(values))[::-1])
        series = replace(
            last, id=self.id, times=times, values=values, observed=np.ones(values.shape, bool)
        )
        panel = task.preprocessor.panel([series], config, config.data.horizon, self._scale)
        new = panel.windows.values[None, -unread:] if config.model.stateful else None
        forecasts, self._state = self._forecaster.ahead(
            panel, panel.windows.spans[:, 2], config.data.horizon, self._state, new
        )
        (found,) = task.with_quantiles(panel, forecasts, ends_of(config.data.interval))
        self.forecast = lines(
            task.target_names,
            found,
            last.clock.show(calendar.after(times[-1], config.data.horizon)),
            self.id,
        )
        return self.forecast

    def _in_order(self, observation: Mapping[str, Any]) -> list[Any]:
        by_name = {fold(str(name)): value for name, value in observation.items()}
        return [by_name[fold(name)] for name in self.columns]
