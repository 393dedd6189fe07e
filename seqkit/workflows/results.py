"""Results written to a file."""

import codecs
import csv
import io
import itertools
import os
import shutil
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from types import NoneType, SimpleNamespace
from typing import IO, Any, NamedTuple

from seqkit.contract.parts import Result
from seqkit.data.cells import is_number
from seqkit.data.texts import distinct_names
from seqkit.errors import SeqkitError
from seqkit.inference.tidy import as_columns
from seqkit.jsontext import as_json
from seqkit.store.atomic import replacing

_RISKY = frozenset("=+-@\t\r ")  # how a formula may start


class Block(NamedTuple):
    """Some results, and the fields of the input's table that came with each."""

    results: Sequence[Result]
    names: Sequence[str] = ()
    rows: Sequence[Mapping[str, Any]] = ()


def write_results(
    path: Path, blocks: Iterable[Block], inputs: Iterable[Path] = (), remark: str = "error"
) -> None:
    """CSV, TSV or JSON Lines by the extension. The file appears whole or not at all.

    A table of results for inputs always has the column `remark`, though few rows may need it.
    """
    kind = path.suffix.lower()
    if kind not in (".csv", ".tsv", ".jsonl", ".ndjson"):
        raise SeqkitError(f"{path}: the output's name must end in .csv, .tsv or .jsonl")
    if path.exists() and any(os.path.exists(each) and path.samefile(each) for each in inputs):
        raise SeqkitError(f"{path}: the output would overwrite its own input")
    with replacing(path) as file:
        if kind in (".csv", ".tsv"):
            _write_table(file, blocks, "," if kind == ".csv" else "\t", remark)
            return
        for block in blocks:
            for i, result in enumerate(block.results):
                row = block.rows[i] if block.rows else {}
                kept = dict(zip(distinct_names([*row], [*result]), row.values(), strict=True))
                file.write(f"{as_json(kept | result)}\n".encode(errors="backslashreplace"))


def _write_table(file: IO[bytes], blocks: Iterable[Block], separator: str, remark: str) -> None:
    """The rows wait in a scratch file, since the last of them may still bring a new column."""
    names: Sequence[str] = ()
    keys: dict[str, None] = {}
    widths, ascii = set(), True
    with tempfile.TemporaryFile() as body:
        for block in blocks:
            distinct = {id(result): result for result in block.results}
            columns = as_columns([*distinct.values()])
            keys |= dict.fromkeys([*columns, *[remark] * ("input" in columns)])
            empty = [None] * len(distinct)
            cells = zip(*(_cells(columns.get(key, empty)) for key in keys), strict=True)
            written = dict(zip(distinct, _lines(cells, separator), strict=True))
            lines = [written[id(result)] for result in block.results]
            if names := block.names or names:
                given = (_cells([row.get(name) for row in block.rows]) for name in names)
                starts = _lines(zip(*given, itertools.repeat(None)), separator)
                lines = [start + line for start, line in zip(starts, lines, strict=True)]
            content = _encoded(lines)
            body.write(content)
            widths.add(len(keys))
            ascii &= content.isascii()
        header = _encoded(_lines([_cells([*distinct_names(names, [*keys]), *keys])], separator))
        # Without this mark, Excel takes any other letters for those of an old code page.
        file.write(header if ascii and header.isascii() else codecs.BOM_UTF8 + header)
        body.seek(0)
        if len(widths) <= 1:
            shutil.copyfileobj(body, file)
            return
        for row in csv.reader(io.TextIOWrapper(body, "utf-8", newline=""), delimiter=separator):
            row += [""] * (len(names) + len(keys) - len(row))
            file.write(_encoded(_lines([row], separator)))


def _lines(rows: Iterable[Iterable[Any]], separator: str) -> list[str]:
    """The writer quotes a cell for a carriage return only if its own lines end in one."""
    lines: list[str] = []
    file = SimpleNamespace(write=lines.append)  # which is called once for each row
    csv.writer(file, delimiter=separator, lineterminator="\r\n").writerows(rows)
    return [line[:-2] for line in lines]


def _encoded(lines: list[str]) -> bytes:
    return "\n".join([*lines, ""]).encode(errors="backslashreplace")


def _cells(column: list[Any]) -> list[Any]:
    if set(map(type, column)) <= {float, int, NoneType}:
        return column
    return [
        (escape_formula(value) if value[:1] in _RISKY else value)
        if isinstance(value, str)
        else (as_json(value) if isinstance(value, list | dict) else value)
        for value in column
    ]


def escape_formula(text: str) -> str:
    """A spreadsheet runs text that starts like a formula, unless an apostrophe comes first."""
    return f"'{text}" if text.lstrip(" ")[:1] in _RISKY and not is_number(text) else text
