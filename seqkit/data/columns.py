"""A whole table, read into columns."""

import itertools
from collections.abc import Sequence

import numpy as np

from seqkit.arrays import Array
from seqkit.data.layout import Table
from seqkit.data.numbers import parse_numbers
from seqkit.errors import SeqkitError, log, on_lines


def read_columns(
    table: Table, numeric: list[int], keys: Sequence[int | None], decimal: str
) -> tuple[Array, Array, list[list[str]]]:
    """Line numbers, the `numeric` columns as [rows, columns], and the `keys` columns as text."""
    lines, blocks, keyless = [], [], []
    texts: list[list[str]] = [[] for _ in keys]
    needed = [key for key in keys if key is not None]
    while rows := list(itertools.islice(table.rows, 65_536)):
        for key in needed:
            keyless += [line for line, cells in rows if not cells[key]]
            rows = [row for row in rows if row[1][key]]
        own = [line for line, _ in rows]
        columns = [
            parse_numbers(
                [cells[i] for _, cells in rows],
                own,
                decimal,
                f"{table.source}, column {table.names[i]!r}",
            )
            for i in numeric
        ]
        lines.append(np.array(own, int))
        blocks.append(np.stack(columns, axis=1))
        for text, position in zip(texts, keys, strict=True):
            text += [] if position is None else [cells[position] for _, cells in rows]
    if keyless:
        names = " or ".join(repr(table.names[key]) for key in needed)
        log.warning(
            f"{table.source}: skipped {on_lines(sorted(keyless))}, with nothing under {names}"
        )
    if not sum(map(len, lines)):
        raise SeqkitError(f"{table.source}: there are no rows under the header")
    return np.concatenate(lines), np.concatenate(blocks), texts


def group_rows(ids: list[str]) -> dict[str, Array]:
    """The rows of each id, in order of first appearance."""
    rows: dict[str, list[int]] = {}
    for row, name in enumerate(ids):
        rows.setdefault(name, []).append(row)
    return {name: np.array(own) for name, own in rows.items()}
