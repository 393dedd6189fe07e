"""Forecasting: the next rows of a table of numbers."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from seqkit.arrays import Array
from seqkit.config import Settings
from seqkit.contract.abilities import Attempt, Observed, Saved
from seqkit.contract.engine import HIDDEN, Engine
from seqkit.contract.ensemble import Ensemble
from seqkit.contract.figures import Figure, Plot
from seqkit.contract.parts import Metrics, Result
from seqkit.contract.spec import NetworkSpec
from seqkit.contract.task import Refit, Task
from seqkit.data.batch import INPUTS
from seqkit.data.files import Source, as_source
from seqkit.data.splits import Split
from seqkit.data.texts import Chunk
from seqkit.errors import SeqkitError
from seqkit.task.forecast import evaluation, export, figures, learning, migration, splitting
from seqkit.task.forecast.calibration import fit_ensemble, usual_ensemble
from seqkit.task.forecast.defaults import forecast_defaults
from seqkit.task.forecast.fingerprints import fingerprints, past_learnt_rows
from seqkit.task.forecast.forecaster import Forecaster, Forecasts
from seqkit.task.forecast.intervals import Intervals
from seqkit.task.forecast.known import Known
from seqkit.task.forecast.live import LiveForecast
from seqkit.task.forecast.network import forecast_network
from seqkit.task.forecast.prediction import forecast_series
from seqkit.task.forecast.preprocessing import Panel, Preprocessor
from seqkit.task.forecast.ridge import Choice, Ridge, choose_ridge, refit_ridge
from seqkit.task.forecast.scaling import Scaler
from seqkit.task.forecast.seasons import calendar_inputs
from seqkit.task.forecast.series import Columns, Recording, Series
from seqkit.task.forecast.settings import ForecastConfig
from seqkit.task.forecast.windows import Windows

_MARGIN = 0.8  # a copy's error must be under this share of the live one's, which luck rarely does
_REFIT_RATE = 0.4  # higher than for other tasks, since the newest rows matter most


class ForecastTask(Task[Recording]):
    """The next rows of a table of numbers, with prediction intervals."""

    config: ForecastConfig
    takes_text = independent_inputs = False
    panel = Path(__file__).with_name("panel.js")

    columns: Columns
    preprocessor: Preprocessor
    intervals = Intervals([], np.empty(0))
    noise: Array | None = None  # each target's usual change from row to row, scaled
    flat_runs: Sequence[int] = ()  # each column's longest in training, to tell a stuck sensor by
    learnt: Mapping[str, Any] | None = None  # for each series, what marks the rows that were learnt

    @cached_property
    def ranked_by(self) -> tuple[str, str]:
        return "mase" if self.config.model.scaling == "window" else "scaled_mse", "min"

    @property
    def target_names(self) -> list[str]:
        return self.columns.values[: self.columns.targets]

    @property
    def least_history(self) -> int:
        lookback = self.config.data.lookback
        return min(lookback, 6) if self.config.model.scaling == "window" else lookback

    # Training.

    def read(self, source: Source, future: Source = None) -> Recording:
        from seqkit.task.forecast.reading import read_recording

        if isinstance(source, Recording):
            return source
        recording = read_recording(
            source, self.config.data, vars(self).get("columns"), as_source(future)
        )
        self.columns = vars(self).get("columns", recording.columns)
        return recording

    def split(self, data: Recording, split: Split) -> list[Recording]:
        return splitting.split(data, split, self.config.data)

    def defaults(self, train: Recording) -> Settings:
        return forecast_defaults(self.config, train)

    def fit(self, train: Recording, valid: Recording) -> None:
        saved = vars(self).get("preprocessor")  # fine-tuning keeps its scaler
        self._fit_preprocessor(
            train,
            saved.scaler
            if saved
            else Scaler.fit(train.series, self.config.model.scaling == "window"),
        )
        self._parts = train, valid
        for fitted in ("ridge", "ensemble"):
            vars(self).pop(fitted, None)
        windows, stds = self.encode(train), self.preprocessor.scaler.pooled[1]
        changes = np.abs(np.diff(windows.values[-100_000:, : self.columns.targets], axis=0))
        self.noise = (
            np.maximum(np.nanmedian(changes, axis=0), np.nanmean(np.minimum(changes, 3), axis=0))
            + 1e-6
        )
        self.flat_runs = learning.longest_flat_runs(
            max(train.series, key=len).values[-100_000:], stds
        ).tolist()

    @cached_property
    def ridge(self) -> Ridge | None:
        """Solved on first use, which `seqkit check` never comes to."""
        return self._ridge_choice.ridge if self._ridge_choice else None

    @cached_property
    def ensemble(self) -> Ensemble:
        return usual_ensemble(
            self.config, len(self._parts[0]) * self.columns.targets, self.ridge is not None
        )

    def encode(self, data: Recording) -> Windows:
        windows = self.panel_of(data.series, self.config.output_steps).windows
        if not len(windows.origins):
            lookback, horizon = self.config.data.lookback, self.config.data.horizon
            raise SeqkitError(
                f"a part of {len(data):,} rows holds no forecast: each takes "
                f"{self.least_history:,} earlier rows (data.lookback is {lookback:,}), then "
                f"{horizon:,} within the part (data.horizon). Lower those, give more rows, or "
                "change data.split"
            )
        residual = self.config.model.linear == "residual"
        return replace(windows, baseline=lambda past: self.ridge(past)) if residual else windows  # type: ignore[misc]

    def network(self) -> NetworkSpec:
        known = len(self.preprocessor.known.shared) if self.preprocessor.known else 0
        nothing = np.empty(0)
        waves = calendar_inputs(
            Series(None, nothing, nothing, nothing), nothing, self.config.model.calendar
        ).shape[1]
        return forecast_network(self.config, self.columns, known + waves)

    def calibrate(self, engine: Engine, valid: Recording) -> None:
        panel, config = self.panel_of(valid.series), self.config
        usual = self.ensemble = usual_ensemble(
            config, len(self._parts[0]) * self.columns.targets, self.ridge is not None
        )
        forecasts = Forecasts.joined(evaluation.rolling(self, engine, panel, calibrating=True))
        self.ensemble = fit_ensemble(usual, panel, forecasts, config)
        if config.output_steps < config.data.horizon:  # the weights decide what the model is fed
            forecasts = Forecasts.joined(evaluation.rolling(self, engine, panel, calibrating=True))
        truth = panel.restored(panel.windows.future(forecasts.origins), forecasts.origins)
        errors = truth - panel.restored(self.ensemble.blend(forecasts.members), forecasts.origins)
        scaled = errors / panel.scales[panel.windows.series_of(forecasts.origins), 1:]
        self.intervals = Intervals.fit(
            scaled, forecasts.spreads, panel.windows, config.data.interval
        )

    def refit(self, engine: Engine, train: Recording, held_out: Sequence[Recording]) -> Refit:
        whole = splitting.joined([train, *held_out])
        if len(held_out) > 1:  # the newest rows have their say in the weights and intervals too
            self.calibrate(engine, splitting.joined(held_out))
        scaler = self.preprocessor.scaler
        new = Scaler.fit(whole.series, True).by_id if scaler.by_id else {}
        self._fit_preprocessor(whole, replace(scaler, by_id=new | scaler.by_id))
        if self._ridge_choice:
            self.ridge = refit_ridge(self._ridge_choice, self._whole_windows(whole))
        if self.config.model.scaling == "series" and not self.config.model.stateful:
            plan = super().refit(engine, train, [splitting.joined(held_out)])
            return replace(plan, rate=_REFIT_RATE)
        return Refit(self.encode(whole), -(-self.config.train.epochs // 2), rate=_REFIT_RATE)

    def state(self) -> dict[str, Any]:
        return (
            self.preprocessor.state()
            | (self.ridge.state() if self.ridge else {})
            | {
                "weights": self.ensemble.weights,
                "levels": self.intervals.levels,
                "quantiles": self.intervals.table,
                "noise": None if self.noise is None else self.noise.tolist(),
                "flat_runs": self.flat_runs,
                "learnt": self.learnt,
            }
        )

    def restore(self, state: dict[str, Any]) -> None:
        self.preprocessor, self.ridge = Preprocessor.restore(state), Ridge.restore(state)
        self.columns, self.ensemble = self.preprocessor.columns, Ensemble(state["weights"])
        self.intervals = Intervals(state["levels"], state["quantiles"])
        self.noise = None if state["noise"] is None else np.array(state["noise"])
        self.flat_runs, self.learnt = state["flat_runs"], state["learnt"]

    def _fit_preprocessor(self, data: Recording, scaler: Scaler) -> None:
        columns, known = self.columns, None
        if columns.known:
            scales = [scaler.of(each.id, each.values) for each in data.series]
            known = Known.fit(columns, data.series, scales, self.config.data.season or 1)
        least = np.min([each.values[:, : columns.targets].min(0) for each in data.series], axis=0)
        self.preprocessor = Preprocessor(columns, scaler, known, (least >= 0).tolist())
        self.learnt = fingerprints(data.series)

    @cached_property
    def _ridge_choice(self) -> Choice | None:
        train, valid = map(self._whole_windows, self._parts)
        return choose_ridge(train, valid) if len(train.origins) > 8 and len(valid.origins) else None

    def _whole_windows(self, data: Recording) -> Windows:
        windows = self.panel_of(data.series, self.config.output_steps).windows
        spans = windows.spans.copy()
        spans[:, 1] = np.maximum(spans[:, 1], spans[:, 0] + windows.lookback)
        return replace(windows, spans=spans, partial=False)

    # Forecasting.

    def panel_of(self, series: Sequence[Series], horizon: int | None = None) -> Panel:
        return self.preprocessor.panel(series, self.config, horizon or self.config.data.horizon)

    def forecaster(self, engine: Engine | None, every_member: bool = False) -> Forecaster:
        return Forecaster(self.config, engine, self.ridge, self.ensemble, self.noise, every_member)

    def with_quantiles(self, panel: Panel, forecasts: Forecasts, levels: Sequence[float]) -> Array:
        """The forecast and each quantile [origins, 1 + levels, horizon, targets], unscaled."""
        forecast, spreads = self.ensemble.blend(forecasts.members), forecasts.spreads
        if not panel.windows.partial:  # past the trained horizon, errors grow as a random walk's do
            spreads = (
                spreads
                * np.sqrt(
                    np.maximum(np.arange(1, forecast.shape[1] + 1) / self.config.data.horizon, 1)
                )[:, None]
            )
        which, values = (
            panel.windows.series_of(forecasts.origins),
            panel.restored(forecast, forecasts.origins),
        )
        quantiles = self.intervals.quantiles(
            values, spreads * panel.scales[which, None, 1:], levels
        )
        return np.concatenate(
            [values[:, None], np.maximum(quantiles, panel.floors[which, None, None])], axis=1
        )

    def predict(  # type: ignore[override]
        self,
        engine: Engine,
        inputs: Source,
        future: Source = None,
        horizon: int | None = None,
        quantiles: Sequence[float] = (),
    ) -> list[Result]:
        """The forecast that follows a history; with many series, one after another."""
        found = forecast_series(self, engine, self._history(inputs, future), horizon, quantiles)
        return [result for results in found for result in results]

    def plot(self, engine: Engine, inputs: Source, **options: Any) -> list[Plot]:
        series = self._history(inputs, options.get("future"))
        return figures.plots_of(
            self, engine, series, options.get("horizon"), sorted(options.get("quantiles", ()))
        )

    def embed(self, engine: Engine, inputs: Source) -> Sequence[Array]:
        """Of each series' last window.

        Where its targets are read apart, they stand side by side.
        """
        windows = self.panel_of(self.read(inputs).series, self.config.output_steps).windows
        ends, known = (
            windows.spans[:, 2],
            windows.known_around(windows.spans[:, 2], windows.horizon),
        )
        given = {INPUTS: windows.past(ends)} | ({} if known is None else {"known": known})
        (hidden,), _ = engine.run(given, [HIDDEN], None, None)
        return [np.hstack(list(each)) for each in hidden.reshape(len(ends), -1, *hidden.shape[1:])]

    def stream(self, engine: Engine, history: Source, series: str | None = None) -> LiveForecast:
        return LiveForecast(self, engine, None if history is None else self.read(history), series)

    def read_inputs(self, path: Path) -> Iterator[Chunk]:
        yield Chunk(path)

    def _history(self, inputs: Source, future: Source) -> list[Series]:
        return self.read(inputs, future).series if future is not None else self.read(inputs).series

    def describe(self, result: Result) -> str:
        where = " ".join(str(result[key]) for key in ("id", "time") if result.get(key) is not None)
        values = "  ".join(
            f"{name} {value:.5g} [{result['lower'][name]:.5g}, {result['upper'][name]:.5g}]"
            for name, value in result["values"].items()
        )
        return f"+{result['step']:<3} {where}  {values}"

    # Measuring.

    def evaluate(self, engine: Engine, data: Recording) -> Metrics:
        return evaluation.evaluate(self, engine, data)

    def baselines(self, data: Recording) -> dict[str, Metrics]:
        return evaluation.baselines(self, data)

    def details(self, engine: Engine, data: Recording) -> Iterator[Result]:
        return evaluation.details(self, engine, data)

    def figures(self, engine: Engine, data: Recording, metrics: Metrics) -> list[Figure]:
        return figures.report_figures(self, engine, data, metrics)

    def unseen(self, data: Recording) -> Recording | None:
        later = [past_learnt_rows(each, self.learnt or {}) for each in data.series]
        usable = len(self.panel_of(later).windows.origins) or not any(each.first for each in later)
        return replace(data, series=later) if usable else None

    def inspect(self, parts: Mapping[str, Recording]) -> dict[str, Any]:
        columns, train = self.columns, parts["train"]
        short = [
            each.id
            for each in splitting.joined([*parts.values()]).series
            if len(each) < self.least_history
        ]
        return {
            "targets": self.target_names,
            "input-only columns": columns.values[columns.targets : columns.past],
            "known columns": columns.values[columns.past :],
            "series": len(train.series),
            "too short for the model": short,
            "step": str(columns.calendar),
            "season": self.config.data.season,
            "lookback": self.config.data.lookback,
            **train.repairs,
        }

    def sample_inputs(self, data: Recording) -> dict[str, list[Any]]:
        rows = max(data.series, key=len).values[
            -self.config.data.lookback - self.config.data.horizon :
        ]
        table = dict(zip(self.columns.values, rows.T.tolist(), strict=True))
        for name, levels in self.columns.categories.items():
            table[name] = [["", *(levels or ["yes"])][int(code)] for code in table[name]]
        for name in self.target_names if self.columns.known else ():
            table[name][-self.config.data.horizon :] = [None] * self.config.data.horizon
        return table

    # Serving and shipping.

    def about(self) -> dict[str, Any]:
        data, columns = self.config.data, self.columns
        keys = [*columns.ids, *filter(None, [columns.time])]
        shape = {"lookback": data.lookback, "horizon": data.horizon, "interval": data.interval}
        return shape | {
            "columns": columns.values,
            "keys": keys,
            "known": columns.values[columns.past :],
        }

    def rows_between_attempts(self) -> int:
        return max(100, 5 * self.config.data.horizon)

    def plan_attempt(self, streams: Sequence[Observed], learnt_up_to: int) -> Attempt | None:
        return learning.plan_attempt(self, streams, learnt_up_to)

    def is_better(self, copy: Metrics, live: Metrics) -> bool:
        return bool(
            copy["scaled_mse"] < _MARGIN * live["scaled_mse"]
            and copy["scaled_mae"] < live["scaled_mae"]
        )

    def export_facts(self) -> dict[str, Any]:
        return export.facts(self)

    def exported(self, graph: Any) -> None:
        export.add_members(graph, self.config, self.ensemble, self.ridge)

    @classmethod
    def from_format_1(cls, saved: Saved) -> None:
        migration.from_format_1(saved)

    @classmethod
    def weights_from_format_1(cls, saved: Saved) -> Mapping[str, Array]:
        return migration.weights_from_format_1(saved)
