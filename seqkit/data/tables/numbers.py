"""Numbers as people write them: `1234.5`, `1,234.5`, `1.234,5`, `12 %`, `n/a`."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from seqkit.arrays import Array
from seqkit.config import FileOptions
from seqkit.data.cells import MISSING
from seqkit.data.tables.table import Table, texts
from seqkit.errors import SeqkitError

_STYLES = {
    ".": r"(?i)^[-+]?([1-9]\d{0,2}(,\d{2,3})*,\d{3}|\d*)(\.\d*)?(e[-+]?\d+)?$",
    ",": r"(?i)^[-+]?([1-9]\d{0,2}(\.\d{3})+|\d*)(,\d*)?(e[-+]?\d+)?$",
}
_EITHER_WAY = r"^\D*[1-9]\d{0,2}[.,]\d{3}\D*$"
_LARGEST = 1e30


def parse_numbers(cells: pl.Series, decimal: str) -> pl.Series:
    """Text as Float64, with NaN for a missing value, and null for what is no number."""
    if decimal == ".":
        plain = cells.cast(pl.Float64, strict=False)
        if plain.null_count() == cells.null_count():
            return plain.fill_null(np.nan)
    text = pl.first().fill_null("")
    bare = text.str.normalize("NFKC").str.replace_all(r"[\s'’%\p{Sc}]", "").str.replace("−", "-")
    bare = bare.str.replace(r"^\((.*)\)$|^(.+)-$", "-${1}${2}")  # an accountant's minus
    digits = bare.str.replace_all("," if decimal == "." else ".", "", literal=True)
    number = pl.when(bare.str.contains(_STYLES[decimal])).then(
        digits.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    )
    missing = text.str.to_lowercase().is_in(MISSING)
    return cells.to_frame().select(pl.when(missing).then(np.nan).otherwise(number)).to_series()


def numeric_columns(table: Table) -> list[int]:
    """The columns in which most of what is written is a number."""
    cells = pl.Series([cell for row in table.sample[:200] for cell in row], dtype=pl.String)
    found = parse_numbers(cells, ".").fill_null(parse_numbers(cells, ",")).fill_null(np.inf)
    values = found.to_numpy().reshape(-1, len(table.names))
    return np.flatnonzero(np.isfinite(values).sum(0) > np.isinf(values).sum(0)).tolist()


def read_numbers(
    table: Table, frame: pl.DataFrame, columns: Sequence[int], options: FileOptions
) -> Array:
    """These columns as float64 [rows, columns], with NaN where a value is missing."""
    series = [frame[str(column)] for column in columns]
    typed = [column.dtype.is_numeric() or column.dtype == pl.Boolean for column in series]
    written = [
        column if column.dtype == pl.String else texts(column)
        for column, t in zip(series, typed, strict=True)
        if not t
    ]
    values = np.empty((len(columns), len(frame)))
    for i in np.flatnonzero(typed):
        values[i] = series[i].cast(pl.Float64).to_numpy()
    if written:
        cells = pl.concat(written, rechunk=False)
        decimal = options.decimal or _decimal_mark(table, cells, len(written), options)
        if "separator" in table.layout:
            table.layout["decimal"] = decimal
        parsed = parse_numbers(cells, decimal).fill_null(np.inf).to_numpy()
        values[~np.array(typed)] = parsed.reshape(len(written), -1)
    if len(unusable := np.argwhere(np.abs(values.T) > _LARGEST)):
        row, i = unusable[0].tolist()
        raise SeqkitError(
            f"{table.source}, column {table.names[columns[i]]!r}, line {frame['line'][row]}: "
            f"{str(series[i][row])[:40]!r} is not a usable number. "
            "Correct it, leave it empty, or set data.decimal"
        )
    return values.T


def _decimal_mark(table: Table, cells: pl.Series, columns: int, options: FileOptions) -> str:
    """The one mark under which the numbers make sense."""
    sample = cells.gather_every(len(cells) // 5000 + 1)
    if not (marked := sample.filter(sample.str.contains("[.,]"))).len():
        marked = cells.filter(cells.str.contains("[.,]")).head(5000)
    doubtful = marked.filter(marked.str.contains(_EITHER_WAY))
    if doubtful.len() < marked.len() or not doubtful.len():
        return min(_STYLES, key=lambda style: parse_numbers(marked, style).null_count())

    # All look like `1.254`. Beside `882` that is a thousand, and beside `2` it is a fraction.
    mark, other = ".," if "." in doubtful[0] else ",."
    as_fraction = np.abs(parse_numbers(cells, mark).to_numpy()).reshape(columns, -1)
    has_mark = cells.str.contains("[.,]").fill_null(False).to_numpy().reshape(columns, -1)
    for values, marks in zip(as_fraction, has_mark, strict=True):
        if marks.any() and len(whole := values[~marks & (values > 0)]):
            ratio = np.median(whole) / np.median(values[marks])
            if (
                whole.max() < 1000
                and ratio > 30
                and (mark == "," or marks.sum() > 4 or table.layout.get("separator") == ";")
            ):
                return other
            if whole.max() >= 1000 or (ratio < 3 and mark == "."):
                return mark
    separator = table.layout.get("separator")
    if options.layout.get("separator") == separator and "decimal" in options.layout:
        return str(options.layout["decimal"])
    if mark == "." and separator != ";":
        return "."
    raise SeqkitError(
        f"{table.source}: the mark in {doubtful[0]!r} may stand for decimals or for thousands. "
        "Set data.decimal to the one for decimals, ',' or '.'"
    )
