"""Rows of text cells from any table: delimited text, xlsx, JSON Lines, Parquet or Python data.

Nothing is typed or interpreted here, so `007` and `NA` stay as they were written.
"""

import csv
import io
import itertools
import json
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, TypeAlias

from seqkit import limits
from seqkit.config import FileOptions
from seqkit.data.files import format_of, open_zip, read_bytes, read_lines
from seqkit.errors import SeqkitError

Source: TypeAlias = Any  # a Path, or lists, arrays or a data frame
Row = tuple[int, list[str]]  # a line number, and the cells on it

SAMPLE_ROWS = 1000
TABLE_FORMATS = {".csv", ".tsv", ".xlsx", ".jsonl", ".ndjson", ".parquet"}


def describe(source: Source) -> str:
    return str(source) if isinstance(source, Path) else "the data"


def read_rows(source: Source, options: FileOptions) -> tuple[Iterator[Row], bool]:
    """The rows, and whether the format itself makes the first of them a header."""
    if not isinstance(source, Path):
        return _python_rows(source)
    match format_of(source):
        case ".jsonl" | ".ndjson":
            return _record_rows(_json_records(source, options.encoding)), True
        case ".parquet":
            return _python_rows(_read_binary(source))
        case ".xlsx":
            return _numbered(_read_binary(source).iter_rows()), False
    return _delimited_rows(source, options), False


def _cell(value: Any) -> str:
    return "" if value is None or value != value else str(value).strip()


def _numbered(rows: Iterable[Iterable[Any]]) -> Iterator[Row]:
    return ((line, [_cell(value) for value in row]) for line, row in enumerate(rows, 1))


def _python_rows(data: Any) -> tuple[Iterator[Row], bool]:
    if isinstance(data, Mapping) or hasattr(data, "columns"):
        names = list(getattr(data, "columns", data))
        columns = [list(data[name]) for name in names]
        if getattr(getattr(data, "index", None), "inferred_type", None) == "datetime64":
            names, columns = [data.index.name or "time", *names], [list(data.index), *columns]
        if len({len(column) for column in columns}) > 1:
            raise SeqkitError("the data: its columns differ in length")
        return _numbered([names, *zip(*columns, strict=True)]), True
    rows = list(data)
    if rows and isinstance(rows[0], Mapping):
        return _record_rows(enumerate(rows, 1)), True
    single = rows and (isinstance(rows[0], str) or not isinstance(rows[0], Iterable))
    return _numbered([[row] for row in rows] if single else rows), False


def _read_binary(path: Path) -> Any:
    import fastexcel
    import polars as pl

    content = read_bytes(path)
    try:
        if format_of(path) == ".parquet":
            return pl.read_parquet(content)
        open_zip(io.BytesIO(content), path).close()
        book = fastexcel.read_excel(content)
        sheets = (
            book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
            for name in book.sheet_names
        )
        return next((pl.DataFrame(sheet) for sheet in sheets if sheet.height), pl.DataFrame())
    except (pl.exceptions.PolarsError, fastexcel.FastExcelError) as error:
        raise SeqkitError(f"{path}: cannot be read: {str(error).splitlines()[0]}") from None


def _json_records(path: Path, encoding: str) -> Iterator[tuple[int, Mapping[str, Any]]]:
    for line, text in enumerate(read_lines(path, encoding), 1):
        if not text.strip():
            continue
        try:
            record = json.loads(text, parse_float=str, parse_int=str)
        except (ValueError, RecursionError):
            record = None
        if not isinstance(record, dict):
            raise SeqkitError(f"{path}, line {line}: each line must be one JSON object")
        yield line, record


def _record_rows(records: Iterator[tuple[int, Mapping[str, Any]]]) -> Iterator[Row]:
    head = list(itertools.islice(records, SAMPLE_ROWS))
    names = list({name: None for _, record in head for name in record})
    yield 0, [_cell(name) for name in names]
    for line, record in itertools.chain(head, records):
        yield line, [_cell(record.get(name)) for name in names]


def _delimited_rows(path: Path, options: FileOptions) -> Iterator[Row]:
    csv.field_size_limit(limits.LINE_CHARACTERS)
    lines = read_lines(path, options.encoding)
    head = list(itertools.islice(lines, SAMPLE_ROWS))
    separator = {"tab": "\t"}.get(options.separator or "", options.separator)
    if head and head[0].lower().startswith("sep=") and len(head[0]) == 5:  # Excel's own hint
        separator, head[0] = separator or head[0][4], ""
    separator = separator or _likeliest_separator(head, format_of(path))
    return _split(itertools.chain(head, lines), separator)


def _likeliest_separator(lines: list[str], extension: str) -> str:
    """The separator that cuts most lines into the same number of cells."""

    def evenness(separator: str) -> int:
        widths = Counter(len(row) for row in csv.reader(lines, delimiter=separator) if row)
        width, count = widths.most_common(1)[0] if widths else (1, 0)
        return count if width > 1 else 0

    # Commas also stand in text and in decimals, so they win only where they clearly do better.
    scores = {"\t": evenness("\t") * 1.5, ";": evenness(";") * 1.2, ",": evenness(",")}
    scores["|"] = evenness("|")
    best = max(scores, key=scores.__getitem__)
    return best if scores[best] else "\t" if extension == ".tsv" else ","


def _split(lines: Iterator[str], separator: str) -> Iterator[Row]:
    """Cut lines into cells. A quote that does not enclose a whole cell is plain text."""
    numbered = enumerate(lines, 1)
    returned: list[tuple[int, str]] = []  # lines that a stray quote had swallowed, last first
    taken: list[tuple[int, str]] = []

    def feed() -> Iterator[str]:
        while entry := (returned.pop() if returned else next(numbered, None)):
            taken.append(entry)
            yield entry[1] + "\n"
            if len(taken) > SAMPLE_ROWS:
                return

    reader = None
    while True:
        reader = reader or csv.reader(
            feed(), delimiter=separator, strict=True, skipinitialspace=True
        )
        taken.clear()
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error:
            returned += taken[:0:-1]
            cells, reader = [_unquote(cell) for cell in taken[0][1].split(separator)], None
        yield taken[0][0], [cell.strip() for cell in cells]


def _unquote(cell: str) -> str:
    cell = cell.strip()
    enclosed = len(cell) > 1 and cell[0] == cell[-1] == '"' and '"' not in cell[1:-1]
    return cell[1:-1] if enclosed else cell
