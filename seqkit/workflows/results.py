"""Results written to a file."""

import csv
import functools
import io
import itertools
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from seqkit.data.cells import is_number
from seqkit.errors import SeqkitError
from seqkit.jsontext import as_json
from seqkit.store.atomic import replacing
from seqkit.task.base import Result

Line = tuple[dict[str, str], Result]  # the input's own columns, and the result for it

REMEMBERED = 32_768  # texts repeat in real files, and memory must not grow with them
_RISKY = frozenset("=+-@\t\r")  # how a formula may start


def write_results(path: Path, lines: Iterable[Line], inputs: Iterable[Path] = ()) -> None:
    """CSV, TSV or JSON Lines by the extension. The file appears whole or not at all."""
    kind = path.suffix.lower()
    if kind not in (".csv", ".tsv", ".jsonl", ".ndjson"):
        raise SeqkitError(f"{path}: the output's name must end in .csv, .tsv or .jsonl")
    if path.exists() and any(os.path.exists(own) and path.samefile(own) for own in inputs):
        raise SeqkitError(f"{path}: the output would overwrite its own input")
    with replacing(path) as binary:
        file = io.TextIOWrapper(binary, "utf-8", "backslashreplace", newline="")
        if kind in (".csv", ".tsv"):
            _write_table(file, iter(lines), "," if kind == ".csv" else "\t")
        else:
            for columns, result in lines:
                kept = dict(zip(apart(columns, result), columns.values(), strict=True))
                file.write(as_json(kept | result) + "\n")
        file.detach()


def _write_table(file: io.TextIOWrapper, lines: Iterator[Line], separator: str) -> None:
    head = list(itertools.islice(lines, 10_000))
    widest_first = sorted((_cells(result) for _, result in head), key=len, reverse=True)
    keys = [*dict.fromkeys(key for cells in widest_first for key in cells)]
    if "input" in keys:  # these appear only where something is amiss, which may be further down
        keys = [*dict.fromkeys([*keys, "unknown" if "tokens" in keys else "error"])]
    own = apart(head[0][0], keys) if head else []
    writer = csv.writer(file, delimiter=separator, lineterminator="\n")
    writer.writerow(_inert([*own, *keys]))
    written: dict[int, tuple[Result, list[Any]]] = {}  # holding a result keeps its id its own
    for columns, result in itertools.chain(head, lines):
        if id(result) not in written:
            if len(written) >= REMEMBERED:
                written.clear()
            written[id(result)] = result, _inert(map(_cells(result).get, keys))
        cells = written[id(result)][1]
        writer.writerow(_inert(columns.values()) + cells if columns else cells)


def _cells(result: Result) -> dict[str, Any]:
    """A result as flat columns: `top_1_label`, `lower_roll`."""
    cells = {}
    for key, value in result.items():
        if key == "top":
            for (label, probability), entry in zip(_top_columns(len(value)), value, strict=True):
                cells[label], cells[probability] = entry["label"], f"{entry['probability']:.6f}"
        elif isinstance(value, dict):
            cells.update((f"{key}_{name}", inner) for name, inner in value.items())
        else:
            cells[key] = as_json(value) if isinstance(value, list) else value
    return cells


@functools.cache
def _top_columns(count: int) -> list[tuple[str, str]]:
    return [(f"top_{rank}_label", f"top_{rank}_probability") for rank in range(1, count + 1)]


def apart(names: Iterable[str], taken: Iterable[str]) -> list[str]:
    """The input's column names, with `input_` before any that is in use."""
    used, kept = set(taken), []
    for name in names:
        while name in used:
            name = f"input_{name}"
        used.add(name)
        kept.append(name)
    return kept


def _inert(cells: Iterable[Any]) -> list[Any]:
    """A spreadsheet runs text that starts like a formula, unless an apostrophe comes first."""
    return [
        f"'{cell}"
        if type(cell) is str and cell.lstrip(" ")[:1] in _RISKY and not is_number(cell)
        else cell
        for cell in cells
    ]
