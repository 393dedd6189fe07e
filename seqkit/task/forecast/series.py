"""Evenly stepped series, as the reader gives them and the forecaster takes them."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np

from seqkit.arrays import Array
from seqkit.config import Settings
from seqkit.task.forecast.calendar import Calendar
from seqkit.task.forecast.clock import Clock


@dataclass(frozen=True)
class Columns:
    """How a table was read for training, so that later ones are read the same way."""

    values: list[str]  # the targets, then the input-only columns, then the known ones
    targets: int
    time: str | None
    ids: list[str]
    table: list[str]  # every column, for a file that comes without a header
    calendar: Calendar
    known: int = 0
    categories: dict[str, list[str]] = field(default_factory=dict)  # a value is a place in these

    @property
    def past(self) -> int:
        """How many of the columns have no known future."""
        return len(self.values) - self.known

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Columns:
        calendar = saved["calendar"] | {"slots": tuple(saved["calendar"]["slots"])}
        return replace(cls(**saved), calendar=Calendar(**calendar))


@dataclass(frozen=True)
class Series:
    id: str | None
    times: Array  # in the calendar's unit
    values: Array  # [rows, columns], without gaps
    observed: Array  # [rows, columns]; False where a value was filled in
    calendar: Calendar = field(default_factory=Calendar)
    clock: Clock = field(default_factory=Clock)
    first: int = 0  # the rows before this one are history only
    future: Array = field(default_factory=lambda: np.empty((0, 0)))  # [rows, known]; NaN if not

    def __len__(self) -> int:
        return len(self.times)

    def part(self, first: int, end: int) -> Series:
        times, values, observed = self.times[:end], self.values[:end], self.observed[:end]
        return replace(self, times=times, values=values, observed=observed, first=first)


@dataclass(frozen=True)
class Recording:
    series: list[Series]
    columns: Columns
    repairs: dict[str, int] = field(default_factory=dict)
    layout: Settings = field(default_factory=dict)

    def __len__(self) -> int:
        return sum(len(series) - series.first for series in self.series)
