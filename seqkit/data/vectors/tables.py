"""Sequences from tables: long, with a row for each step, or wide, with a row for each series."""

import numpy as np

from seqkit.data import roles
from seqkit.data.cells import fold
from seqkit.data.columns import group_rows, read_columns
from seqkit.data.layout import Table, open_table
from seqkit.data.numbers import decimal_mark, is_numeric, numeric_columns
from seqkit.data.rows import Source, describe
from seqkit.data.times import parse_times
from seqkit.data.vectors.sequences import Sequences, VectorOptions, label_text
from seqkit.errors import SeqkitError


def read_table(
    source: Source, options: VectorOptions, features: list[str] | None, steps: int
) -> Sequences:
    expected = [options.id, options.label, *roles.ID_NAMES, *roles.LABEL_NAMES]
    table = open_table(source, options, expected, numeric=True)
    id = table.column(options.id, "data.id") if options.id else roles.id_column(table)
    label = (
        table.column(options.label, "data.label")
        if options.label
        else table.find(roles.LABEL_NAMES)
    )
    if id is None and features:
        id = table.find(roles.ID_NAMES)
    elif id is None:
        return _read_wide(table, label, options, steps)
    time = table.column(options.time, "data.time") if options.time else roles.order_column(table)
    if features:
        columns = [table.column(name, "the model was trained on it") for name in features]
    else:
        unused = (id, label, time, roles.index_column(table))
        columns = [i for i in numeric_columns(table) if i not in unused]
    if not columns:
        raise SeqkitError(f"{describe(source)}: no column holds numbers. Check data.separator")

    decimal = decimal_mark(table, columns, options.decimal)
    lines, values, (ids, tags, times) = read_columns(table, columns, [id, label, time], decimal)
    order = (
        parse_times(times, lines.tolist(), options, decimal, table.source)[0] if times else lines
    )
    groups = group_rows(ids or [table.source] * len(lines))
    for name, rows in groups.items():
        if tags and len({fold(tags[row]) for row in rows}) > 1:
            raise SeqkitError(
                f"{table.source}, line {lines[rows[0]]}: the rows of {name!r} have several labels. "
                "Set data.id to a column that names each sequence"
            )
    items = [values[rows[np.argsort(order[rows], kind="stable")]] for rows in groups.values()]
    labels = [label_text(tags[rows[0]]) for rows in groups.values()] if tags else None
    return Sequences(items, labels, list(groups), features or [table.names[i] for i in columns])


def _read_wide(table: Table, label: int | None, options: VectorOptions, steps: int) -> Sequences:
    name = None if label == 0 else roles.name_column(table)
    unused = (label, name, roles.index_column(table))
    columns = [i for i in range(len(table.names)) if i not in unused]
    if len(columns) < (16 if table.has_header else 2) + (label is None and not steps):
        raise SeqkitError(
            f"{table.source}: cannot tell which column says what sequence a row belongs to. "
            "Set data.id, or give a label and then a whole series on each row"
        )
    if label is None and len(columns) != steps:
        label = roles.label_beside_series(table, columns)
        if label is None and (not steps or len(columns) == steps + 1):
            label = columns[0]  # as in the UCR archive
    remarks = [i for i in columns if i != label and table.values(i) and not is_numeric(table, i)]
    if len(remarks) * 2 < len(columns):
        roles.report_unused(table, remarks)
        columns = [i for i in columns if i not in remarks]
    columns = [i for i in columns if i != label]
    decimal = decimal_mark(table, columns[:32], options.decimal)
    _, values, (labels, names) = read_columns(table, columns, [label, name], decimal)
    return Sequences(list(values), [*map(label_text, labels)] or None, names or None)
