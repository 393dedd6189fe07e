"""Finding the calendar that each series follows, and the time of each row on it."""

from dataclasses import dataclass, replace
from datetime import timedelta, timezone, tzinfo
from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np

from seqkit.arrays import Array
from seqkit.data.tables.times import Times
from seqkit.errors import SeqkitError
from seqkit.task.forecast import grid, plausibility
from seqkit.task.forecast.calendar import (
    DAY,
    Calendar,
    as_months,
    count_gaps,
    is_monthly,
    parse_step,
    usual_step,
    with_open_slots,
)
from seqkit.task.forecast.clock import Clock
from seqkit.task.forecast.series import Columns
from seqkit.task.forecast.settings import ForecastData


class SeriesRows(NamedTuple):
    """The rows of one series, oldest first."""

    id: str | None
    rows: Array
    wall: Array
    utc: Array


@dataclass(frozen=True)
class CalendarFinder:
    times: Times | None
    options: ForecastData
    trained: Columns | None
    shows_zone: bool  # whether the file's own times have offsets
    absent_is_zero: bool

    def common_calendar(self, groups: list[SeriesRows]) -> Calendar:
        if self.times is None:
            return Calendar()
        found, trained = self._infer(groups), self.trained and self.trained.calendar
        if not trained or trained.unit == "rows":
            return found
        longest = max(len(group.wall) for group in groups)
        length = {
            each: each.step * (30.44 * DAY if each.unit == "months" else 1)
            for each in (found, trained)
        }
        ratio = length[found] / length[trained] if longest > 2 and not self.absent_is_zero else 1
        unlike = ratio >= 2 or (
            ratio <= 0.5 and trained.unit == "months" and not self.options.repeats
        )
        if unlike or (found.unit == "number") != (trained.unit == "number"):
            raise SeqkitError(
                f"its times are {found} apart, but the model was trained on steps of {trained}"
            )
        return trained

    def _infer(self, groups: list[SeriesRows]) -> Calendar:
        assert self.times
        step, in_months = parse_step(self.options.step or 0)
        walls = [group.wall[np.diff(group.wall, prepend=-np.inf) != 0] for group in groups[:2000]]
        if not self.times.dated:
            return Calendar("number", step or usual_step(np.concatenate([*map(np.diff, walls)])))
        if in_months or (not step and is_monthly(walls)):
            months = [np.unique(as_months(each)) for each in walls]
            plain = Calendar("months", step or usual_step(np.concatenate([*map(np.diff, months)])))
            return plain if step else with_open_slots(plain, months)
        steps = np.concatenate([np.diff(group.utc[:200_000]) for group in groups[:2000]])
        if step or (self.options.repeats in ("sum", "mean") and plausibility.is_irregular(steps)):
            step = step or DAY
            walls = (
                [np.unique(grid.start_of_step(each, Calendar("seconds", step))) for each in walls]
                if self.options.repeats
                else walls
            )
        elif (step := usual_step(steps)) >= 0.95 * DAY:
            walls = [np.unique(_whole_days(each)) for each in walls]
            step = max(DAY, usual_step(np.concatenate([*map(np.diff, walls)])))
        return with_open_slots(Calendar("seconds", step), walls)

    def place(self, group: SeriesRows, common: Calendar) -> tuple[Calendar, Clock, Array]:
        """The calendar of a series, which is its own if that fits far better, and its times."""
        clock, times = self._times_on(group, common)
        jumps = np.diff(common.positions(times))
        free = self.times and not self.options.step and not self.absent_is_zero
        if free and len(times) >= 8 and (np.abs(jumps - 1) > 0.2).any():
            inferred = self._infer([group])
            new_clock, new_times = self._times_on(group, inferred)
            gaps = count_gaps(inferred, [np.unique(new_times)])
            # Steps that are nearly alike are resampled, and a trained model's step never shrinks.
            alike = (
                inferred.unit == common.unit and 0 < abs(np.log(inferred.step / common.step)) < 0.6
            )
            unsuited = alike or (
                self.trained and inferred.unit == common.unit and inferred.step < common.step
            )
            if (
                not unsuited
                and gaps * 2 < count_gaps(common, [np.unique(times)]) + (jumps == 0).sum()
                and gaps <= len(times) / 10
            ):
                return inferred, new_clock, new_times
        return common, clock, times

    def _times_on(self, group: SeriesRows, calendar: Calendar) -> tuple[Clock, Array]:
        if self.times is None:
            return Clock(), group.wall
        binned = self.options.repeats in ("sum", "mean")
        clock, times = Clock(calendar.unit, self.times.format), group.wall
        if calendar.unit != "number":
            zone: tzinfo | None = ZoneInfo(self.times.zone) if self.times.zone else None
            if self.times.offsets is not None:
                zone = zone or timezone(timedelta(seconds=group.wall[-1] - group.utc[-1]))
            clock = replace(clock, zone=zone, shows_zone=self.shows_zone)
        if calendar.unit == "months":
            starts = binned and self.options.step
            times = as_months(times) // 1 if starts else as_months(times)
            recent = np.zeros(1) if starts else group.wall[-36:]
            clock = replace(clock, recent=recent, time_of_day=recent[-1] % DAY)
        elif calendar.unit == "seconds" and calendar.step % DAY == 0:
            at_any_hour = binned and len(np.unique(times % DAY)) > 2
            clock = replace(clock, time_of_day=0 if at_any_hour else times[-1] % DAY)
            times = times // DAY * DAY if at_any_hour else _whole_days(times)
        elif clock.zone and not calendar.slots:
            clock, times = replace(clock, in_utc=True), group.utc
        uneven = binned and (np.abs(np.diff(times) / calendar.step % 1 - 0.5) < 0.49).any()
        return clock, grid.start_of_step(times, calendar) if uneven else times


def _whole_days(wall: Array) -> Array:
    """Midnight of each row's day. A time an hour off, as summer time makes it, keeps its day."""
    days: Array = np.round((wall - wall[-1] % DAY) / DAY) * DAY
    return days
