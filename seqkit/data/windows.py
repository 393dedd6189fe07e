"""Forecasting datasets. Windows are views of the rows; only a batch is ever copied."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from seqkit.arrays import Array
from seqkit.config import TrainConfig
from seqkit.data.batch import Batch, Epoch, check_sampling
from seqkit.data.streams import partition

_BATCH_VALUES = 2**20
WARM_UP = 512  # rows that a stateful model reads before held-out rows, where there are so many


def _views(rows: Array, size: int) -> Array:
    return sliding_window_view(rows, size, axis=0).transpose(0, 2, 1)


@dataclass(frozen=True)
class Windows:
    """Series laid end to end. An origin is the row of a forecast's first step."""

    values: Array  # [rows, columns], scaled
    truth: Array  # [rows, targets], scaled, with NaN where a value was filled in
    spans: Array  # [series, 3]: its first row, its first origin, and the row after its last
    lookback: int
    horizon: int

    @cached_property
    def origins(self) -> Array:
        own = [np.arange(first, end - self.horizon + 1) for _, first, end in self.spans]
        return np.concatenate(own)

    @property
    def batch_rows(self) -> int:
        size = (self.lookback + self.horizon) * self.values.shape[1]
        return min(512, max(1, _BATCH_VALUES // size))

    def series_of(self, origins: Array) -> Array:
        return np.searchsorted(self.spans[:, 2], origins, side="right")

    def past(self, origins: Array) -> Array:
        windows: Array = _views(self.values, self.lookback)[origins - self.lookback]
        return windows

    def future(self, origins: Array, filled: bool = False) -> Array:
        rows = self.values[:, : self.truth.shape[1]] if filled else self.truth
        windows: Array = _views(rows, self.horizon)[origins]
        return windows

    def chunks(self, most: int | None = None) -> list[Array]:
        """The origins in batches: all of them, or `most` spread evenly."""
        origins = self.origins[:: -(-len(self.origins) // most) if most else 1]
        return [origins[i : i + self.batch_rows] for i in range(0, len(origins), self.batch_rows)]

    def epoch(self, config: TrainConfig, rng: np.random.Generator) -> Epoch:
        check_sampling(config, "shuffled", "sequential")
        order, size = rng.permutation(self.origins), config.batch_size
        return Epoch(range(0, len(order), size), lambda i: self._batch(order[i : i + size]))

    def evaluation(self) -> Iterator[Batch]:
        return map(self._batch, self.chunks())

    def arrays(self) -> Iterator[Array]:
        yield from (self.values, self.truth, self.spans)

    def _batch(self, origins: Array) -> Batch:
        return Batch(self.past(origins), self.future(origins))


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
        _, first, end = np.moveaxis(self.spans[self.series_of(origins - 1)], -1, 0)
        counted: Array = (origins >= first) & (origins <= end - self.horizon)
        return counted

    def _reading(self, rows: Array, continues: bool) -> Batch:
        counted = self.counts(rows + 1)
        targets = self.future(np.where(counted, rows + 1, 0))
        targets[~counted] = np.nan
        return Batch(self.values[rows], targets, continues=continues)
