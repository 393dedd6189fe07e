"""One series put in time order, and on even steps. Gaps are only ever filled from the past."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from seqkit.arrays import Array
from seqkit.errors import SeqkitError, some

_TOLERANCE = 0.01  # of a step: the rounding in a time column
_MOST_ROWS_PER_READING = 20


@dataclass
class Repairs:
    """What had to be done to the rows, for the user to be told."""

    counts: Counter[str] = field(default_factory=Counter)
    repeated_lines: list[int] = field(default_factory=list)


def time_order(
    times: Array, lines: Array, source: str, repairs: Repairs, keys: Callable[[], list[str]]
) -> Array:
    """The rows from oldest to newest. Of rows with one time, the last in the file stays.

    `keys` finds the columns to suggest, should the rows turn out to be of several series.
    """
    moves = np.sign(np.diff(times))
    newest_first = moves.sum() < 0
    restart = _restart(times[::-1] if newest_first else times)
    if restart is not None:
        line = lines[len(times) - restart if newest_first else restart]
        raise SeqkitError(f"{source}, line {line}: the clock starts again here. {_advice(keys())}")
    repairs.counts["series put in time order"] += bool((moves < 0).any())

    order = np.argsort(times, kind="stable")
    superseded = np.append(np.diff(times[order]) == 0, False)
    repeats = lines[order[1:]][superseded[:-1]]
    if len(repeats) > 1 and len(repeats) >= 0.45 * len(times):
        raise SeqkitError(f"{source}, line {repeats[0]}: most times come again. {_advice(keys())}")
    repairs.repeated_lines += repeats.tolist()
    kept: Array = order[~superseded]
    return kept


def _advice(keys: list[str]) -> str:
    advice = "If the file holds several series, set data.id to the column that tells them apart"
    return f"{advice}: perhaps {some(keys)}" if keys else advice


def _restart(times: Array) -> int | None:
    """Where a stretch of rows goes back over an earlier one, as stray or shuffled rows do not."""
    falls = np.flatnonzero(np.diff(times) < 0) + 1
    if len(falls) * 4 > len(times):
        return None
    edges = [0, *falls.tolist(), len(times)]
    for start, fall, stop in zip(edges, edges[1:], edges[2:], strict=False):
        before, after = times[start:fall], times[fall:stop]
        shared = (
            (before >= after[0]) & (before <= after[-1]),
            (after >= before[0]) & (after <= before[-1]),
        )
        if min(side.sum() for side in shared) >= 2:
            return int(fall)
    return None


def usual_step(clocks: list[Array]) -> float:
    """The middle one of the steps between rows."""
    steps = np.sort(np.concatenate([np.diff(times) for times in clocks]))
    if not len(steps):
        return 1.0
    middle = steps[(len(steps) - 1) // 2]
    # Rounded times give steps a hair apart, whose mean does not drift as either one would.
    mean = float(steps[np.abs(steps - middle) <= _TOLERANCE * middle].mean())
    short = float(f"{middle:.6g}")
    return short if abs(short - mean) * len(steps) < _TOLERANCE * mean / 2 else mean


def on_grid(
    times: Array, values: Array, step: float, source: str, repairs: Repairs
) -> tuple[Array, Array, Array]:
    """Even times up to the newest row, the values known at each, and which are fresh."""
    count = int((times[-1] - times[0]) / step + _TOLERANCE) + 1
    if count > max(1000, _MOST_ROWS_PER_READING * len(times)):
        raise SeqkitError(
            f"{source}: {len(times):,} rows would become {count:,} at even steps, over the limit "
            f"of {_MOST_ROWS_PER_READING} for each. Look for a mistyped time, or set data.step"
        )
    grid = times[-1] - step * np.arange(count)[::-1]
    places = (times - grid[0]) / step
    repairs.counts["rows off the even steps"] += int(
        (np.abs(places - places.round()) > _TOLERANCE).sum()
    )

    filled = np.empty((count, values.shape[1]))
    fresh = np.empty(filled.shape, bool)
    first_whole = 0
    for column, own in enumerate(values.T):
        known = np.flatnonzero(~np.isnan(own))
        latest = np.searchsorted(times[known], grid + step * _TOLERANCE, side="right") - 1
        filled[:, column] = own[known[latest]]
        fresh[:, column] = grid - times[known[latest]] < step * (1 - _TOLERANCE)
        first_whole = max(first_whole, int((latest < 0).sum()))
    repairs.counts["first rows left out, before every column has a value"] += first_whole
    repairs.counts["missing values filled from the past"] += int((~fresh[first_whole:]).sum())
    return grid[first_whole:], filled[first_whole:], fresh[first_whole:]
