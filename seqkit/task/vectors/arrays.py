"""Sequences from arrays: in memory, or in NumPy and IDX files."""

import io
import re
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from seqkit.arrays import Array
from seqkit.data.files import format_of, open_zip, read_bytes
from seqkit.data.labelled import label_type_of
from seqkit.errors import SeqkitError
from seqkit.task.vectors.sequences import Sequences, label_text

_IDX_TYPES = {8: "u1", 9: "i1", 11: ">i2", 12: ">i4", 13: ">f4", 14: ">f8"}


def read_array_file(path: Path) -> Sequences:
    arrays = _read_arrays(path)
    if format_of(path) != ".npz" and (labels := _labels_beside(path)):
        arrays["y"] = _read_arrays(labels)["x"]
    return from_arrays(arrays, str(path))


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
    except ValueError, LookupError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error:
        raise SeqkitError(
            f"{path}: cut off, or not plain arrays. Arrays of objects are never loaded: "
            "for sequences of varying length, pad their ends with NaN"
        ) from None


def _labels(y: Any) -> list[Any]:
    """A label for each example. A matrix of 0 and 1 gives the numbers of the columns with a 1."""
    if (
        isinstance(y, list)
        and all(isinstance(each, list | tuple | set) for each in y)
        and len({*map(len, y)}) > 1
    ):
        return [*map(list, y)]
    y = np.asarray(y)
    if y.ndim != 2 or y.shape[1] == 1:
        return y.ravel().tolist()  # type: ignore[no-any-return]
    if y.dtype.kind not in "biuf" or not np.isin(y, (0, 1)).all():
        return y.tolist()  # type: ignore[no-any-return]
    columns = [np.flatnonzero(row).tolist() for row in y]
    return [each[0] for each in columns] if (y.sum(axis=1) == 1).all() else columns


def from_arrays(arrays: Mapping[str, Any], source: str) -> Sequences:
    named = {name.lower(): array for name, array in arrays.items()}

    def part(suffix: str) -> Sequences | None:
        if (x := named.get(f"x{suffix}")) is None:
            return None
        try:
            items = [np.asarray(item) for item in (x.to_numpy() if hasattr(x, "columns") else x)]
        except TypeError, ValueError:
            items = []
        if not items or not all(i.dtype.kind in "biuf" and i.ndim <= 3 and i.size for i in items):
            raise SeqkitError(f"{source}: x must hold numbers as [examples, steps, features]")
        if (y := named.get(f"y{suffix}")) is None:
            return Sequences(items)
        labels = _labels(y)
        if len(labels) != len(items):
            raise SeqkitError(f"{source}: {len(items):,} examples, but {len(labels):,} labels")
        several = isinstance(labels[0], list)
        texts = [[*map(label_text, each)] if several else label_text(each) for each in labels]
        return Sequences(
            items,
            texts,
            label_type=label_type_of(
                [x for row in labels[:100] for x in row] if several else labels
            ),
        )

    main, test = part("") or part("_train"), part("_test")
    if main is None and test is None:
        raise SeqkitError(f"{source}: it needs x and y, or x_train, y_train, x_test and y_test")
    if main and test:
        main.test = test
    return main or test or Sequences([])
