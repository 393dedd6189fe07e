"""What every reader of vectors gives."""

from dataclasses import dataclass, field
from typing import Any

from seqkit.arrays import Array
from seqkit.config import Settings
from seqkit.data.cells import cell_text, is_whole


@dataclass
class Sequences:
    items: list[Array]  # each [steps], [steps, features] or [rows, columns, channels]
    labels: list[Any] | None = None
    names: list[str] | None = None  # of the items
    features: list[str] | None = None  # the columns of a long table
    groups: list[str] | None = None
    layout: Settings = field(default_factory=dict)
    label_type: str = "str"
    test: Sequences | None = None  # a test set in the same file


def label_text(value: Any) -> str:
    """`1.0` is the label `1`, as it is in a file of integers."""
    text = cell_text(value)
    return str(int(float(text))) if "." in text and is_whole(text) else text
