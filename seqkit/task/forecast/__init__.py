"""The base of forecasters: the next rows of a table of numbers."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from seqkit.arrays import Array
from seqkit.config import Settings
from seqkit.data.files import Source
from seqkit.data.splits import Split
from seqkit.data.texts import Chunk
from seqkit.data.windows import StatefulWindows, Windows
from seqkit.errors import SeqkitError, log, some
from seqkit.task.base import Metrics, Result, Task
from seqkit.task.engine import Engine
from seqkit.task.figures import Figure
from seqkit.task.forecast import scoring
from seqkit.task.forecast.calibration import Blend, best_trust, conformal_widths
from seqkit.task.forecast.figures import forecast_figures
from seqkit.task.forecast.forecaster import Forecaster, Forecasts
from seqkit.task.forecast.live import LiveForecast
from seqkit.task.forecast.network import forecast_network
from seqkit.task.forecast.reading import read_recording
from seqkit.task.forecast.ridge import Ridge, fit_ridge
from seqkit.task.forecast.scaling import Scaler, scaled
from seqkit.task.forecast.series import Columns, Recording, Series
from seqkit.task.forecast.settings import ForecastConfig, forecast_defaults
from seqkit.task.spec import NetworkSpec

_BOUNDS = ("values", "lower", "upper")


class ForecastTask(Task[Recording]):
    """The next rows of a table of numbers."""

    config: ForecastConfig
    ranked_by = ("scaled_mse", "min")
    takes_text = independent_inputs = False

    columns: Columns
    scaler: Scaler
    widths: Array  # [horizon, targets]: half of each interval, scaled
    ridge: Ridge  # over the whole horizon
    skip: Ridge  # over the network's own horizon
    trust = 1.0  # the recurrent network's weight against the skip

    @property
    def targets(self) -> list[str]:
        return self.columns.values[: self.columns.targets]

    def read(self, source: Source) -> Recording:
        if isinstance(source, Recording):
            return source
        recording = read_recording(source, self.config.data, getattr(self, "columns", None))
        self.columns = getattr(self, "columns", recording.columns)
        return recording

    def split(self, data: Recording, split: Split) -> list[Recording]:
        shortest = min(len(series.times) for series in data.series)
        lookback = max(self.config.data.lookback, 2 * self.config.data.horizon)
        self.config = self.config.with_defaults(
            {"data": {"lookback": min(lookback, shortest // 5 or 1)}}
        )
        cuts = [(series, split.in_order(len(series.times))) for series in data.series]
        return [
            replace(data, series=[own.part(rows[i].start, rows[i].stop) for own, rows in cuts])
            for i in range(3)
        ]

    def fit(self, train: Recording, valid: Recording) -> None:
        if self.config.stateful and self.config.model.bidirectional:
            raise SeqkitError("model.bidirectional: a stateful forecaster would see its answer")
        self.scaler = getattr(self, "scaler", None) or Scaler.fit(train.series)
        self.ridge = self.skip = fit_ridge(self.windows(train), self.windows(valid))
        if self.config.reach < self.config.data.horizon:
            self.skip = fit_ridge(self.encode(train), self.encode(valid))
        self.widths, self.trust = np.zeros_like(self.ridge.bias), 1.0

    def defaults(self, train: Recording) -> Settings:
        windows = self.windows(train)
        related = self.skip.joint or len(self.targets) < len(self.columns.values)
        shape = len(windows.origins), len(self.targets)
        defaults = forecast_defaults(self.config, *shape, related, self.ridge.unexplained < 0.1)
        return defaults | {"data": {"season": scoring.find_season(windows)}}

    def windows(self, data: Recording, horizon: int | None = None) -> Windows:
        lookback, horizon = self.config.data.lookback, horizon or self.config.data.horizon
        values, spans, start = [], [], 0
        for series in data.series:
            values.append(scaled(series.values, self._scale(series)))
            end = start + len(series.values)
            spans.append((start, start + max(series.first, lookback), end))
            start = end
        rows, count = np.concatenate(values), len(self.targets)
        fresh = np.concatenate([series.observed[:, :count] for series in data.series])
        truth = np.where(fresh, rows[:, :count], np.nan)
        kind = StatefulWindows if self.config.stateful else Windows
        windows = kind(rows, truth, np.array(spans), lookback, horizon)
        if not len(windows.origins):
            raise SeqkitError(
                f"a part of {len(data):,} rows holds no forecast: each takes {lookback:,} earlier "
                f"rows (data.lookback), then {horizon:,} within the part (data.horizon). "
                "Lower those, give more rows, or change data.split"
            )
        return windows

    def _scale(self, series: Series) -> Array:
        return self.scaler.of(series.id, series.values[: self.config.data.lookback])

    def encode(self, data: Recording) -> Windows:
        return self.windows(data, self.config.reach)

    def network(self) -> NetworkSpec:
        return forecast_network(self.config, self.columns, self.skip)

    def fixed_weights(self) -> Mapping[str, Array]:
        if self.config.stateful or self.config.model.linear == "none":
            return {}
        own = {"skip_weight": self.skip.weight, "skip_bias": self.skip.bias, "trust": self.trust}
        return {f"head.{name}": np.asarray(value, np.float32) for name, value in own.items()}

    def calibrate(self, engine: Engine, valid: Recording) -> None:
        if self.fixed_weights():
            self.trust = best_trust(engine, self.skip, self.encode(valid))
            engine = Blend(engine, self.skip, self.trust)
        coverage = self.config.data.interval
        self.widths = conformal_widths(self.forecaster(engine), self.windows(valid), coverage)

    def forecaster(self, engine: Engine) -> Forecaster:
        return Forecaster(engine, self.config.data.horizon, self.config.stateful)

    def evaluate(self, engine: Engine, data: Recording) -> Metrics:
        windows = self.windows(data)
        return self._score(self.forecaster(engine).rolling(windows), windows, data, self.widths)

    def baselines(self, data: Recording) -> dict[str, Metrics]:
        windows = self.windows(data)
        forecasts = {
            "last_value": scoring.seasonal_naive(windows, 1),
            "seasonal_naive": scoring.seasonal_naive(windows, self.config.data.season or 1),
            "ridge": ((origins, self.ridge(windows.past(origins))) for origins in windows.chunks()),
        }
        return {name: self._score(own, windows, data) for name, own in forecasts.items()}

    def _score(
        self, forecasts: Forecasts, windows: Windows, data: Recording, widths: Array | None = None
    ) -> Metrics:
        count = len(self.targets)
        spreads = np.array([self._scale(s)[1, :count] for s in data.series])
        pooled = self.scaler.pooled[1, :count]
        return scoring.forecast_metrics(forecasts, windows, self.targets, spreads, pooled, widths)

    def state(self) -> dict[str, Any]:
        own = {
            "columns": self.columns.to_json(),
            "scaler": self.scaler.to_json(),
            "widths": self.widths,
        }
        return (
            own
            | self.ridge.state("ridge")
            | ({} if self.skip is self.ridge else self.skip.state("skip"))
        )

    def restore(self, state: dict[str, Any]) -> None:
        saved = dict(state["columns"])
        if "clock" in saved:
            saved["calendar"] = {"unit": saved.pop("clock"), "step": saved.pop("step"), "slots": []}
            saved["ids"] = [*filter(None, [saved.pop("id")])]
        self.columns, self.scaler = Columns.from_json(saved), Scaler.from_json(state["scaler"])
        self.widths, self.ridge = state["widths"], Ridge.restore(state, "ridge")
        self.skip = Ridge.restore(state, "skip") if "skip" in state else self.ridge

    def export_facts(self) -> dict[str, Any]:
        data = self.config.data
        return {
            "columns": self.columns.values,
            "targets": self.targets,
            "scaler": self.scaler.to_json(),
            "widths": self.widths.tolist(),
            **data.model_dump(include={"lookback", "horizon", "strategy", "interval"}),
        }

    def predict(self, engine: Engine, inputs: Source) -> list[Result]:
        """The forecast that follows a history; with many series, one after another."""
        history = self.read(inputs)
        results, short = [], []
        for series in history.series:
            live = LiveForecast(self, self.forecaster(engine), replace(history, series=[series]))
            results += live.forecast
            short += [] if live.forecast else [series]
        need = f"the model needs {self.config.data.lookback:,} rows of history (data.lookback)"
        if not results:
            raise SeqkitError(f"{need}, and there are {len(short[0].times):,}")
        if short:
            log.warning(f"{need}, so there is no forecast for {some([own.id for own in short])}")
        return results

    def stream(self, engine: Engine, history: Source, series: str | None = None) -> LiveForecast:
        recording = None if history is None else self.read(history)
        return LiveForecast(self, self.forecaster(engine), recording, series)

    def lines(
        self, forecast: Array, scale: Array, times: Iterable[Any], id: str | None
    ) -> list[Result]:
        """A scaled forecast [horizon, targets] as results, in the data's own units."""
        mean, spread = scale[:, : len(self.targets)]
        bounds = np.stack([forecast, forecast - self.widths, forecast + self.widths], axis=1)
        return [
            ({} if id is None else {"id": id})
            | {"step": step, "time": time}
            | {
                key: dict(zip(self.targets, row, strict=True))
                for key, row in zip(_BOUNDS, rows, strict=True)
            }
            for step, (time, rows) in enumerate(
                zip(times, (bounds * spread + mean).tolist(), strict=True), 1
            )
        ]

    def details(self, engine: Engine, data: Recording) -> Iterator[Result]:
        """Every rolling forecast. Its origin is the time, or row number, of the last row it saw."""
        windows = self.windows(data)
        for origins, forecasts in self.forecaster(engine).rolling(windows):
            for origin, own, forecast in zip(
                origins, windows.series_of(origins), forecasts, strict=True
            ):
                series, row = data.series[own], int(origin - windows.spans[own, 0])
                rows = slice(row, row + windows.horizon)
                seen, *times = series.clock.show(series.times[row - 1 : rows.stop])
                truth = np.ma.masked_array(series.values[rows], ~series.observed[rows]).tolist()
                lines = self.lines(forecast, self._scale(series), times, series.id)
                for line, known in zip(lines, truth, strict=True):
                    start = {"origin": row if seen is None else seen}
                    yield start | line | {"truth": dict(zip(self.targets, known, strict=False))}

    def read_inputs(self, path: Path) -> Iterator[Chunk]:
        yield Chunk(self.read(path))

    def sample_inputs(self, data: Recording) -> dict[str, list[float]]:
        rows = max(data.series, key=lambda own: len(own.times)).values[-self.config.data.lookback :]
        return dict(zip(self.columns.values, rows.T.tolist(), strict=True))

    def suggest(self, data: Recording) -> list[str]:
        return ["predict", "--input", "{data}"]

    def describe(self, result: Result) -> str:
        where = " ".join(str(result[key]) for key in ("id", "time") if result.get(key) is not None)
        values = "  ".join(
            f"{name} {value:.5g} [{result['lower'][name]:.5g}, {result['upper'][name]:.5g}]"
            for name, value in result["values"].items()
        )
        return f"+{result['step']:<3} {where}  {values}"

    def figures(self, engine: Engine, data: Recording, metrics: Metrics) -> list[Figure]:
        return forecast_figures(self, engine, data, metrics)

    def inspect(self, parts: Mapping[str, Recording]) -> dict[str, Any]:
        train = parts["train"]
        return {
            "targets": self.targets,
            "input-only columns": self.columns.values[len(self.targets) :],
            "series": len(train.series),
            "step": str(self.columns.calendar),
            "windows": {name: len(self.windows(part).origins) for name, part in parts.items()},
            **train.repairs,
        }
