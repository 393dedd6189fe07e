"""Forecasting datasets. The series lie end to end, and only a batch of windows is ever copied."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from seqkit.arrays import Array
from seqkit.config import TrainConfig
from seqkit.data.batch import INPUTS, Batch, Epoch, check_sampling
from seqkit.data.streams import partition

_BATCH_VALUES = 2**20
WARM_UP = 512  # rows that a stateful model reads before held-out rows, where there are so many


@dataclass(frozen=True)
class Windows:
    """An origin is the row of a forecast's first step."""

    values: Array  # [rows, columns], scaled
    truth: Array  # [rows, targets], scaled, with NaN where a value was filled in
    spans: Array  # [series, 3]: its first row, its first origin, and the row after its last
    lookback: int
    horizon: int
    known: Array | None = None  # [rows, features]. It goes on past each series' end.
    partial: bool = False  # a window may reach past its series' ends, and is NaN there
    baseline: Callable[[Array], Array] | None = None  # a forecast that the network only corrects

    MOST_IN_EPOCH: ClassVar = 30_000  # of partial windows, which are drawn at random

    @cached_property
    def origins(self) -> Array:
        """Those whose whole horizon is known, or else, for a partial series, its first."""
        stops = self.spans[:, 2] - self.horizon + 1
        if self.partial:
            stops = np.maximum(stops, np.minimum(self.spans[:, 1] + 1, self.spans[:, 2]))
        return _ranges(self.spans[:, 1], stops)

    @property
    def batch_rows(self) -> int:
        return min(
            512, max(1, _BATCH_VALUES // ((self.lookback + self.horizon) * self.values.shape[1]))
        )

    def series_of(self, origins: Array) -> Array:
        return np.searchsorted(self.spans[:, 0], origins, side="left") - 1

    def past(self, origins: Array, rows: int | None = None) -> Array:
        at = origins[:, None] + np.arange(-(rows or self.lookback), 0)
        return _masked(self.values, at, at < self.spans[self.series_of(origins), :1])

    def future(self, origins: Array, filled: bool = False) -> Array:
        at = origins[:, None] + np.arange(self.horizon)
        rows = self.values if filled else self.truth
        return _masked(rows, at, at >= self.spans[self.series_of(origins), 2:])[
            ..., : self.truth.shape[1]
        ]

    def known_around(self, origins: Array, horizon: int) -> Array | None:
        """[origins, lookback + horizon, features]"""
        if self.known is None:
            return None
        at = origins[:, None] + np.arange(-self.lookback, horizon)
        return _masked(self.known, at, at < self.spans[self.series_of(origins), :1], 0)

    def chunks(self, most: int | None = None) -> list[Array]:
        """The origins in batches: all of them, or `most` spread evenly."""
        step = -(-len(self.origins) // most) | 1 if most else 1  # odd, so in step with few seasons
        origins = self.origins[::step]
        return [origins[i : i + self.batch_rows] for i in range(0, len(origins), self.batch_rows)]

    def epoch(self, config: TrainConfig, rng: np.random.Generator) -> Epoch:
        check_sampling(config, "shuffled", "sequential")
        if self.partial:
            origins, weights = self._weighted_origins
            order = origins[
                weights.searchsorted(
                    rng.random(min(len(origins), self.MOST_IN_EPOCH)) * weights[-1]
                )
            ]
        else:
            order = rng.permutation(self.origins)
        size = config.batch_size
        return Epoch(range(0, len(order), size), lambda i: self._batch(order[i : i + size]))

    def evaluation(self) -> Iterator[Batch]:
        return map(self._batch, self.chunks(20_000))

    def arrays(self) -> Iterator[Array]:
        yield from (
            self.values,
            self.truth,
            self.spans,
            *([] if self.known is None else [self.known]),
        )

    @cached_property
    def _weighted_origins(self) -> tuple[Array, Array]:
        """Every row, with cumulative weights that favour recent rows and short series."""
        origins = _ranges(self.spans[:, 1], self.spans[:, 2])
        start, _, end = self.spans[self.series_of(origins)].T
        return origins, np.cumsum(((origins - start) / (end - start)) / np.sqrt(end - start))

    def _batch(self, origins: Array) -> Batch:
        past, future = self.past(origins), self.future(origins)
        known = self.known_around(origins, self.horizon)
        inputs = {INPUTS: past} | ({} if known is None else {"known": known})
        return Batch(inputs, future - self.baseline(past) if self.baseline else future)


class StatefulWindows(Windows):
    """The same forecasts, made after every row by a network that carries its state."""

    def epoch(self, config: TrainConfig, rng: np.random.Generator) -> Epoch:
        starts, batches = partition(len(self.values), config.batch_size, config.bptt, rng)
        rows = starts[:, None] + np.arange(config.bptt)
        return Epoch(range(batches), lambda i: self._reading(rows + i * config.bptt, i > 0))

    def evaluation(self) -> Iterator[Batch]:
        for rows, continues in self.passages():
            yield self._reading(rows[None], continues)

    def passages(self) -> Iterator[tuple[Array, bool]]:
        """The rows to read, series by series, and whether they go on from those before."""
        for start, first, end in self.spans:
            begin, stop = max(start, first - max(self.lookback, WARM_UP)), end - self.horizon
            for row in range(begin, stop if first <= stop else 0, self.batch_rows):
                yield np.arange(row, min(row + self.batch_rows, stop)), row > begin

    def counts(self, origins: Array) -> Array:
        """Which of these forecasts are scored: those after the warm-up, and within one series."""
        _, first, end = np.moveaxis(self.spans[self.series_of(origins)], -1, 0)
        counted: Array = (origins >= first) & (origins <= end - self.horizon)
        return counted

    def _reading(self, rows: Array, continues: bool) -> Batch:
        targets = self.future(rows.ravel() + 1).reshape(*rows.shape, self.horizon, -1)
        targets[~self.counts(rows + 1)] = np.nan
        return Batch(self.values[rows], targets, continues=continues)


def _ranges(starts: Array, stops: Array) -> Array:
    counts = np.maximum(stops - starts, 0)
    joined: Array = np.arange(counts.sum()) + np.repeat(starts - (counts.cumsum() - counts), counts)
    return joined


def _masked(rows: Array, at: Array, outside: Array, fill: float = np.nan) -> Array:
    taken: Array = rows.take(at, axis=0, mode="clip")
    taken[outside] = fill
    return taken
