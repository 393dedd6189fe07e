"""Times as numbers on one scale, and back."""

import calendar
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, timezone
from typing import Literal

import numpy as np

from seqkit.arrays import Array
from seqkit.config import FileOptions
from seqkit.data.numbers import parse_numbers
from seqkit.errors import SeqkitError

ClockKind = Literal["rows", "number", "seconds", "months"]

DAY = 86_400
_EPOCH = datetime(1970, 1, 1)
_DAY_AND_MONTH = re.compile(r"\D*(\d\d?)([./ -])(\d\d?)[./ -]+\d{2,4}")
_SECONDS = {"ms": 0.001, "s": 1, "min": 60, "h": 3600, "d": DAY, "w": 7 * DAY}


@dataclass(frozen=True)
class Clock:
    """What a time's number counts: rows, the column's own numbers, seconds, or calendar months."""

    kind: ClockKind = "rows"
    utc_offset: float | None = None  # seconds; None for times without a zone
    dates_only: bool = False
    day: int = 1  # of the month, for months; 31 stands for the last

    def show(self, time: float) -> str | float | None:
        if self.kind == "rows":
            return None
        if self.kind == "number":
            return int(time) if float(time).is_integer() else float(f"{time:.14g}")
        if self.kind == "months":
            year, month = int(time) // 12, int(time) % 12 + 1
            return f"{year:04}-{month:02}-{min(self.day, calendar.monthrange(year, month)[1]):02}"
        moment = _EPOCH + timedelta(seconds=round(float(time), 4))
        if self.utc_offset is not None:
            zone = timezone(timedelta(seconds=self.utc_offset))
            return moment.replace(tzinfo=UTC).astimezone(zone).isoformat()
        return (
            moment.date().isoformat() if self.dates_only and not time % DAY else moment.isoformat()
        )

    def show_step(self, step: float) -> str:
        if self.kind == "seconds":
            unit = next((u for u in ("d", "h", "min") if step % _SECONDS[u] == 0), "s")
            return f"{step / _SECONDS[unit]:g}{unit}"
        return f"{step:g} month{'s' * (step != 1)}" if self.kind == "months" else f"{step:g}"


def parse_step(step: float | str) -> float:
    """A number as it is, or a text such as `15min` in seconds."""
    if not isinstance(step, str):
        return step
    match = re.fullmatch(r"(\d*\.?\d+) ?(ms|s|min|h|d|w)", step.lower())
    if not match or not float(match[1]):
        raise ValueError("give a number, or a duration such as 500ms, 30s, 15min, 1h, 1d or 1w")
    return float(match[1]) * _SECONDS[match[2]]


def parse_times(
    cells: Sequence[str], lines: Sequence[int], options: FileOptions, decimal: str, where: str
) -> tuple[Array, Clock]:
    compact_dates = all(re.fullmatch(r"(19|20)\d\d[01]\d[0-3]\d", cell) for cell in cells[:200])
    if not compact_dates and re.fullmatch(r"[-+]?\d*[.,]?\d+(e[-+]?\d+)?", cells[0].lower()):
        return parse_numbers(cells, lines, decimal, where), Clock("number")
    try:
        moments = list(map(datetime.fromisoformat, cells))
    except ValueError:
        moments = _parse_dates(cells, lines, options.day_first, where)

    if len({moment.tzinfo is None for moment in moments}) > 1:
        odd = next(i for i, m in enumerate(moments) if bool(m.tzinfo) != bool(moments[0].tzinfo))
        raise SeqkitError(
            f"{where}, line {lines[odd]}: some times have a time zone and some do not"
        )
    epoch = _EPOCH.replace(tzinfo=UTC) if moments[0].tzinfo else _EPOCH
    seconds = np.fromiter(((moment - epoch).total_seconds() for moment in moments), float)
    offset = moments[int(seconds.argmax())].utcoffset()
    midnights = all(moment.hour == moment.minute == moment.second == 0 for moment in moments)
    if midnights and len(set(moments[:1000])) > 2:
        ends = all((moment + timedelta(days=1)).day == 1 for moment in moments)
        if ends or len({moment.day for moment in moments}) == 1:
            months = np.array([moment.year * 12 + moment.month - 1 for moment in moments], float)
            return months, Clock("months", day=31 if ends else moments[0].day)
    return seconds, Clock("seconds", None if offset is None else offset.total_seconds(), midnights)


def _parse_dates(
    cells: Sequence[str], lines: Sequence[int], day_first: bool | None, where: str
) -> list[datetime]:
    from dateutil import parser

    if day_first is None:
        day_first = _day_comes_first(cells, lines, where)
    moments = []
    for cell, line in zip(cells, lines, strict=True):
        text = re.sub("[年月]", "-", cell).replace("日", " ").rstrip("-")
        order = _DAY_AND_MONTH.match(text)
        try:
            # The parser would quietly swap day and month for a date that fits no other way.
            if order and int(order[3 if day_first else 1]) > 12:
                raise ValueError
            moments.append(parser.parse(text, default=_EPOCH, dayfirst=bool(order and day_first)))
        except (ValueError, OverflowError):
            raise SeqkitError(
                f"{where}, line {line}: {cell[:40]!r} is not a time. "
                "Correct it, or set data.time or data.day_first"
            ) from None
    return moments


def _day_comes_first(cells: Sequence[str], lines: Sequence[int], where: str) -> bool:
    doubtful = None
    for cell, line in zip(cells, lines, strict=True):
        if match := _DAY_AND_MONTH.match(cell):
            first, second = int(match[1]), int(match[3])
            if max(first, second) > 12 or match[2] == ".":  # dots are a day-first custom
                return second <= 12
            if first != second:
                doubtful = doubtful or f"line {line}: {cell!r}"
    if doubtful:
        raise SeqkitError(
            f"{where}, {doubtful} may have the day or the month first. "
            "Set data.day_first to true or false"
        )
    return False
