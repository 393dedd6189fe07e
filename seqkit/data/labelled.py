"""Texts with labels for training, and texts alone for prediction."""

import itertools
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from seqkit.config import FileOptions
from seqkit.data import roles
from seqkit.data.cells import fold
from seqkit.data.files import files_in, format_of, read_lines
from seqkit.data.layout import open_table
from seqkit.data.rows import TABLE_FORMATS, Source
from seqkit.errors import SeqkitError, log, on_lines

CHUNK_ROWS = 16_384


@dataclass
class Labelled:
    """Inputs, each with its label."""

    inputs: list[Any]
    labels: list[str]
    column: str | None = None  # the header that the inputs stood under

    def __len__(self) -> int:
        return len(self.inputs)

    def take(self, rows: Iterable[int]) -> "Labelled":
        rows = list(rows)
        return Labelled([self.inputs[i] for i in rows], [self.labels[i] for i in rows], self.column)


@dataclass
class Chunk:
    """Some inputs to predict for, and the table cells that came with them."""

    inputs: Any
    names: list[str] = field(default_factory=list)
    cells: list[list[str]] = field(default_factory=list)


def unify_labels(labels: Sequence[str]) -> list[str]:
    """Give labels that differ only by case or spaces their most common spelling."""
    counts = Counter(labels)
    spelling: dict[str, str] = {}
    for label, _ in counts.most_common():
        spelling.setdefault(fold(label), " ".join(label.split()))
    unified = {label: spelling[fold(label)] for label in counts}
    return [unified[label] for label in labels]


def read_labelled(source: Source, options: FileOptions) -> Labelled:
    """Read a table, or a folder with a file for each label and an example on each line."""
    if isinstance(source, Path) and source.is_dir():
        data = _read_folder(source, options.encoding)
    else:
        data = _read_table(source, options)
    return Labelled(data.inputs, unify_labels(data.labels), data.column)


def _read_folder(folder: Path, encoding: str) -> Labelled:
    data = Labelled([], [])
    for file in files_in(folder):
        texts = [text for line in read_lines(file, encoding) if (text := line.strip())]
        if not texts:
            log.warning(f"{file}: the file is empty, so it gives no label")
        data.inputs += texts
        data.labels += [Path(file.name.removesuffix(".gz")).stem] * len(texts)
    return data


def _read_table(source: Source, options: FileOptions) -> Labelled:
    expected = (options.text, options.label, *roles.TEXT_NAMES, *roles.LABEL_NAMES)
    table = open_table(source, options, expected, labelled=True)
    text, label = roles.text_and_label(table, options)
    data = Labelled([], [], table.names[text] if table.has_header else None)
    incomplete = []
    for line, cells in table.rows:
        if cells[text] and cells[label]:
            data.inputs.append(cells[text])
            data.labels.append(cells[label])
        else:
            incomplete.append(line)
    if incomplete:
        log.warning(f"{table.source}: skipped {on_lines(incomplete)}, with no text or no label")
    if not data:
        raise SeqkitError(f"{table.source}: no row has both a text and a label")
    return data


def _has_tabs(path: Path, options: FileOptions) -> bool:
    """Whether a file is a table despite its name. A pipe cannot be read twice, so it is not."""
    head = itertools.islice(read_lines(path, options.encoding), 100) if path.is_file() else ()
    lines = [line.strip() for line in head if line.strip()]
    return sum("\t" in line for line in lines) > 0.8 * len(lines)


def read_texts(path: Path, options: FileOptions, trained_on: str | None = None) -> Iterator[Chunk]:
    """Texts in chunks: a column of a table, or each whole line of any other file."""
    if format_of(path) not in TABLE_FORMATS and not (options.separator or _has_tabs(path, options)):
        lines = read_lines(path, options.encoding)
        while texts := list(itertools.islice(lines, CHUNK_ROWS)):
            yield Chunk(texts)
        return
    expected = (options.text, trained_on, *roles.TEXT_NAMES, *roles.LABEL_NAMES)
    table = open_table(path, options, expected, keep_gaps=True)
    column = roles.text_column(table, options, trained_on)
    while rows := [cells for _, cells in itertools.islice(table.rows, CHUNK_ROWS)]:
        yield Chunk([cells[column] for cells in rows], table.names, rows)
