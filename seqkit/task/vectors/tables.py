"""Sequences from tables: long, with a row for each step, or wide, with a row for each series."""

import numpy as np
import polars as pl

from seqkit.data.cells import MISSING, is_whole
from seqkit.data.files import Source
from seqkit.data.labelled import label_key, label_type_of
from seqkit.data.tables import roles
from seqkit.data.tables.numbers import numeric_columns, read_numbers
from seqkit.data.tables.table import Table, open_table, texts
from seqkit.data.tables.times import read_times
from seqkit.errors import SeqkitError
from seqkit.task.vectors.sequences import Sequences, label_text
from seqkit.task.vectors.settings import VectorData

_GROUP_NAMES = ("subject", "subject id", "participant", "patient", "user", "person", "group")


def read_table(
    source: Source, options: VectorData, features: list[str] | None, steps: int
) -> Sequences:
    expected = [options.id, options.label, *roles.ID_NAMES, *roles.LABEL_NAMES]
    table = open_table(source, options, expected, "numbers")
    group = table.column(options.group, "data.group") if options.group and not steps else None
    id = table.column(options.id, "data.id") if options.id else roles.id_column(table)
    label = table.find([options.label, options.layout.get("label"), *roles.LABEL_NAMES])
    if options.label and not steps:
        label = table.column(options.label, "data.label")
    if id is None and features:
        id = table.find(roles.ID_NAMES)
    if id is None and not features:
        return _read_wide(table, label, group, options, steps)

    counted = table.find(["step", "t", "frame", "timestep", "time step"])
    time = table.column(options.time, "data.time") if options.time else counted
    time = roles.time_column(table) if time is None else time
    likely_group = table.find(_GROUP_NAMES)
    if features:
        columns = [table.column(name, "the model was trained on it") for name in features]
    else:
        unused = (id, label, time, group, likely_group, roles.index_column(table))
        columns = [i for i in numeric_columns(table) if i not in unused]
    if not columns:
        raise SeqkitError(f"{table.source}: no column holds numbers. Check data.separator")

    frame = _with_cells(table, table.read(), [id, None if steps else label, time])
    values = read_numbers(table, frame, columns, options)
    order = frame["line"] if time is None else read_times(table, frame, time, options).values
    ids = pl.lit(table.source) if id is None else texts(frame[str(id)])
    rows = frame.select(id=ids, order=pl.Series(order)).with_row_index()
    grouped = rows.group_by("id", maintain_order=True).agg(
        pl.col("index").sort_by("order", maintain_order=True)
    )
    members = [indices.to_numpy() for indices in grouped["index"]]
    if label is not None and not steps:
        tags = np.array([*map(label_key, texts(frame[str(label)]))])
        for name, indices in zip(grouped["id"], members, strict=True):
            if (tags[indices] != tags[indices[0]]).any():
                raise SeqkitError(
                    f"{table.source}, line {frame['line'][int(indices[0])]}: the rows of {name!r} "
                    "have several labels. Set data.id to a column that names each sequence"
                )
    found = Sequences([values[indices] for indices in members], names=grouped["id"].to_list())
    found.features = features or [table.names[i] for i in columns]
    firsts = frame[[int(indices[0]) for indices in members]]
    table.layout |= {
        key: table.names[i] for key, i in (("id", id), ("time", time)) if i is not None
    }
    return _labelled(found, table, firsts, label, likely_group if group is None else group)


def _read_wide(
    table: Table, label: int | None, group: int | None, options: VectorData, steps: int
) -> Sequences:
    numeric, frame = set(numeric_columns(table)), table.read()
    name = table.find(roles.ID_NAMES) if table.has_header else None
    if (
        name is None
        and label != 0
        and 0 not in numeric
        and table.variety(0) == len(table.sample) >= 20
    ):
        name = 0
    lists = [
        int(column.name)
        for column in frame
        if isinstance(column.dtype, pl.List | pl.Array) and int(column.name) != label
    ]
    group = table.find(_GROUP_NAMES) if group is None else group
    unused = (label, name, group, roles.index_column(table))
    columns = [i for i in range(len(table.names)) if i not in unused]
    if not lists and len(columns) < (16 if table.has_header else 2) + (label is None and not steps):
        raise SeqkitError(
            f"{table.source}: cannot tell which column says what sequence a row belongs to. "
            "Set data.id, or give a label and then a whole series on each row"
        )
    if label is None and len(columns) != steps and not lists:
        label = _label_beside_series(table, columns, numeric)
        if label is None and (not steps or len(columns) == steps + 1):
            label = columns[0]  # as in the UCR archive
            told = steps or options.target == "number"
            if not (told or all(map(is_whole, table.values(label)))):
                raise SeqkitError(
                    f"{table.source}: no column looks like a label. Set data.label, or if the "
                    "first column holds the amounts to predict, set data.target to number"
                )
    frame = _with_cells(table, frame, [None if steps else label])
    if lists:  # each cell holds a whole series, and each such column is a feature
        items = [
            np.column_stack([np.array(cell, float) for cell in row])
            for row in frame.select(map(str, lists)).rows()
        ]
    else:
        remarks = {i for i in columns if i != label and i not in numeric and table.values(i)}
        if len(remarks) * 2 < len(columns):
            roles.report_unused(table, sorted(remarks))
            columns = [i for i in columns if i not in remarks]
        items = list(read_numbers(table, frame, [i for i in columns if i != label], options))
    names = None if name is None else texts(frame[str(name)]).to_list()
    return _labelled(Sequences(items, names=names), table, frame, label, group)


def _labelled(
    found: Sequences, table: Table, rows: pl.DataFrame, label: int | None, group: int | None
) -> Sequences:
    found.layout = table.layout
    if label is not None:
        cells = rows[str(label)]
        found.labels = (
            cells.cast(pl.List(pl.String)).to_list()
            if cells.dtype == pl.List
            else [*map(label_text, texts(cells))]
        )
        found.label_type = label_type_of(cells.head(1000).to_list())
        found.layout |= {"label": table.names[label]}
    if group is not None:
        found.groups = texts(rows[str(group)]).to_list()
    return found


def _label_beside_series(table: Table, columns: list[int], numeric: set[int]) -> int | None:
    """The first or last of `columns`, if it holds labels and not one more step of a series."""

    def whole(column: int) -> bool:
        return all(is_whole(cell) or cell.lower() in MISSING for cell in table.values(column))

    for end, neighbour in (columns[:2], columns[:-3:-1]):
        fewer, more = sorted((table.variety(end), table.variety(neighbour)))
        unlike = whole(end) and (not whole(neighbour) or fewer * 2 <= more)
        if table.values(end) and (unlike or end not in numeric):
            return end
    return None


def _with_cells(table: Table, frame: pl.DataFrame, columns: list[int | None]) -> pl.DataFrame:
    """The rows that have something in each of these columns."""
    for column in columns:
        if column is not None and frame[str(column)].dtype != pl.List:
            frame = table.having(frame, column)
    return frame
