"""A table of measurements, read into one or many evenly stepped series."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from pydantic import field_validator

from seqkit import limits
from seqkit.arrays import Array
from seqkit.config import DataConfig, Positive
from seqkit.data import grid, roles
from seqkit.data.columns import group_rows, read_columns
from seqkit.data.layout import Table, open_table
from seqkit.data.numbers import decimal_mark, numeric_columns
from seqkit.data.rows import Row, Source
from seqkit.data.time_parts import join_time_parts
from seqkit.data.times import Clock, ClockKind, parse_step, parse_times
from seqkit.errors import SeqkitError, log, on_lines, some


class SeriesOptions(DataConfig):
    time: str | None = None
    id: str | None = None
    targets: list[str] | None = None
    inputs: list[str] = []  # noqa: RUF012  (pydantic copies it)
    step: Positive | str | None = None

    @field_validator("targets", "inputs", mode="before")
    @classmethod
    def _one_or_many(cls, names: Any) -> Any:
        return [name.strip() for name in names.split(",")] if isinstance(names, str) else names

    @field_validator("step")
    @classmethod
    def _a_duration(cls, step: float | str | None) -> float | str | None:
        if step is not None:
            parse_step(step)
        return step


@dataclass(frozen=True)
class Columns:
    """How a table was read for training, so that later ones are read the same way."""

    values: list[str]  # the targets, then the input-only columns
    targets: int
    time: str | None
    id: str | None
    table: list[str]  # every column, for a file that comes without a header
    clock: ClockKind
    step: float


@dataclass(frozen=True)
class Series:
    id: str | None
    times: Array
    values: Array  # [rows, columns], without gaps
    fresh: Array  # [rows, columns]; False where a value was filled in
    first: int = 0  # the rows before this one are history only

    def part(self, rows: slice) -> "Series":
        end = rows.stop
        return Series(self.id, self.times[:end], self.values[:end], self.fresh[:end], rows.start)


@dataclass(frozen=True)
class Recording:
    series: list[Series]
    columns: Columns
    clock: Clock
    repairs: dict[str, int]

    def __len__(self) -> int:
        return sum(len(series.times) - series.first for series in self.series)


def read_recording(source: Source, options: SeriesOptions, known: Columns | None) -> Recording:
    """Read a table for training or, by the `known` columns, for a trained model."""
    expected = [options.time, options.id, *(options.targets or []), *roles.TIME_NAMES]
    expected += known.table if known else []
    table = open_table(source, options, expected, numeric=True, keep_gaps=True)
    as_given = table.names
    time, id, values, targets = _match(table, known) if known else _choose(table, options)
    limits.check(len(values), limits.SERIES_INPUTS, f"{table.source}: columns")
    names = known.values if known else [table.names[i] for i in values]
    decimal = decimal_mark(table, values, options.decimal)
    if time is not None:
        table.rows = _without_footer(table, time)
    lines, numbers, texts = read_columns(table, values, [time, id], decimal)

    times, clock = np.arange(len(lines), dtype=float), Clock()
    if time is not None:
        where = f"{table.source}, column {table.names[time]!r}"
        times, clock = parse_times(texts[0], lines.tolist(), options, decimal, where)
    repairs = grid.Repairs()
    groups, keys = {}, partial(roles.series_names, table, time)
    for name, rows in group_rows(texts[1]).items() if id is not None else [(None, slice(None))]:
        own = times[rows] if time is not None else np.arange(len(lines[rows]), dtype=float)
        order = grid.time_order(own, lines[rows], table.source, repairs, keys)
        groups[name] = own[order], numbers[rows][order]
        for column in np.flatnonzero(np.isnan(groups[name][1]).all(axis=0)):
            whose = f" for the series {name!r}" if name else ""
            raise SeqkitError(f"{table.source}: the column {names[column]!r} is empty{whose}")

    step = _step(grid.usual_step([own for own, _ in groups.values()]), clock, options, known, table)
    series = [
        Series(name, *grid.on_grid(*own, step, table.source, repairs))
        for name, own in groups.items()
    ]
    done = {what: count for what, count in repairs.counts.items() if count}
    if repairs.repeated_lines:
        repeats = on_lines(repairs.repeated_lines)
        log.warning(
            f"{table.source}: a time comes again on {repeats}; the last row of each is kept"
        )
    if done:
        report = "; ".join(f"{what}: {count:,}" for what, count in done.items())
        log.warning(f"{table.source}: read at even steps of {clock.show_step(step)}; {report}")

    time_name, id_name = (None if i is None else table.names[i] for i in (time, id))
    columns = Columns(names, targets, time_name, id_name, as_given, clock.kind, step)
    if repairs.repeated_lines:
        done["repeated times"] = len(repairs.repeated_lines)
    return Recording(series, replace(known, step=step) if known else columns, clock, done)


def _without_footer(table: Table, time: int) -> Iterator[Row]:
    """The rows, less those at the end that have a word, such as Total, in place of a time."""
    rows = table.rows
    held: list[Row] = []

    def kept() -> Iterator[Row]:
        for row in rows:
            held.append(row)
            if row[1][time][:1].isdigit() or any(map(str.isdigit, row[1][time])):
                yield from held
                held.clear()
        if held:
            log.warning(
                f"{table.source}: skipped {on_lines([n for n, _ in held])}, below the table"
            )

    return kept()


Picked = tuple[int | None, int | None, list[int], int]  # time, id, values, and how many are targets


def _choose(table: Table, options: SeriesOptions) -> Picked:
    id = table.column(options.id, "data.id") if options.id else None
    inputs = [table.column(name, "data.inputs") for name in options.inputs]
    targets = [table.column(name, "data.targets") for name in options.targets or []]
    taken = (id, *inputs, *targets)
    parts = [] if options.time else join_time_parts(table, taken)
    time: int | None = len(table.names) - 1
    if options.time:
        time = table.column(options.time, "data.time")
    elif not parts and (time := roles.time_column(table)) in taken:
        time = None
    if not targets:
        others = [i for i in range(len(table.names)) if i not in (time, id, *inputs, *parts)]
        numeric = set(numeric_columns(table)) - {roles.index_column(table)}
        targets = [i for i in others if i in numeric]
        roles.report_unused(table, [i for i in others if i not in numeric and table.values(i)])
    if not targets:
        raise SeqkitError(f"{table.source}: no column holds numbers. Check data.separator")
    values = list(dict.fromkeys(targets + inputs))
    for column in values:
        table.find([table.names[column]])  # refuses a name that two columns have
    return time, id, values, len(set(targets))


def _match(table: Table, known: Columns) -> Picked:
    in_parts = known.time is not None and known.time not in known.table
    if not table.has_header:
        timed = [known.time or "time", *known.values]
        fitting = [n for n in (known.values, known.table, timed) if len(n) == len(table.names)]
        if not fitting:
            raise SeqkitError(
                f"{table.source}: {len(table.names)} columns and no header, "
                f"but the model reads {some(known.values, 20)}"
            )
        table.names = fitting[0]
    if in_parts:
        join_time_parts(table, ())
    values = [table.column(name, "the model was trained on it") for name in known.values]
    time = table.find([known.time] if known.time else [])
    if time is None and (time := roles.time_column(table)) in values:
        time = None
    return time, table.find([known.id] if known.id else []), values, known.targets


def _step(
    usual: float, clock: Clock, options: SeriesOptions, known: Columns | None, table: Table
) -> float:
    if clock.kind == "rows":
        return 1.0
    if not known or known.clock == "rows":
        return parse_step(options.step) if options.step else usual
    if known.clock != clock.kind or (usual >= 2 * known.step and len(table.sample) > 2):
        trained = replace(clock, kind=known.clock).show_step(known.step)
        raise SeqkitError(
            f"{table.source}: its times are {clock.show_step(usual)} apart, "
            f"but the model was trained on steps of {trained}"
        )
    return known.step
