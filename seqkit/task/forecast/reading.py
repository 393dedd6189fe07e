"""A table of measurements, read into one or many series on the steps of a calendar."""

from collections import Counter
from dataclasses import replace

import numpy as np
import polars as pl

from seqkit.arrays import Array
from seqkit.data.files import Source
from seqkit.data.labelled import unify_labels
from seqkit.errors import SeqkitError, log, on_lines, some
from seqkit.task.forecast import grid, plausibility
from seqkit.task.forecast.calendar import DAY, Calendar
from seqkit.task.forecast.clock import Clock
from seqkit.task.forecast.placement import CalendarFinder, SeriesRows
from seqkit.task.forecast.series import Columns, Recording, Series
from seqkit.task.forecast.settings import ForecastData
from seqkit.task.forecast.table import Rows, read_rows
from seqkit.task.forecast.zones import with_zone

FILLED = "missing values filled from the past"


def read_recording(
    source: Source, options: ForecastData, trained: Columns | None = None, future: Source = None
) -> Recording:
    """Read a table for training or, by the `trained` columns, for a model.

    Rows at the end without targets, and those of `future`, are the ones to forecast.
    """
    rows = read_rows(source, options, trained)
    if future is not None:
        rows = _followed_by(rows, read_rows(future, options, rows.columns, future=True))
    try:
        return _Reader(_with_unified_ids(rows, options), options, trained).recording()
    except SeqkitError as error:
        raise SeqkitError(
            f"{rows.table.source}{'' if str(error).startswith(',') else ': '}{error}"
        ) from None


def _with_unified_ids(rows: Rows, options: ForecastData) -> Rows:
    """A shop typed once as `Centre` is the same as `centre`, as it would be for a label."""
    if rows.ids is None:
        return rows
    counts = dict(rows.ids.alias("id").value_counts(sort=True).iter_rows())
    spellings = unify_labels(counts, options.label_case, "series id").items()
    return replace(
        rows, ids=rows.ids.replace({a: b for a, b in spellings if a != b and b in counts})
    )


def _followed_by(past: Rows, future: Rows) -> Rows:
    if (past.ids is None) != (future.ids is None) or (past.times and not future.times):
        needed = [*past.columns.ids, *filter(None, [past.columns.time])]
        raise SeqkitError(
            f"{future.table.source}: it needs the columns {some(needed)}, as the history has"
        )
    times = past.times
    if times and future.times:
        offsets = None
        if times.offsets is not None:
            later = future.times.offsets
            offsets = np.append(
                times.offsets,
                np.full(len(future.lines), times.offsets[-1]) if later is None else later,
            )
        times = replace(times, values=np.append(times.values, future.times.values), offsets=offsets)
    ids = None if past.ids is None or future.ids is None else pl.concat([past.ids, future.ids])
    lines, values = np.append(past.lines, -future.lines), np.vstack([past.values, future.values])
    return replace(past, lines=lines, ids=ids, times=times, values=values)


class _Reader:
    def __init__(self, rows: Rows, options: ForecastData, trained: Columns | None) -> None:
        self.rows, self.options, self.trained = rows, options, trained
        self.targets, self.repairs = rows.columns.targets, Counter[str]()
        self.missing = options.missing or ("zero" if options.repeats == "sum" else None)
        self.codes = (
            np.zeros(len(rows.lines), int)
            if rows.ids is None
            else rows.ids.rank("dense").to_numpy().astype(int)
        )
        self.times = with_zone(rows.times, self.codes) if rows.times else None

    def recording(self) -> Recording:
        groups = [self._in_order(id, rows) for id, rows in self._rows_by_series()]
        shows_zone = self.rows.times is not None and self.rows.times.offsets is not None
        finder = CalendarFinder(
            self.times, self.options, self.trained, shows_zone, self.missing == "zero"
        )
        common = finder.common_calendar(groups)
        placed = [finder.place(group, common) for group in groups]
        self._check_repeats(groups, [times for _, _, times in placed], common)
        # Where no row means zero, a series without recent rows has still lasted as long as any.
        given = np.asarray(~np.isnan(self.rows.values[:, : self.targets]).all(axis=1))
        ends = [
            times[given[group.rows]][-1:]
            for group, (_, _, times) in zip(groups, placed, strict=True)
        ]
        end = (
            np.concatenate(ends).max(initial=-np.inf)
            if self.missing == "zero" and self.times
            else -np.inf
        )
        found = (
            self._series(group, calendar, clock, times, end)
            for group, (calendar, clock, times) in zip(groups, placed, strict=True)
        )
        series = [each for each in found if each]
        if not series:
            raise SeqkitError(
                f"no rows have a value in each of {some(self.rows.columns.values, 20)}"
            )
        if self.times and self.repairs[FILLED] and not (self.missing or self.options.step):
            plausibility.check_gaps(series, common)
        repairs = {what: count for what, count in self.repairs.items() if count}
        self._report(repairs, common)
        columns = self.trained or replace(self.rows.columns, calendar=common)
        return Recording(series, columns, repairs, self.rows.table.layout)

    def _rows_by_series(self) -> list[tuple[str | None, Array]]:
        """Each id with its rows, in order of first appearance."""
        order = np.argsort(self.codes, kind="stable")
        groups = sorted(
            np.split(order, np.flatnonzero(np.diff(self.codes[order])) + 1),
            key=lambda rows: rows[0],
        )
        if self.rows.ids is None:
            return [(None, order)]
        return list(zip(self.rows.ids.gather([rows[0] for rows in groups]), groups, strict=True))

    def _in_order(self, id: str | None, rows: Array) -> SeriesRows:
        if self.times is None:
            counted = np.arange(len(rows), dtype=float)
            return SeriesRows(id, rows, counted, counted)
        wall = self.times.values[rows]
        utc = wall if self.times.offsets is None else wall - self.times.offsets[rows]
        given = self.rows.lines[rows] > 0  # the rest is from the file of the future
        if not given.all():
            kept = given | (utc > utc[given].max(initial=-np.inf))
            rows, wall, utc, given = rows[kept], wall[kept], utc[kept], given[kept]
        if (np.diff(utc) >= 0).all():
            return SeriesRows(id, rows, wall, utc)
        if not self.options.repeats and (restart := grid.find_restart(utc[given])) is not None:
            line = self.rows.lines[rows[restart]]
            raise SeqkitError(f", line {line}: the clock starts again here. {self._advice()}")
        self.repairs["series put in time order"] += 1
        order = np.argsort(utc, kind="stable")
        return SeriesRows(id, rows[order], wall[order], utc[order])

    def _check_repeats(
        self, groups: list[SeriesRows], times: list[Array], calendar: Calendar
    ) -> None:
        if self.options.repeats or not self.times:
            return
        pairs = list(zip(groups, times, strict=True))
        again = np.concatenate([group.rows[1:][np.diff(each) == 0] for group, each in pairs])
        share, daily = (
            len(again) / len(self.rows.lines),
            calendar.unit != "number" and (calendar.unit == "months" or calendar.step >= DAY),
        )
        if len(again) > 1 and share >= (0.1 if daily and len(again) > 2 else 0.45):
            raise SeqkitError(
                f", line {self.rows.lines[again[0]]}: many times come again. {self._advice()}"
            )
        steps, first = np.concatenate([*map(np.diff, times)]), self.rows.values[groups[0].rows, 0]
        if (
            calendar.unit == "seconds"
            and not daily
            and not self.options.step
            and not self.trained
            and plausibility.is_irregular(steps)
            and plausibility.is_like_orders(first)
        ):
            raise SeqkitError(
                "the rows come at any time, like a log of orders. Set data.repeats to sum or mean, "
                "and data.step to a period such as 1d. For readings, set data.step alone"
            )
        if len(again):
            self.repairs["repeated times"] = len(again)
            lines = on_lines(sorted(self.rows.lines[again].tolist()))
            log.warning(
                f"{self.rows.table.source}: a time comes again on {lines}; the last row of each is "
                "kept"
            )

    def _advice(self) -> str:
        names = self.rows.id_candidates()
        return (
            "If the file holds several series, set data.id to the column that tells them apart"
            f"{f': perhaps {some(names)}' if names else ''}. "
            "If it is a log of orders or events, set data.repeats to sum, mean or last"
        )

    def _series(
        self, group: SeriesRows, calendar: Calendar, clock: Clock, times: Array, end: float
    ) -> Series | None:
        columns, values = self.rows.columns, self.rows.values[group.rows]
        if not self.missing:
            plausibility.check_ends(times, calendar, self.rows.lines[group.rows])
        times, values = grid.merge_repeats(
            times, values, self.options.repeats or "last", self.targets
        )
        awaited = np.asarray(np.isnan(values[:, : self.targets]).all(axis=1))
        last_past = max(end, times[-1 - awaited[::-1].argmin()])  # later rows have no targets
        end = max(end, times[-1])
        times, values, between = grid.on_steps(times, values, calendar, end, self.missing == "zero")
        rows = int(np.searchsorted(times, last_past + 0.2 * calendar.step, "right"))
        future, times, values = values[rows:, columns.past :], times[:rows], values[:rows]
        if self.missing == "zero":
            self.repairs["missing values read as zero"] += int(
                np.isnan(values[:, : self.targets]).sum()
            )
            values[:, : self.targets] = np.nan_to_num(values[:, : self.targets])
        for i in range(columns.past, len(columns.values)):
            if columns.values[i] in columns.categories or self._is_flag(i):
                values[:, i] = np.nan_to_num(values[:, i])
                future[:, i - columns.past] = np.nan_to_num(future[:, i - columns.past])
        observed, values = ~np.isnan(values), grid.fill_forward(values)
        start = int(np.isnan(values).any(axis=1).sum()) if not observed.all() else 0
        if start == len(values):
            if group.id is not None:
                log.warning(
                    f"{self.rows.table.source}: skipped the series {group.id!r}, with an empty "
                    "column"
                )
            return None
        self.repairs["rows between steps"] += between
        self.repairs["first rows left out, before every column has a value"] += start
        self.repairs[FILLED] += int(observed[start:].size - observed[start:].sum())
        return Series(
            group.id,
            times[start:],
            values[start:],
            observed[start:],
            calendar,
            clock,
            future=future,
        )

    def _is_flag(self, column: int) -> bool:
        """Whether a column holds only 0 and 1, so that an empty cell means no."""
        head = self.rows.values[:10_000, column]
        return bool(np.isin(head[~np.isnan(head)], (0, 1)).all() and not np.isnan(head).all())

    def _report(self, repairs: dict[str, int], calendar: Calendar) -> None:
        source, rows = self.rows.table.source, self.rows
        if report := "; ".join(
            f"{what}: {count:,}" for what, count in repairs.items() if what != "repeated times"
        ):
            log.warning(f"{source}: read at steps of {calendar}; {report}")
        if FILLED in repairs:
            empty = np.isnan(rows.values) & (rows.lines > 0)[:, None]
            if len(cells := np.argwhere(empty)):
                first = [
                    f"line {rows.lines[row]} of {rows.columns.values[i]!r}" for row, i in cells[:5]
                ]
                log.warning(
                    f"{source}: empty cells on {', '.join(first)}{' and more' * (len(cells) > 5)}"
                )
