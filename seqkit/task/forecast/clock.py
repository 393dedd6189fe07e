"""How a history wrote its times, so that a forecast can go on in the same way."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Any

import numpy as np

from seqkit.arrays import Array
from seqkit.task.forecast.calendar import DAY, Unit, as_months

_EPOCH = datetime(1970, 1, 1)


@dataclass(frozen=True)
class Clock:
    unit: Unit = "rows"
    format: str = "{}"  # as `Times.format`
    zone: tzinfo | None = None
    shows_zone: bool = False
    in_utc: bool = False  # times count from 1970 in UTC, and not on the wall clock
    time_of_day: float | None = None  # of a series with whole days for steps
    recent: Array = field(default_factory=lambda: np.empty(0))  # its last times, on the wall clock

    def wall(self, times: Array) -> Array:
        """Seconds from 1970 on the wall clock."""
        if self.unit == "months":
            return np.asarray(
                _dates_in(times, self.recent).astype(float) * DAY + (self.time_of_day or 0)
            )
        if not self.in_utc:
            return times + (self.time_of_day or 0)
        days, which = np.unique(times // 3600, return_inverse=True)
        offsets = [datetime.fromtimestamp(hour * 3600, self.zone).utcoffset() for hour in days]
        shifted: Array = (
            times + np.array([offset.total_seconds() if offset else 0 for offset in offsets])[which]
        )
        return shifted

    def show(self, times: Array) -> list[Any]:
        if self.unit == "rows":
            return [None] * len(times)
        if self.unit == "number":
            numbers = map(_plain, times.tolist())
            return [
                value if self.format == "{}" else self.format.format(value) for value in numbers
            ]
        from seqkit.data.tables.times import COUNTED

        if self.format in COUNTED:
            unit, zero, *_ = COUNTED[self.format]
            return [_plain(value) for value in ((self.wall(times) - zero) / unit).tolist()]
        if self.in_utc:
            moments = [
                datetime.fromtimestamp(round(seconds, 4), UTC).astimezone(self.zone)
                for seconds in times.tolist()
            ]
        else:
            moments = [
                _EPOCH + timedelta(seconds=round(seconds, 4))
                for seconds in self.wall(times).tolist()
            ]
        return [self._spell(moment) for moment in moments]

    def _spell(self, moment: datetime) -> str | int:
        if self.format in ("%Y%m", "%G%V"):
            return int(moment.strftime(self.format))
        if re.search("%[qV]", self.format):
            return moment.strftime(self.format.replace("%q", str((moment.month + 2) // 3)))
        if self.time_of_day == 0 and not self.shows_zone:
            return moment.date().isoformat()
        return moment.replace(tzinfo=self.zone if self.shows_zone else None).isoformat()


def _plain(number: float) -> float:
    return int(number) if number.is_integer() else float(f"{number:.14g}")


def _dates_in(months: Array, recent: Array) -> Array:
    """A date in each month, by the rule that most of the recent dates follow."""
    dates, seen = np.empty(len(months), "datetime64[D]"), as_months(recent)
    for half in np.unique(months % 1):
        examples = seen % 1 == half if (seen % 1 == half).any() else slice(None)
        known = (recent[examples] // DAY).astype("datetime64[D]")
        fits = [(days == known).sum() for days in _day_rules(seen[examples], known)]
        dates[months % 1 == half] = [*_day_rules(months[months % 1 == half], known)][
            np.argmax(fits)
        ]
    return dates


def _day_rules(months: Array, known: Array) -> Iterator[Array]:
    """The last day or a fixed one, either moved off a weekend, or such as the second Friday."""
    first = (months - 1970 * 12).astype(int).astype("datetime64[M]")
    start = first.astype("datetime64[D]")
    last = first + np.timedelta64(1, "M") - np.timedelta64(1, "D")
    days = (known - known.astype("datetime64[M]")).astype(int)
    fixed = [
        np.minimum(start + np.timedelta64(day, "D"), last)
        for day in (np.bincount(days).argmax(), days.max(), days.min())
    ]
    yield from (last, *fixed)
    for roll in ("backward", "forward"):
        yield from (np.busday_offset(day, 0, roll) for day in (last, start, *fixed))
    weekday = np.arange(7) == (known[-1].astype(int) + 3) % 7
    yield np.busday_offset(start, days[-1] // 7, "forward", weekday)
    yield np.busday_offset(last, 0, "backward", weekday)
