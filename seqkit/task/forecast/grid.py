"""One series put in time order, and on the steps of its calendar."""

import numpy as np

from seqkit.arrays import Array
from seqkit.errors import SeqkitError
from seqkit.task.forecast.calendar import MONDAY, WEEK, Calendar

_TOLERANCE = 0.01  # of a step: the rounding in a time column
_JITTER = 0.2
_MOST_STEPS_PER_ROW = 20


def find_restart(times: Array) -> int | None:
    """Where a stretch of rows goes back over an earlier one, as stray or shuffled rows do not."""
    if newest_first := np.sign(np.diff(times)).sum() < 0:
        times = times[::-1]
    falls = np.flatnonzero(np.diff(times) < 0) + 1
    edges = [0, *falls.tolist(), len(times)] if len(falls) * 4 <= len(times) else []
    for start, fall, stop in zip(edges, edges[1:], edges[2:], strict=False):
        before, after = times[start:fall], times[fall:stop]
        shared = (
            (before >= after[0]) & (before <= after[-1]),
            (after >= before[0]) & (after <= before[-1]),
        )
        if min(side.sum() for side in shared) >= 2:
            return len(times) - fall if newest_first else fall
    return None


def start_of_step(times: Array, calendar: Calendar) -> Array:
    """The start of the hour, day, week or other step that each time lies in."""
    zero = MONDAY if calendar.unit == "seconds" and calendar.step % WEEK == 0 else 0
    starts: Array = (times - zero + 1e-9) // calendar.step * calendar.step + zero
    return starts


def merge_repeats(times: Array, values: Array, how: str, targets: int) -> tuple[Array, Array]:
    """One row for each of these sorted times. A sum adds the targets, and averages the rest."""
    firsts = np.flatnonzero(np.diff(times, prepend=-np.inf))
    if len(firsts) == len(times):
        return times, values
    known = ~np.isnan(values)
    counts = np.add.reduceat(known, firsts, dtype=int)
    if how == "last":
        latest = np.maximum.reduceat(np.arange(len(times))[:, None] * known, firsts)
        merged = np.take_along_axis(values, latest, 0)
    else:
        merged = np.add.reduceat(np.nan_to_num(values), firsts) / np.maximum(counts, 1)
        merged[:, :targets] *= counts[:, :targets] if how == "sum" else 1
    return times[firsts], np.where(counts > 0, merged, np.nan)


def on_steps(
    times: Array, values: Array, calendar: Calendar, end: float, sparse: bool
) -> tuple[Array, Array, int]:
    """Each step up to `end`, its latest values or NaN, and how many rows lay between steps."""
    positions, last = calendar.positions(times), calendar.positions(np.array([end]))[0]
    last = np.ceil(last - _TOLERANCE) if calendar.slots else last
    offsets = positions - last
    nearest = np.round(offsets)
    errors = np.abs(offsets - nearest)
    jitter = errors.max() <= _JITTER and (np.diff(nearest) > 0).all()
    steps = (nearest if jitter else np.ceil(offsets - _TOLERANCE)).astype(int)
    count = 1 - int(steps[0])
    if count > max(100_000 if sparse else 1000, _MOST_STEPS_PER_ROW * len(times)):
        raise SeqkitError(
            f"{len(times):,} rows would become {count:,} at steps of {calendar}, over the limit "
            f"of {_MOST_STEPS_PER_ROW} for each. Look for a mistyped time, or set data.step"
        )
    if not (jitter and count == len(times)):
        steps, merged = merge_repeats(steps - steps[0], values, "last", 0)
        values = np.full((count, values.shape[1]), np.nan)
        values[steps] = merged
    return (
        calendar.times(last - np.arange(count)[::-1]),
        values,
        0 if jitter else int((errors > _TOLERANCE).sum()),
    )


def fill_forward(values: Array) -> Array:
    """Each NaN takes the value before it, if there is one."""
    gaps = np.isnan(values)
    if not gaps.any():
        return values
    latest = np.maximum.accumulate(np.arange(len(values))[:, None] * ~gaps)
    return np.take_along_axis(values, latest, 0)
