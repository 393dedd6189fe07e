"""The ensemble at work, in scaled units: direct or fed its own forecasts, stateful or not."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from seqkit.arrays import Array
from seqkit.contract.engine import Engine, State
from seqkit.contract.ensemble import RECURRENT, Ensemble
from seqkit.data.batch import INPUTS
from seqkit.task.forecast.preprocessing import Panel
from seqkit.task.forecast.ridge import Ridge
from seqkit.task.forecast.settings import ForecastConfig
from seqkit.task.forecast.smoothing import history_rows, smooth
from seqkit.task.forecast.windows import StatefulWindows

_NORMAL_95 = 1.645  # standard deviations from the network's forecast to each of its bounds


class Forecasts(NamedTuple):
    origins: Array
    members: Array  # [origins, members, horizon, targets]
    spreads: Array  # [origins, 2, horizon, targets]: the errors to expect below and above

    @classmethod
    def joined(cls, parts: Iterator[Forecasts]) -> Forecasts:
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


@dataclass(frozen=True)
class Forecaster:
    config: ForecastConfig
    engine: Engine | None  # None where only classical members are asked for
    ridge: Ridge | None
    ensemble: Ensemble
    noise: Array | None  # the usual change from row to row, of each target in training
    every_member: bool = False  # else those without weight are left at zero

    def ahead(
        self,
        panel: Panel,
        origins: Array,
        horizon: int,
        state: State | None = None,
        unread: Array | None = None,
    ) -> tuple[Forecasts, State | None]:
        """The forecasts from these origins. A stateful network first reads the `unread` rows.

        A model that sees less far than the horizon is fed its own forecasts. Input-only columns
        then keep their last value.
        """
        windows, steps, lookback = (
            panel.windows,
            self.config.output_steps,
            self.config.data.lookback,
        )
        smoothing = self._wants("ets") or self._wants("theta")
        past = windows.past(
            origins, max(lookback, history_rows(int(panel.seasons.max())) * smoothing)
        )
        known, blocks, after = windows.known_around(origins, horizon + steps), [], None
        for done in range(0, horizon, steps):
            network = None
            if self.engine and self._wants(RECURRENT) and unread is not None:
                network, state = self._read(unread, state)
                after = after or state
            elif self.engine and self._wants(RECURRENT):
                around = (
                    {} if known is None else {"known": known[:, done : done + lookback + steps]}
                )
                network = self.engine({INPUTS: past[:, -lookback:]} | around)[0]
            blocks.append(self._members(panel, origins, past, network))
            if done + steps < horizon:
                blended = self.ensemble.blend(blocks[-1][0])
                fed = np.concatenate(
                    [blended, past[:, -1:, blended.shape[2] :].repeat(steps, 1)], axis=2
                )
                past, unread = (
                    np.concatenate([past, fed], axis=1)[:, steps:],
                    None if unread is None else fed,
                )
        members = np.concatenate([block[0] for block in blocks], axis=2)[:, :, :horizon]
        # Errors add up once the model is fed its own forecasts, which it takes for certain.
        at = np.arange(horizon)
        growth = np.sqrt(np.maximum((at + 1) / steps, 1))[:, None] if windows.partial else 1
        return Forecasts(
            origins, members, blocks[0][1][:, :, np.minimum(at, steps - 1)] * growth
        ), after

    def rolling(self, panel: Panel, most: int | None = None) -> Iterator[Forecasts]:
        """Every forecast over a recording; for separate windows, `most` of them will do."""
        windows = panel.windows
        if isinstance(windows, StatefulWindows) and self.engine and self._wants(RECURRENT):
            yield from self._rolling_with_state(panel, windows, self.engine)
            return
        chunks = windows.chunks(most)

        def forecast(origins: Array) -> Forecasts:
            return self.ahead(panel, origins, windows.horizon)[0]

        for i in range(0, len(chunks), 16):
            yield from (
                self.engine.map(forecast, chunks[i : i + 16])
                if self.engine
                else map(forecast, chunks[i : i + 16])
            )

    def _wants(self, member: str) -> bool:
        weights = self.ensemble.weights
        return member in weights and (
            self.every_member
            or weights[member] > 0
            or (member == "ets" and bool(weights.get("theta")))
        )

    def _members(
        self, panel: Panel, origins: Array, past: Array, network: Array | None
    ) -> tuple[Array, Array]:
        """Each member's next steps, and the errors to expect."""
        config, targets = self.config, panel.scales.shape[2]
        shape = (len(past), config.output_steps, targets)
        found, spreads = {}, []
        if self.ridge and (self._wants("ridge") or config.model.linear == "residual"):
            window = past[:, -config.data.lookback :]
            first = np.take_along_axis(window, np.isnan(window).argmin(1)[:, None], 1)
            found["ridge"] = self.ridge(np.where(np.isnan(window), first, window))
        if network is not None and network.ndim == 4:
            found[RECURRENT] = network[..., 0]
            spreads.append(
                (
                    self.ensemble.weights[RECURRENT] + 0.01,
                    np.moveaxis(network[..., 1:3], 3, 1) / _NORMAL_95,
                )
            )
        elif network is not None:
            found[RECURRENT] = (
                network + found["ridge"] if config.model.linear == "residual" else network
            )
        if self._wants("ets") or self._wants("theta"):
            found["ets"], found["theta"], std = self._smoothed(panel, origins, past[..., :targets])
            spreads.append((0.3, std[:, None]))
        members = np.stack(
            [found.get(name, np.zeros(shape)) for name in self.ensemble.weights],
            1,
            dtype=np.float32,
        )
        if panel.windows.partial and spreads:
            spread = sum(weight * each for weight, each in spreads) / sum(
                weight for weight, _ in spreads
            )
        elif self.noise is not None and past.shape[1] > 8:
            recent = (
                np.nanmean(
                    np.abs(np.diff(past[:, -config.data.lookback :, :targets], axis=1)), axis=1
                )
                if config.data.lookback > 8
                else self.noise
            )
            spread = np.reshape(0.6 + 0.4 * recent / self.noise, (-1, 1, 1, targets))
        else:
            spread = np.ones(1)
        return members, np.broadcast_to(np.maximum(spread, 1e-6), (shape[0], 2, *shape[1:]))

    def _smoothed(self, panel: Panel, origins: Array, past: Array) -> Array:
        """Smoothing needs each series' true zero, to tell whether its season multiplies."""
        which, steps = panel.windows.series_of(origins), self.config.output_steps
        zero = (panel.scales[which, 0] / panel.scales[which, 1])[:, None]
        history = past + zero
        history[np.abs(history) < 1e-6 * np.abs(zero)] = 0
        found = np.empty((3, len(past), steps, past.shape[2]))
        for season in np.unique(panel.seasons[which]).tolist():
            rows = panel.seasons[which] == season
            smoothed = smooth(
                history[rows].transpose(0, 2, 1).reshape(-1, past.shape[1]), season, steps
            )
            found[:, rows] = np.reshape(smoothed, (3, -1, past.shape[2], steps)).transpose(
                0, 1, 3, 2
            )
        found[:2] -= zero
        return found

    def _read(self, rows: Array, state: State | None) -> tuple[Array, State | None]:
        assert self.engine
        for start in range(0, rows.shape[1], 512):
            forecasts, state = self.engine(rows[:, start : start + 512], None, state)
        return forecasts[:, -1], state

    def _rolling_with_state(
        self, panel: Panel, windows: StatefulWindows, engine: Engine
    ) -> Iterator[Forecasts]:
        state = None
        for rows, continues in windows.passages():
            values, before, counted = (
                windows.values[None, rows],
                state if continues else None,
                windows.counts(rows + 1),
            )
            forecasts, state = engine(values, None, before)
            origins = rows[counted] + 1
            if len(origins) and forecasts.shape[2] == windows.horizon:
                past = windows.past(
                    origins, max(windows.lookback, history_rows(int(panel.seasons.max())))
                )
                yield Forecasts(
                    origins, *self._members(panel, origins, past, forecasts[0, counted])
                )
            elif len(
                origins
            ):  # step through the rows for the state before each, then branch from all
                befores = []
                for step in range(len(rows)):
                    after = engine(values[:, step : step + 1], None, before)[1]
                    befores.append(before or tuple(np.zeros_like(part) for part in after))
                    before = after
                stacked = tuple(
                    np.concatenate(parts, axis=1)[:, counted]
                    for parts in zip(*befores, strict=True)
                )
                yield self.ahead(
                    panel, origins, windows.horizon, stacked, values[0, counted, None]
                )[0]
