"""Sequences of vectors, from arrays, IDX, the UEA and UCR archives, tables and pictures."""

import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from seqkit.data.files import Source, files_in, format_of, read_lines
from seqkit.errors import SeqkitError
from seqkit.task.vectors.arrays import from_arrays, read_array_file
from seqkit.task.vectors.images import IMAGE_FORMATS, read_image
from seqkit.task.vectors.sequences import Sequences
from seqkit.task.vectors.settings import VectorData


def read_sequences(
    source: Source, options: VectorData, features: list[str] | None, steps: int = 0
) -> Sequences:
    """Read any of the formats. A long table's `features`, once known, are matched by name.

    `steps` is given for data that may have no labels: it is how long the training series were.
    """
    if isinstance(source, tuple) and len(source) == 2:
        return from_arrays({"x": source[0], "y": source[1]}, "the data")
    if isinstance(source, Mapping) and {"x", "x_train"} & source.keys() and "id" not in source:
        return from_arrays(source, "the data")
    if not isinstance(source, Path):
        records = isinstance(source, list) and source and isinstance(source[0], Mapping)
        if records or isinstance(source, Mapping) or hasattr(source, "columns"):
            return _read_table(source, options, features, steps)
        return from_arrays({"x": source}, "the data")
    if source.is_dir():
        return _read_pictures(source)
    kind = format_of(source)
    if kind in IMAGE_FORMATS:
        return Sequences([read_image(source)], names=[str(source)])
    if kind == ".ts":
        return _read_uea(source, options.encoding)
    if kind in (".npz", ".npy") or re.search(r"idx\d|\.idx|ubyte", source.name):
        return read_array_file(source)
    return _read_table(source, options, features, steps)


def _read_table(
    source: Source, options: VectorData, features: list[str] | None, steps: int
) -> Sequences:
    from seqkit.task.vectors.tables import read_table

    return read_table(source, options, features, steps)


def _read_pictures(folder: Path) -> Sequences:
    """A folder of pictures, or a folder of such folders, each named for its label."""
    labelled = sorted(p for p in folder.iterdir() if p.is_dir() and not p.name.startswith("."))
    files = [
        f
        for place in labelled or [folder]
        for f in files_in(place)
        if format_of(f) in IMAGE_FORMATS
    ]
    if not files:
        raise SeqkitError(f"{folder}: the folder holds no PNG or JPEG files")
    labels = [file.parent.name for file in files] if labelled else None
    return Sequences([read_image(file) for file in files], labels, [str(file) for file in files])


def _read_uea(path: Path, encoding: str) -> Sequences:
    items, labels, labelled, declared = [], [], True, {}
    for line, text in enumerate(read_lines(path, encoding), 1):
        words = text.lower().split()
        if words[:2] == ["@timestamps", "true"]:
            raise SeqkitError(f"{path}, line {line}: time stamps are not read; use a long table")
        if words[:1] in (["@classlabel"], ["@targetlabel"]):
            declared[words[0]] = words[1:2] == ["true"]
            labelled = any(declared.values())
        if not words or words[0][0] in "#@%":
            continue
        parts = text.strip().split(":")
        labels.append(parts.pop().strip() if labelled else "")
        cells = [[cell.strip() for cell in part.split(",")] for part in parts]
        if len({len(channel) for channel in cells}) != 1:
            raise SeqkitError(
                f"{path}, line {line}: it needs dimensions of one length, then a label"
            )
        try:
            items.append(
                np.array([[x.replace("?", "nan") for x in channel] for channel in cells], float).T
            )
        except ValueError as error:
            raise SeqkitError(f"{path}, line {line}: {error}") from None
    if not items:
        raise SeqkitError(f"{path}: there are no rows")
    layout = {"target": "number"} if declared.get("@targetlabel") else {}
    return Sequences(items, labels if labelled else None, layout=layout)
