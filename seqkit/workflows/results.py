"""Results written to a file."""

import codecs
import csv
import io
import os
import shutil
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import IO, Any, NamedTuple

from seqkit.contract.parts import Result
from seqkit.data.cells import is_number
from seqkit.data.texts import distinct_names
from seqkit.errors import SeqkitError
from seqkit.inference.tidy import flat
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
            cells = {key: flat(result) for key, result in distinct.items()}
            for shape in sorted({tuple(each) for each in cells.values()}, key=len, reverse=True):
                keys |= dict.fromkeys([*shape, *[remark] * ("input" in shape)])
            written = {key: [*map(_cell, map(each.get, keys))] for key, each in cells.items()}
            rows = [written[id(result)] for result in block.results]
            if names := block.names or names:
                rows = [
                    [*map(_cell, map(kept.get, names)), *row]
                    for kept, row in zip(block.rows, rows, strict=True)
                ]
            content = _as_table(rows, separator)
            body.write(content)
            widths.add(len(keys))
            ascii &= content.isascii()
        header = _as_table([[*map(_cell, [*distinct_names(names, [*keys]), *keys])]], separator)
        # Without this mark, Excel takes any other letters for those of an old code page.
        file.write(header if ascii and header.isascii() else codecs.BOM_UTF8 + header)
        body.seek(0)
        if len(widths) <= 1:
            shutil.copyfileobj(body, file)
            return
        for row in csv.reader(io.TextIOWrapper(body, "utf-8", newline=""), delimiter=separator):
            file.write(_as_table([row + [""] * (len(names) + len(keys) - len(row))], separator))


def _as_table(rows: Iterable[Iterable[Any]], separator: str) -> bytes:
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator="\n").writerows(rows)
    return text.getvalue().encode(errors="backslashreplace")


def _cell(value: Any) -> Any:
    if type(value) is str:
        return escape_formula(value) if value[:1] in _RISKY else value
    return as_json(value) if isinstance(value, list | dict) else value


def escape_formula(text: str) -> str:
    """A spreadsheet runs text that starts like a formula, unless an apostrophe comes first."""
    return f"'{text}" if text.lstrip(" ")[:1] in _RISKY and not is_number(text) else text
