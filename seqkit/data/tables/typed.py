"""Tables whose cells have types: xlsx, Parquet, JSON Lines and Python data."""

import io
import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date, datetime, time
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from seqkit.data.cells import MISSING, cell_text, fold, is_missing
from seqkit.data.files import open_zip, read_bytes, read_json_lines
from seqkit.errors import SeqkitError, did_you_mean, some

Columns = list[tuple[str, pl.Series]]


def column_of(values: Any) -> pl.Series:
    """A list, an array or a series as one type. Where the types are mixed, that is text."""
    if zone := getattr(getattr(values, "dtype", None), "tz", None):  # pandas, with a time zone
        instants = pl.Series(np.asarray(values, "datetime64[us]")).dt.replace_time_zone("UTC")
        named = getattr(zone, "key", None)
        return instants.dt.convert_time_zone(named) if named else column_of([*map(str, values)])
    if not isinstance(values, pl.Series):
        array = np.asarray(values) if hasattr(values, "dtype") else np.empty((0, 0))
        if array.ndim == 1 and array.dtype.kind in "biufM" and values.dtype == array.dtype:
            values = pl.Series(array.astype("datetime64[us]") if array.dtype.kind == "M" else array)
        else:
            values = _from_objects([x.tolist() if hasattr(x, "tolist") else x for x in values])
    series: pl.Series = values
    if series.dtype == pl.Binary:
        return pl.Series([*map(cell_text, series)], dtype=pl.String)
    if series.dtype in (pl.String, pl.Categorical, pl.Enum, pl.Null):
        return series.cast(pl.String).str.strip_chars()
    return series.fill_nan(None) if series.dtype.is_float() else series


def _from_objects(values: list[Any]) -> pl.Series:
    values = [None if is_missing(value) else value for value in values]
    kinds = {type(value) for value in values if value is not None}
    if kinds & {int, float} and str in kinds:  # such as a failed formula among numbers
        numbers = [None if isinstance(x, str) and x.lower() in MISSING else x for x in values]
        if not any(isinstance(x, str) for x in numbers):
            return _from_objects(numbers)
    if kinds == {date, datetime}:  # a spreadsheet gives midnight as a date
        return pl.Series([datetime.combine(x, time()) if type(x) is date else x for x in values])
    if kinds and kinds <= {list, tuple}:
        return pl.Series(
            [x if x is None else [*map(cell_text, x)] for x in values], dtype=pl.List(pl.String)
        )
    if kinds == {int, float}:
        return pl.Series(values, dtype=pl.Float64, strict=False)
    if kinds in ({float}, {bool}, {date}) or (
        kinds == {int} and all(abs(x or 0) < 2**63 for x in values)
    ):
        return pl.Series(values)
    return pl.Series([*map(cell_text, values)], dtype=pl.String)


def named_columns(data: Any) -> Columns | None:
    """The columns of a frame, a series, a dict of columns or a list of dicts; else None."""
    index = getattr(data, "index", None)
    if hasattr(data, "columns") or isinstance(data, Mapping):
        pairs = (
            [*data.items()]
            if hasattr(data, "items")
            else [(column.name, column) for column in data]
        )
    elif hasattr(data, "name") and hasattr(data, "dtype"):
        pairs = [(data.name or "value", data)]
    elif isinstance(data, Sequence) and data and all(isinstance(row, Mapping) for row in data):
        names = dict.fromkeys(name for row in data for name in row)
        pairs = [(name, [row.get(name) for row in data]) for name in names]
    else:
        return None
    for level in range(getattr(index, "nlevels", 0)):  # pandas keeps times and ids in its index
        keys = index.get_level_values(level)  # type: ignore[union-attr]
        keys = keys.to_timestamp() if keys.inferred_type == "period" else keys
        if keys.name or keys.inferred_type.startswith("date"):
            pairs.insert(level, (keys.name or "time", keys))
    if not all(isinstance(column, Iterable) and not isinstance(column, str) for _, column in pairs):
        raise SeqkitError("the data: each column must be a list of values")
    columns = [(cell_text(name), column_of(values)) for name, values in pairs]
    if len({len(values) for _, values in columns}) > 1:
        raise SeqkitError("the data: its columns differ in length")
    return columns


def read_parquet(path: Path) -> Columns:
    try:
        frame = pl.read_parquet(read_bytes(path))
    except (pl.exceptions.PolarsError, OSError) as error:
        raise SeqkitError(f"{path}: cannot be read: {str(error).splitlines()[0]}") from None
    index = [column.name for column in frame if column.name.startswith("__index_level_")]
    numbered = [name for name in index if not frame[name].dtype.is_temporal()]
    return [(column.name, column_of(column)) for column in frame.drop(numbered)]


def read_json_table(path: Path, encoding: str) -> Iterator[tuple[list[int], Columns]]:
    """Line numbers and columns, in chunks. The file is read twice: a key may first come late."""
    names = dict.fromkeys(key for _, record in read_json_lines(path, encoding) for key in record)
    records = read_json_lines(path, encoding)
    while chunk := list(itertools.islice(records, 65_536)):
        columns = [(name, column_of([record.get(name) for _, record in chunk])) for name in names]
        yield [line for line, _ in chunk], columns


def read_sheet(path: Path, wanted: str | None) -> tuple[str, list[list[Any]]]:
    """The name and the rows of the wanted sheet, or of the one visible sheet with a table."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    content = io.BytesIO(read_bytes(path))
    open_zip(content, path).close()
    content.seek(0)
    try:
        book = CalamineWorkbook.from_filelike(content)
        names = [
            entry.name
            for entry in book.sheets_metadata
            if entry.visible == SheetVisibleEnum.Visible
        ]
        if wanted:
            names = [name for name in book.sheet_names if fold(name) == fold(wanted)]
        sheets = {
            name: book.get_sheet_by_name(name, load_merged_cells=False).to_python(False)
            for name in names
        }
    except CalamineError as error:
        raise SeqkitError(f"{path}: cannot be read: {str(error).splitlines()[0]}") from None
    if not sheets:
        hint = did_you_mean(wanted or "", book.sheet_names)
        raise SeqkitError(f"{path}: no sheet {wanted!r} (data.sheet); {hint}")
    sizes = {name: sum(cell != "" for row in rows for cell in row) for name, rows in sheets.items()}
    largest = max(sizes.values())
    tables = [name for name in sheets if sizes[name] > min(20, largest / 4)]  # not a cover note
    if len(tables) > 1:
        raise SeqkitError(
            f"{path}: several sheets hold tables. Set data.sheet to one of {some(tables, 20)}"
        )
    name = (tables or names)[0]
    return name, [[None if cell == "" else cell for cell in row] for row in sheets[name]]
