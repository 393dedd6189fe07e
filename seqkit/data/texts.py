"""Texts to predict for: from Python objects, or from a file of any size, a chunk at a time."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from seqkit.config import FileOptions
from seqkit.data.cells import cell_text
from seqkit.data.files import TABLE_FORMATS, Source, format_of, read_json_lines, read_lines
from seqkit.data.labelled import FASTTEXT_LABEL, is_fasttext, joined_text

CHUNK_ROWS = 16_384


@dataclass
class Chunk:
    """Some inputs to predict for, and the fields of the table that came with each."""

    inputs: Any
    names: list[str] = field(default_factory=list)
    rows: Sequence[Mapping[str, Any]] = ()


def as_texts(inputs: Any, options: FileOptions) -> list[str]:
    """A list of texts, from one, from many, or from the rows of a table."""
    if isinstance(inputs, str | bytes):
        return [cell_text(inputs)]
    if isinstance(inputs, Mapping) and all(isinstance(value, str) for value in inputs.values()):
        inputs = [inputs]
    if not (isinstance(inputs, Mapping) or hasattr(inputs, "columns")):
        inputs = inputs.tolist() if hasattr(inputs, "tolist") else list(inputs)
        if not inputs or not isinstance(inputs[0], Mapping | list | tuple):
            return [x if type(x) is str else cell_text(x) for x in inputs]
    options = options.model_copy(update={"header": False})
    return [text for chunk in _table_chunks(inputs, options) for text in chunk.inputs]


def read_texts(path: Path, options: FileOptions) -> Iterator[Chunk]:
    """A column of a table, or each whole line of any other file."""
    if is_fasttext(path, options.encoding):
        lines = (
            FASTTEXT_LABEL.sub("", line).strip() for line in read_lines(path, options.encoding)
        )
    elif format_of(path) in TABLE_FORMATS or options.separator or _has_tabs(path, options):
        yield from _table_chunks(path, options)
        return
    else:
        lines = read_lines(path, options.encoding)  # type: ignore[assignment]
    while texts := list(itertools.islice(lines, CHUNK_ROWS)):
        yield Chunk(texts)


def _has_tabs(path: Path, options: FileOptions) -> bool:
    """Whether a file is a table despite its name. A pipe cannot be read twice, so it is not."""
    head = itertools.islice(read_lines(path, options.encoding), 100) if path.is_file() else ()
    lines = [line.strip() for line in head if line.strip()]
    return sum("\t" in line for line in lines) > 0.8 * len(lines)


def _table_chunks(source: Source, options: FileOptions) -> Iterator[Chunk]:
    import polars as pl

    from seqkit.data.tables import roles
    from seqkit.data.tables.table import open_table

    trained_on = options.layout.get("text")
    wanted = options.text_columns or (trained_on if isinstance(trained_on, list) else [])
    expected = (*wanted, str(trained_on or ""), *roles.TEXT_NAMES, *roles.LABEL_NAMES)
    table = open_table(source, options, expected, "texts")
    if wanted and len(table.names) > 1:
        columns = [table.column(name, "data.text") for name in wanted]
    else:
        columns = [roles.text_column(table, None if wanted else trained_on)]
    names = distinct_names(table.names, ())
    is_json = isinstance(source, Path) and format_of(source) in (".jsonl", ".ndjson")
    records = read_json_lines(source, options.encoding) if is_json else None
    for frame in (chunk for whole in table.chunks for chunk in whole.iter_slices(CHUNK_ROWS)):
        if records:  # its fields are kept as they were, whatever their types
            rows = [record for _, record in itertools.islice(records, len(frame))]
        else:
            cells = frame.drop("line").with_columns(pl.col(pl.String).fill_null(""))
            rows = cells.rename(dict(zip(cells.columns, names, strict=True))).to_dicts()
        yield Chunk(joined_text(frame, columns).to_list(), names, rows)


def distinct_names(names: Sequence[str], taken: Sequence[str]) -> list[str]:
    """The input's column names, with `input_` before any that is in use."""
    used, kept = set(taken), []
    for name in names:
        while name in used:
            name = f"input_{name}"
        used.add(name)
        kept.append(name)
    return kept
