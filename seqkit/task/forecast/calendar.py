"""The steps of a series: days, working days, opening hours, months, or plain numbers."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from seqkit.arrays import Array

Unit = Literal["rows", "number", "seconds", "months"]

HOUR, DAY, WEEK = 3600, 86_400, 604_800
MONDAY = 4 * DAY  # the first after 1970-01-01
_SECONDS = {"ms": 0.001, "s": 1, "min": 60, "h": HOUR, "d": DAY, "w": WEEK}
_MONTHS = {"mo": 1, "q": 3, "y": 12}


@dataclass(frozen=True)
class Calendar:
    """Maps times, counted in `unit`, to positions at which each step is 1, and back.

    With `slots`, only those offsets into each week (or, for months, each year) are steps.
    """

    unit: Unit = "rows"
    step: float = 1.0
    slots: Sequence[float] = ()

    def positions(self, times: Array) -> Array:
        if not self.slots:
            return times / self.step
        zero, period, edges = self._cycle()
        cycles, offsets = np.divmod(times - zero, period)
        within: Array = np.interp(offsets, edges, np.arange(len(edges)))
        return np.asarray(cycles * len(self.slots) + within)

    def times(self, positions: Array) -> Array:
        if not self.slots:
            return positions * self.step
        zero, period, edges = self._cycle()
        cycles, slots = np.divmod(np.round(positions).astype(int), len(self.slots))
        times: Array = zero + cycles * period + edges[slots]
        return times

    def after(self, time: float, count: int) -> Array:
        """The times of the next `count` steps."""
        return self.times(self.positions(np.array([time])) + np.arange(1, count + 1))

    @property
    def seasons(self) -> list[int]:
        """The steps in each cycle that people live by, shortest first."""
        if self.unit == "months":
            return [len(self.slots) or round(12 / self.step)]
        if self.unit != "seconds":
            return []
        days = len({slot // DAY for slot in self.slots}) or 7
        week = len(self.slots) or WEEK / self.step
        cycles = (week / days, week) if self.step <= DAY else (week * 52.18,)
        return [round(cycle) for cycle in cycles if cycle >= 2]

    def __str__(self) -> str:
        if self.unit == "months":
            text = f"{self.step:g} month{'s' * (self.step != 1)}"
            return text + (f", {len(self.slots)} a year" if self.slots else "")
        if self.unit != "seconds":
            return f"{self.step:g}"
        unit = next((name for name in ("d", "h", "min") if self.step % _SECONDS[name] == 0), "s")
        text = f"{self.step / _SECONDS[unit]:g}{unit}"
        return text + (f", {len(self.slots)} a week" if self.slots else "")

    def _cycle(self) -> tuple[float, float, Array]:
        zero, period = (0, 12) if self.unit == "months" else (MONDAY, WEEK)
        first = self.slots[0]
        return zero + first, period, np.append(np.array(self.slots) - first, period)


def parse_step(step: float | str) -> tuple[float, bool]:
    """A number, or a text such as `15min` in seconds; and whether it counts months instead."""
    if not isinstance(step, str):
        return step, False
    match = re.fullmatch(r"(\d*\.?\d+) ?(ms|s|min|h|d|w|mo|q|y)", step.lower())
    if not match or not float(match[1]):
        raise ValueError("give a number, or a duration such as 30s, 15min, 1h, 1d, 1w or 1mo")
    return float(match[1]) * (_SECONDS | _MONTHS)[match[2]], match[2] in _MONTHS


def usual_step(steps: Array) -> float:
    """The middle one of the steps between rows, or a shorter one that is common and divides it."""
    steps = steps[steps > 0][:200_000]
    if not len(steps):
        return 1.0
    short, middle = np.quantile(steps, [0.1, 0.5], method="lower")
    if (
        middle > 1.5 * short
        and (np.abs(steps / short - np.round(steps / short)) < 0.01).mean() > 0.95
    ):
        middle = short
    # Rounded times give steps a hair apart, whose mean does not drift as either one would.
    mean = float(steps[np.abs(steps - middle) <= 0.01 * middle].mean())
    rounded = float(f"{middle:.6g}") if middle % 1 else float(middle)
    return rounded if abs(rounded - mean) * len(steps) < 0.005 * mean else mean


def count_gaps(calendar: Calendar, series: Sequence[Array]) -> int:
    """How many steps have no row, and how many rows fall between steps."""
    jumps = np.concatenate([np.diff(calendar.positions(times)) for times in series])
    return int(
        np.maximum(np.round(jumps) - 1, 0).sum() + (np.abs(jumps - np.round(jumps)) > 0.2).sum()
    )


def with_open_slots(calendar: Calendar, series: Sequence[Array]) -> Calendar:
    """The calendar without the times that never have a row: weekends, nights, closed months."""
    zero, period = (0, 12) if calendar.unit == "months" else (MONDAY, WEEK)
    cyclic = calendar.unit == "months" or (calendar.unit == "seconds" and calendar.step >= 60)
    if not cyclic or calendar.step >= period or not count_gaps(calendar, series):
        return calendar
    times = np.concatenate(series)
    offsets, counts = np.unique((times - zero) % period, return_counts=True)
    spans = np.array([times[-1] - times[0] for times in series])
    slots, cycles = offsets[counts > 0.02 * counts.max()], (spans // period).sum()
    if spans.max() < 2 * period:  # too short to have seen each slot twice
        if calendar.unit == "months" or spans.max() < 1.5 * DAY:
            return calendar
        weekend_off = offsets.max() < 5 * DAY and np.ptp((times - zero) // WEEK) > 0
        days = np.arange(5 if weekend_off else 7) * DAY
        slots, cycles = np.add.outer(days, np.unique(offsets % DAY)).ravel(), spans.sum() / DAY
    closed = period / min(calendar.step, DAY) - len(slots)
    slotted = Calendar(calendar.unit, min(calendar.step, DAY), tuple(slots.tolist()))
    gaps = count_gaps(slotted, series)
    by_chance = closed * (gaps / (gaps + len(times))) ** cycles
    better = closed > 0 and by_chance < 0.02 and gaps < count_gaps(calendar, series)
    return slotted if better else calendar


def as_months(seconds: Array) -> Array:
    """Months from the year 0. Where months have two dates each, the second counts a half."""
    dates = (seconds // DAY).astype("datetime64[D]")
    months = dates.astype("datetime64[M]")
    counted: Array = months.astype(float) + 1970 * 12
    if 13 * DAY <= usual_step(np.diff(np.sort(seconds))) <= 18 * DAY:
        days = (dates - months).astype(int)
        counted += 0.5 * (days > (days.min() + days.max()) / 2)
    return counted


def is_monthly(series: Sequence[Array]) -> bool:
    """Whether these times, in seconds, follow the months, and not an even number of days."""
    days = np.concatenate([np.round(np.diff(times) / DAY) for times in series])
    if not len(days) or np.median(days) < 13:
        return False
    steps = np.concatenate([np.diff(as_months(times)) for times in series[:100]])
    if not len(steps) or (steps == 0).mean() > 0.05:
        return False
    dates = (max(series, key=len) // DAY).astype("datetime64[D]")
    same_day = not np.ptp((dates - dates.astype("datetime64[M]")).astype(int))
    morrows = dates + np.timedelta64(1, "D")
    month_ends = (morrows.astype("datetime64[M]") > dates.astype("datetime64[M]")).all()
    return bool(same_day or month_ends or (days % np.median(days) != 0).mean() > 0.1)
