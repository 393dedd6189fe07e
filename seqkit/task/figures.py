"""What a task puts in a report, as plain data."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from seqkit.arrays import Array

Numbers = Sequence[float] | Array


@dataclass(frozen=True)
class Line:
    name: str
    x: Numbers
    y: Numbers
    band: tuple[Numbers, Numbers] | None = None
    style: str = "-"  # in matplotlib's short form


@dataclass(frozen=True)
class Plot:
    title: str
    x_label: str
    y_label: str
    lines: list[Line]


@dataclass(frozen=True)
class Bars:
    title: str
    unit: str
    values: dict[str, float]


@dataclass(frozen=True)
class Confusion:
    title: str
    labels: list[str]
    counts: Array  # [true, predicted]


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    rows: list[list[Any]] = field(default_factory=list)


Figure = Plot | Bars | Confusion | Table
