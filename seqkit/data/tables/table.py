"""A table from any source: its layout is decided on a sample, and polars reads the rest."""

import itertools
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from seqkit import limits
from seqkit.config import FileOptions, Settings
from seqkit.data.cells import MISSING, cell_text, fold, has_date, is_number, name_key
from seqkit.data.files import Source, describe, format_of
from seqkit.data.tables import typed
from seqkit.data.tables.delimited import read_delimited
from seqkit.data.tables.layout import Content, Header, find_header
from seqkit.errors import SeqkitError, did_you_mean, log, on_lines

_TOTAL = re.compile(r"(grand |sub)?totals?\b|(sum|summe|gesamt|average|mean|合计|总计|合計)\W*$")


@dataclass
class Table:
    """In each chunk, the columns are named by position from 0, and `line` numbers the rows."""

    source: str
    names: list[str]
    sample: list[list[str]]  # the text of the first rows
    chunks: Iterator[pl.DataFrame]
    layout: Settings  # what has been decided, under the names of the `data` settings
    has_header: bool

    def find(self, wanted: Iterable[str | None]) -> int | None:
        """The position of the first wanted name that the table has."""
        keys = [name_key(name) for name in self.names]
        for name in filter(None, wanted):
            if keys.count(name_key(name)) > 1:
                raise SeqkitError(f"{self.source}: two columns are named {name!r}; rename one")
            if name_key(name) in keys:
                return keys.index(name_key(name))
        return None

    def column(self, name: str, setting: str) -> int:
        """The position of a column that a setting names, or gives by its number."""
        found = self.names.index(name) if self.names.count(name) == 1 else self.find([name])
        if found is None and name.isdecimal() and 1 <= int(name) <= len(self.names):
            return int(name) - 1
        if found is None:
            hint = did_you_mean(name, self.names)
            raise SeqkitError(f"{self.source}: no column {name!r} ({setting}); {hint}")
        return found

    def values(self, column: int) -> list[str]:
        return [cells[column] for cells in self.sample if cells[column]]

    def variety(self, column: int) -> int:
        """How many different values the first rows have."""
        return len({fold(cell) for cell in self.values(column)})

    def read(self) -> pl.DataFrame:
        """All rows, but for totals and notes at the end."""
        frame = pl.concat(self.chunks, how="vertical_relaxed", rechunk=False)
        last_rows = _as_text(frame.tail(10))[::-1][: len(frame) - 1]
        footer = [line for line, _ in itertools.takewhile(self._is_footer, last_rows)]
        if footer:
            log.warning(f"{self.source}: skipped {on_lines(footer[::-1])}, below the table")
        if frame.is_empty():
            raise SeqkitError(f"{self.source}: there are no rows under the header")
        return frame.head(len(frame) - len(footer))

    def having(self, frame: pl.DataFrame, column: int) -> pl.DataFrame:
        """The rows that have something in this column. The others are named."""
        cells, name = frame[str(column)], self.names[column]
        empty = cells.fill_null("") == "" if cells.dtype == pl.String else cells.is_null()
        if empty.all():
            raise SeqkitError(f"{self.source}: the column {name!r} is empty")
        if lines := frame["line"].filter(empty).to_list():
            log.warning(f"{self.source}: skipped {on_lines(lines)}, with nothing under {name!r}")
        return frame.filter(~empty) if lines else frame

    def _is_footer(self, row: tuple[int, list[str]]) -> bool:
        filled = [(column, cell) for column, cell in enumerate(row[1]) if cell]
        if not filled or is_number(filled[0][1]) or filled[0][1].lower() in MISSING:
            return False
        column, first = filled[0]
        others = [cell for _, cell in filled if not cell.startswith(first)]
        above = [cell for cell in self.values(column)[:50] if cell != first]
        if sum(is_number(cell) or has_date(cell) for cell in above) * 2 > len(above):
            return not any(map(str.isdigit, first)) or (
                not others and not has_date(first) and " " in first
            )
        known = all(cell in self.values(i)[:-1] for i, cell in filled[1:])  # the labels of a text
        total = _TOTAL.match(first.lower()) and not any(map(str.isalpha, "".join(others)))
        return bool(total) and not (others and known)


def open_table(
    source: Source, options: FileOptions, expected: Collection[str | None], content: Content
) -> Table:
    """Skip titles and blank rows, and find the header, which may have the `expected` names."""
    name = describe(source)
    layout: Settings = {}
    kind = format_of(source) if isinstance(source, Path) else None
    if kind is None and not hasattr(source, "__len__"):
        source = list(source)
    chunks: Iterator[pl.DataFrame]
    if kind in (".jsonl", ".ndjson"):
        parts = typed.read_json_table(source, options.encoding)
        lines, columns = next(parts, ([], []))
        header = _given_header(name, columns)
        chunks = (_frame(chunk, at) for at, chunk in itertools.chain([(lines, columns)], parts))
    elif kind == ".parquet" or (kind is None and (columns := typed.named_columns(source) or [])):
        columns = typed.read_parquet(source) if kind else columns
        header = _given_header(name, columns)
        chunks = _frame(columns, range(1, len(columns[0][1]) + 1)).iter_slices(2**18)
    elif kind in (None, ".xlsx"):
        if kind:
            layout["sheet"], source = typed.read_sheet(source, options.sheet)
        header, chunks = _from_rows(name, source, options, expected, content)
    else:
        separator, chunks = read_delimited(source, options)
        first = next(chunks)
        header = find_header(name, _as_text(first), options, expected, content)
        chunks = itertools.chain([first], chunks)
        layout = {
            "separator": separator.replace("\t", "tab"),
            "header": bool(header.cells),
        }

    # In a table of one column, a blank row is an empty cell.
    keep_blanks = len(header.names) == 1 and content != "labels"
    chunks = (_body(name, chunk, header, keep_blanks) for chunk in chunks)
    first = next(chunks)
    sample = [cells for _, cells in _as_text(first)]
    return Table(
        name, header.names, sample, itertools.chain([first], chunks), layout, bool(header.cells)
    )


def texts(column: pl.Series) -> pl.Series:
    """Any column as text, with an empty text for a missing value."""
    if column.dtype == pl.String or column.dtype.is_integer():
        return column.cast(pl.String).fill_null("")
    joined = (" ".join(map(cell_text, x)) if isinstance(x, list) else x for x in column.to_list())
    return pl.Series(column.name, [*map(cell_text, joined)], pl.String)


def _given_header(name: str, columns: typed.Columns) -> Header:
    if not columns or not len(columns[0][1]):
        raise SeqkitError(f"{name}: there are no rows")
    names = [name.strip() or str(i) for i, (name, _) in enumerate(columns, 1)]
    return Header(names, names, 1)


def _frame(columns: Sequence[tuple[Any, pl.Series]], lines: Sequence[int]) -> pl.DataFrame:
    numbers = pl.Series(lines, dtype=pl.Int64)
    return pl.DataFrame(
        {str(i): column for i, (_, column) in enumerate(columns)} | {"line": numbers}
    )


def _from_rows(
    name: str, rows: Any, options: FileOptions, expected: Collection[str | None], content: Content
) -> tuple[Header, Iterator[pl.DataFrame]]:
    """Rows of Python values. Only those under the header decide a column's type."""
    rows = rows.tolist() if hasattr(rows, "tolist") else list(rows)
    listed = [not isinstance(row, str | bytes) and isinstance(row, Iterable) for row in rows]
    if any(isinstance(row, dict) for row in rows):
        raise SeqkitError(f"{name}: some rows are objects with names, and some are not")
    rows = [list(row) if is_list else [row] for row, is_list in zip(rows, listed, strict=True)]
    width = max(map(len, rows), default=0)
    limits.check(width, limits.TABLE_COLUMNS, f"{name}: columns in one row")
    head = [
        [cell_text(x).strip() for x in row] + [""] * (width - len(row))
        for row in rows[: _sample_rows(width)]
    ]
    header = find_header(name, list(enumerate(head, 1)), options, expected, content)
    body = itertools.zip_longest(*rows[header.first_line - 1 :], [None] * width)
    columns = [(None, typed.column_of(column[:-1])) for column in body]
    return header, iter([_frame(columns, range(header.first_line, len(rows) + 1))])


def _body(name: str, chunk: pl.DataFrame, header: Header, keep_blanks: bool) -> pl.DataFrame:
    """The data rows, at the header's width."""
    width, empty = len(header.names), pl.lit(None, pl.String)
    chunk = chunk.slice(chunk["line"].search_sorted(header.first_line))
    for spare in chunk.drop("line").get_columns()[width:]:
        if len(lines := chunk["line"].filter(texts(spare) != "")):
            raise SeqkitError(
                f"{name}, line {lines[0]}: {int(spare.name) + 1} cells in a table of {width}. "
                "Put quotes around text that holds the separator, or set data.separator"
            )
    if chunk.width != width + 1:
        absent = (empty.alias(str(i)) for i in range(chunk.width - 1, width))
        chunk = chunk.with_columns(absent).select(*map(str, range(width)), "line")
    first, cells = chunk["0"], chunk.drop("line")
    repeated = first.dtype == pl.String and width > 1 and bool(header.cells)
    if first.has_nulls() or (
        first.dtype == pl.String and first.is_in(["", *header.cells[:1]]).any()
    ):
        blank = [
            column.fill_null("") == "" if column.dtype == pl.String else column.is_null()
            for column in cells
        ]
        skipped = pl.DataFrame(blank).select(pl.all_horizontal(pl.all())).to_series()
        if keep_blanks:
            return chunk.head(len(chunk) - (int(skipped.reverse().arg_min() or 0)))
        if repeated:  # a header stands again where files were joined
            skipped |= (first.fill_null("") == header.cells[0]) & (
                texts(cells["1"]) == header.cells[1]
            )
        chunk = chunk.filter(~skipped)
    return chunk


def _sample_rows(width: int) -> int:
    return min(1000, max(35, 100_000 // max(1, width)))


def _as_text(chunk: pl.DataFrame) -> list[tuple[int, list[str]]]:
    """The first rows as text, with their line numbers."""
    rows = chunk.head(_sample_rows(chunk.width)).rows()
    return [(row[-1], [*map(cell_text, row[:-1])]) for row in rows]
