"""Sequences of vectors, from arrays, IDX, the UEA and UCR archives, long tables and pictures."""

import io
import re
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from seqkit.arrays import Array
from seqkit.config import DataConfig
from seqkit.data import layout
from seqkit.data.files import files_in, format_of, open_zip, read_bytes, read_lines
from seqkit.data.images import IMAGE_FORMATS, read_image
from seqkit.data.numbers import decimal_mark, numeric_columns, parse_numbers
from seqkit.data.rows import Source, describe
from seqkit.data.series import group_rows, read_columns
from seqkit.data.times import parse_times
from seqkit.errors import SeqkitError

_IDX_TYPES = {8: "u1", 9: "i1", 11: ">i2", 12: ">i4", 13: ">f4", 14: ">f8"}


class VectorOptions(DataConfig):
    id: str | None = None
    time: str | None = None


@dataclass
class Sequences:
    items: list[Array]  # each [steps], [steps, features] or [rows, columns, channels]
    labels: list[str] | None = None
    names: list[str] | None = None  # of the items
    features: list[str] | None = None  # the columns of a long table
    test: "Sequences | None" = None  # a test set in the same file


def read_sequences(source: Source, options: VectorOptions, features: list[str] | None) -> Sequences:
    """Read any of the formats. A long table's `features`, once known, are matched by name."""
    if isinstance(source, tuple) and len(source) == 2:
        return _from_arrays({"x": source[0], "y": source[1]}, "the data")
    if isinstance(source, Mapping) and {"x", "x_train"} & source.keys() and "id" not in source:
        return _from_arrays(source, "the data")
    if not isinstance(source, Path):
        if isinstance(source, Mapping) or hasattr(source, "columns"):
            return _read_table(source, options, features)
        return _from_arrays({"x": source}, "the data")
    if source.is_dir():
        return _read_pictures(source)
    kind = format_of(source)
    if kind in IMAGE_FORMATS:
        return Sequences([read_image(source)], names=[str(source)])
    if kind == ".ts":
        return _read_uea(source, options.encoding)
    if kind == ".npz":
        return _from_arrays(_read_arrays(source), str(source))
    if kind == ".npy" or re.search(r"idx\d|\.idx|ubyte", source.name):
        arrays = {"x": _read_arrays(source)["x"]}
        if labels := _labels_beside(source):
            arrays["y"] = _read_arrays(labels)["x"]
        return _from_arrays(arrays, str(source))
    return _read_table(source, options, features)


def _labels_beside(path: Path) -> Path | None:
    """`y_train.npy` for `x_train.npy`; `train-labels-idx1-ubyte` for `train-images-idx3-ubyte`."""
    name = path.name.replace("images", "labels").replace("idx3", "idx1")
    for letter in "yY":
        other = path.with_name(re.sub(r"(?<![A-Za-z])[xX](?![A-Za-z])", letter, name))
        if other != path and other.exists():
            return other
    return None


def _read_arrays(path: Path) -> dict[str, Array]:
    content = read_bytes(path)
    try:
        if content[:2] == b"\0\0":
            shape = np.frombuffer(content, ">u4", content[3], 4).tolist()
            values = np.frombuffer(content, _IDX_TYPES[content[2]], offset=4 + 4 * len(shape))
            return {"x": values.reshape(shape)}
        if format_of(path) != ".npz":
            return {"x": np.load(io.BytesIO(content))}
        open_zip(io.BytesIO(content), path).close()
        return dict(np.load(io.BytesIO(content)))
    except SeqkitError:
        raise
    except (ValueError, LookupError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error):
        raise SeqkitError(
            f"{path}: cut off, or not plain arrays. Arrays of objects are never loaded: "
            "for sequences of varying length, pad their ends with NaN"
        ) from None


def _from_arrays(arrays: Mapping[str, Any], source: str) -> Sequences:
    named = {name.lower(): array for name, array in arrays.items()}

    def part(suffix: str) -> Sequences | None:
        if (x := named.get(f"x{suffix}")) is None:
            return None
        try:
            items = [np.asarray(item) for item in x]
        except (TypeError, ValueError):
            items = []
        if not items or not all(
            i.dtype.kind in "biuf" and 1 <= i.ndim <= 3 and i.size for i in items
        ):
            raise SeqkitError(f"{source}: x must hold numbers as [examples, steps, features]")
        if (y := named.get(f"y{suffix}")) is None:
            return Sequences(items)
        y = np.asarray(y)
        one_hot = y.ndim == 2 and y.shape[1] > 1 and (y.sum(axis=1) == 1).all()
        labels = (y.argmax(axis=1) if one_hot else y.ravel()).tolist()
        if len(labels) != len(items):
            raise SeqkitError(f"{source}: {len(items):,} examples, but {len(labels):,} labels")
        return Sequences(items, [_label(label) for label in labels])

    main, test = part("") or part("_train"), part("_test")
    if main is None and test is None:
        raise SeqkitError(f"{source}: it needs x and y, or x_train, y_train, x_test and y_test")
    if main and test:
        main.test = test
    return main or test or Sequences([])


def _label(value: Any) -> str:
    """`1.0` is the label `1`, as it is in a file of integers."""
    text = value.decode() if isinstance(value, bytes) else str(value)
    whole = re.fullmatch(r"-?\d\.\d+e\+\d+|-?\d+\.0+", text) and float(text).is_integer()
    return str(int(float(text))) if whole else text


def _read_pictures(folder: Path) -> Sequences:
    """A folder of pictures, or a folder of such folders, each named for its label."""
    labelled = sorted(p for p in folder.iterdir() if p.is_dir() and not p.name.startswith("."))
    files = [
        f for own in labelled or [folder] for f in files_in(own) if format_of(f) in IMAGE_FORMATS
    ]
    if not files:
        raise SeqkitError(f"{folder}: the folder holds no PNG or JPEG files")
    labels = [file.parent.name for file in files] if labelled else None
    return Sequences([read_image(file) for file in files], labels, [str(file) for file in files])


def _read_uea(path: Path, encoding: str) -> Sequences:
    items, labels, labelled = [], [], True
    for line, text in enumerate(read_lines(path, encoding), 1):
        words = text.lower().split()
        if words[:2] == ["@timestamps", "true"]:
            raise SeqkitError(f"{path}, line {line}: time stamps are not read; use a long table")
        labelled &= words[:2] != ["@classlabel", "false"]
        if not words or words[0][0] in "#@%":
            continue
        parts = text.strip().split(":")
        labels.append(parts.pop().strip() if labelled else "")
        cells = [[cell.strip() for cell in part.split(",")] for part in parts]
        if len({len(own) for own in cells}) != 1:
            raise SeqkitError(
                f"{path}, line {line}: it needs dimensions of one length, then a label"
            )
        items.append(
            np.stack([parse_numbers(c, [line] * len(c), ".", str(path)) for c in cells], 1)
        )
    if not items:
        raise SeqkitError(f"{path}: there are no rows")
    return Sequences(items, labels if labelled else None)


def _read_table(source: Source, options: VectorOptions, features: list[str] | None) -> Sequences:
    expected = [options.id, options.label, *layout.ID_NAMES, *layout.LABEL_NAMES]
    table = layout.open_table(source, options, expected, numeric=True)
    id = table.column(options.id, "data.id") if options.id else layout.id_column(table)
    label = (
        table.column(options.label, "data.label")
        if options.label
        else table.find(layout.LABEL_NAMES)
    )
    if id is None and features:
        id = table.find(layout.ID_NAMES)
    elif id is None:
        return _read_wide(table, label or 0, options)
    time = table.column(options.time, "data.time") if options.time else layout.order_column(table)
    if features:
        columns = [table.column(name, "the model was trained on it") for name in features]
    else:
        unused = (id, label, time, layout.index_column(table))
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
        if tags and len({layout.fold(tags[row]) for row in rows}) > 1:
            raise SeqkitError(
                f"{table.source}, line {lines[rows[0]]}: the rows of {name!r} have several labels. "
                "Set data.id to a column that names each sequence"
            )
    items = [values[rows[np.argsort(order[rows], kind="stable")]] for rows in groups.values()]
    labels = [_label(tags[rows[0]]) for rows in groups.values()] if tags else None
    return Sequences(items, labels, list(groups), features or [table.names[i] for i in columns])


def _read_wide(table: layout.Table, label: int, options: VectorOptions) -> Sequences:
    """The UCR archive's form: on each row a label, and then one whole series."""
    columns = [i for i in range(len(table.names)) if i != label]
    if len(columns) < 2 or (table.has_header and len(columns) < 16):
        raise SeqkitError(
            f"{table.source}: cannot tell which column says what sequence a row belongs to. "
            "Set data.id, or give a label and then a whole series on each row"
        )
    decimal = decimal_mark(table, columns[:32], options.decimal)
    _, values, (labels,) = read_columns(table, columns, [label], decimal)
    return Sequences(list(values), [_label(text) for text in labels])
