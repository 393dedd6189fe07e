"""Signs that a table's times do not mean what they seem to, so that it is refused."""

import numpy as np

from seqkit.arrays import Array
from seqkit.errors import SeqkitError
from seqkit.task.forecast.calendar import DAY, Calendar
from seqkit.task.forecast.series import Series


def check_ends(times: Array, calendar: Calendar, lines: Array) -> None:
    """A row or two far from all the others have a mistyped time."""
    if len(times) < 5:
        return
    jumps = np.diff(calendar.positions(times))
    widest = int(jumps.argmax())
    if jumps[widest] < 12 or 2 <= widest < len(jumps) - 2:
        return
    others = np.delete(jumps, widest)
    years = np.diff(times[widest : widest + 2])[0] / {"seconds": 365 * DAY, "months": 12}.get(
        calendar.unit, np.inf
    )
    if jumps[widest] > 10 * others.max() and (years > 0.9 or jumps[widest] > 2 * others.sum()):
        raise SeqkitError(
            f", line {abs(lines[widest + (widest >= 2)])}: this time is {jumps[widest]:,.0f} "
            "steps from the other rows. Correct a mistyped time, or else set data.missing to "
            "previous or zero"
        )


def check_gaps(series: list[Series], calendar: Calendar) -> None:
    """Sales that are never 0, with many days that have no row, are sales on the other days."""
    absent = np.concatenate([~each.observed.any(axis=1) for each in series])
    seen = np.concatenate([each.values[each.observed[:, 0], 0] for each in series])
    periods = calendar.unit == "months" or calendar.step >= DAY
    outages = (np.diff(absent.astype(int)) == 1).sum()
    low = [each.values[:, 0].min() <= 0.5 * np.median(each.values[:, 0]) for each in series]
    like_sales = seen.min() > 0 and sum([periods, np.mean(low) >= 0.5, not (seen % 1).any()]) >= 2
    if like_sales and outages >= 5 and absent.mean() > 0.06:
        raise SeqkitError(
            f"{absent.sum():,} of {len(absent):,} steps of {calendar} have no row, and no value "
            "is 0. Set data.missing to zero if nothing happened then, or to previous if it was "
            "not measured"
        )


def is_irregular(steps: Array) -> bool:
    steps = steps[steps > 0]
    return len(steps) > 20 and bool((np.abs(steps / np.median(steps) - 1) < 0.2).mean() < 0.3)


def is_like_orders(values: Array) -> bool:
    """Positive amounts that have nothing to do with the one before, as readings have."""
    values = values[~np.isnan(values)]
    return bool(
        len(values) > 20 and values.min() >= 0 and np.diff(values).var() >= 1.5 * values.var()
    )
