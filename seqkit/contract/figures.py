"""What a task puts in a report, as plain data."""

from collections.abc import Iterator, Sequence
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
class Heatmap:
    title: str
    rows: Sequence[str]
    columns: Sequence[str]
    values: Array  # from 0 to 1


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
    rows: list[list[Any]] = field(default_factory=list)  # of values, or of the three kinds below
    quiet_from: int | None = None  # the rows from here on are for comparison


@dataclass(frozen=True)
class Marked:
    """A text with some stretches marked: their start, end, strength from 0 to 1, and label."""

    text: str
    marks: Sequence[tuple[int, int, float, str]]

    def __str__(self) -> str:
        return "".join(
            f"[{text}{' ' * bool(label)}{label}]" if strength else text
            for text, strength, label in self.stretches()
        )

    def stretches(self) -> Iterator[tuple[str, float, str]]:
        done = 0
        for start, end, strength, label in sorted(self.marks):
            yield from ((self.text[done:start], 0, ""), (self.text[start:end], strength, label))
            done = end
        yield self.text[done:], 0, ""


@dataclass(frozen=True)
class Picture:
    caption: str
    pixels: Array  # [rows, columns, channels], from 0 to 1


@dataclass(frozen=True)
class Link:
    text: str
    target: str

    def __str__(self) -> str:
        return self.text


Figure = Plot | Bars | Heatmap | Confusion | Table
