"""The rows of a table of measurements: each one's series, time and values."""

import functools
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from seqkit import limits
from seqkit.arrays import Array
from seqkit.data.cells import MISSING, fold
from seqkit.data.files import Source
from seqkit.data.tables import roles
from seqkit.data.tables.numbers import numeric_columns, read_numbers
from seqkit.data.tables.table import Table, open_table, texts
from seqkit.data.tables.times import Times, read_times
from seqkit.errors import SeqkitError, log, some
from seqkit.task.forecast.calendar import Calendar
from seqkit.task.forecast.series import Columns
from seqkit.task.forecast.settings import ForecastData

BETWEEN_IDS = "/"
_FLAGS = dict.fromkeys(["true", "yes", "y", "t"], 1.0) | dict.fromkeys(
    ["false", "no", "n", "f"], 0.0
)


@dataclass(frozen=True)
class Rows:
    table: Table
    columns: Columns
    lines: Array
    ids: pl.Series | None
    times: Times | None
    values: Array  # [rows, columns], with NaN where a cell is empty

    def id_candidates(self) -> list[str]:
        """The names of the columns that might tell several series apart."""
        table, numeric = self.table, set(numeric_columns(self.table))
        return [
            name
            for i, name in enumerate(table.names)
            if name not in (self.columns.time, *self.columns.ids) and table.values(i)
            if i not in numeric or i == roles.id_column(table)
        ]


def read_rows(
    source: Source, options: ForecastData, trained: Columns | None, future: bool = False
) -> Rows:
    """Read for training or, by the `trained` columns, for a model.

    A `future` has known ones alone.
    """
    expected = [options.time, *options.id, *(options.targets or []), *roles.TIME_NAMES]
    table = open_table(source, options, [*expected, *(trained.table if trained else ())], "numbers")
    limits.check(len(table.names) - 3, limits.SERIES_INPUTS, f"{table.source}: columns")
    columns = trained or _choose_columns(table, options)
    limits.check(len(columns.values), limits.SERIES_INPUTS, f"{table.source}: columns")
    if trained:
        _prepare_for(table, trained)
    wanted = columns.values[columns.past if future else 0 :]
    places = {name: table.column(name, "the model was trained on it") for name in wanted}
    time = table.find([columns.time])
    if trained and time is None and (time := roles.time_column(table)) in places.values():
        time = None
    ids = [i for name in columns.ids if (i := table.find([name])) is not None]
    frame = functools.reduce(table.having, [i for i in (time, *ids) if i is not None], table.read())

    if not trained:
        columns = replace(columns, categories=_categories(table, frame, columns))
    values = np.full((len(frame), len(columns.values)), np.nan)
    numeric = [name for name in wanted if name not in columns.categories]
    position = {name: i for i, name in enumerate(columns.values)}
    values[:, [position[name] for name in numeric]] = read_numbers(
        table, frame, [places[name] for name in numeric], options
    )
    for name, levels in columns.categories.items():
        values[:, position[name]] = _codes(
            frame[str(places[name])], levels, f"{table.source}, column {name!r}"
        )

    if trained and trained.calendar.unit == "number":
        options = options.model_copy(update={"time_format": "{}"})
    times = None if time is None else read_times(table, frame, time, options)
    names = (
        pl.concat_str([texts(frame[str(i)]) for i in ids], separator=BETWEEN_IDS) if ids else None
    )
    table.layout |= {"time": columns.time} if columns.time else {}
    table.layout |= {"targets": columns.values[: columns.targets]}
    return Rows(
        table,
        columns,
        frame["line"].to_numpy(),
        None if names is None else pl.select(names).to_series(),
        times,
        values,
    )


def _choose_columns(table: Table, options: ForecastData) -> Columns:
    ids, targets, inputs, known = (
        [table.column(name, f"data.{key}") for name in getattr(options, key) or []]
        for key in ("id", "targets", "inputs", "known")
    )
    header, taken = table.names, {*ids, *targets, *inputs, *known}
    parts = [] if options.time and "+" not in options.time else roles.join_time_parts(table, taken)
    time: int | None = len(table.names) - 1
    if options.time:
        time = table.column(options.time, "data.time")
    elif not parts and (time := roles.time_column(table)) in taken:
        time = None
    if not targets:
        others = [i for i in range(len(table.names)) if i not in {time, *taken, *parts}]
        numeric = set(numeric_columns(table)) - {roles.index_column(table)}
        targets = [i for i in others if i in numeric]
        roles.report_unused(table, [i for i in others if i not in numeric and table.values(i)])
    if not targets:
        raise SeqkitError(f"{table.source}: no column holds numbers. Check data.separator")
    if both := [table.names[i] for i in known if i in (*targets, *inputs)]:
        raise SeqkitError(f"data.known: {some(both)} cannot also be in data.targets or data.inputs")
    values = [table.names[i] for i in dict.fromkeys(targets + inputs + known)]
    time_name, id_names = None if time is None else table.names[time], [table.names[i] for i in ids]
    return Columns(
        values, len(set(targets)), time_name, id_names, header, Calendar(), len(set(known))
    )


def _prepare_for(table: Table, trained: Columns) -> None:
    """Name the columns of a table without a header, and join a time that came in parts."""
    if not table.has_header:
        timed = [trained.time or "time", *trained.values]
        fitting = [
            header
            for header in (trained.values, trained.table, timed)
            if len(header) == len(table.names)
        ]
        if not fitting:
            raise SeqkitError(
                f"{table.source}: {len(table.names)} columns and no header, "
                f"but the model reads {some(trained.values, 20)}"
            )
        table.names = fitting[0]
    if trained.time is not None and trained.time not in trained.table:
        roles.join_time_parts(table, ())


def _categories(table: Table, frame: pl.DataFrame, columns: Columns) -> dict[str, list[str]]:
    """The values of each known column that holds words. A column of yes and no has none."""
    categories = {}
    for name in columns.values[columns.past :]:
        cells = frame[str(table.column(name, "data.known"))]
        if cells.dtype.is_numeric() or (
            cells.dtype == pl.String and table.column(name, "data.known") in numeric_columns(table)
        ):
            continue
        levels = sorted({fold(cell) for cell in texts(cells).unique()} - MISSING)
        limits.check(len(levels), limits.CATEGORIES, f"{table.source}: categories in {name!r}")
        categories[name] = [] if set(levels) <= _FLAGS.keys() else levels
    return categories


def _codes(cells: pl.Series, levels: list[str], where: str) -> Array:
    """Each cell's place among the levels, from 1. An empty one is 0, as is a no."""
    text = texts(cells)
    codes = {level: float(i) for i, level in enumerate(levels, 1)} or _FLAGS | {"1": 1.0, "0": 0.0}
    found = {cell: codes.get(fold(cell), 0.0) for cell in text.unique()}
    if unknown := [cell for cell in found if fold(cell) not in {*codes, *MISSING}]:
        log.warning(f"{where}: not seen in training, so read as empty: {some(sorted(unknown))}")
    return text.replace_strict(found, return_dtype=pl.Float64).to_numpy()
