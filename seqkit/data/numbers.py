"""Numbers as people write them: `1234.5`, `1,234.5`, `1.234,5`, `12 %`, `n/a`."""

import math
import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from seqkit.arrays import Array
from seqkit.data.cells import MISSING
from seqkit.data.layout import Table
from seqkit.errors import SeqkitError

_DRESSING = str.maketrans("−", "-", " '’%$€£¥")
_STYLES = {
    ".": re.compile(r"[-+]?([1-9]\d{0,2}(,\d{2,3})*,\d{3}|\d*)(\.\d*)?(e[-+]?\d+)?", re.IGNORECASE),
    ",": re.compile(r"[-+]?([1-9]\d{0,2}(\.\d{3})+|\d*)(,\d*)?(e[-+]?\d+)?", re.IGNORECASE),
}
_LARGEST = 1e30


def _number(cell: str, decimal: str) -> float | None:
    """NaN for a missing value, and None for what is no number in this style."""
    if cell.lower() in MISSING:
        return math.nan
    bare = unicodedata.normalize("NFKC", cell).translate(_DRESSING)
    if bare.startswith("(") and bare.endswith(")"):  # an accountant's minus
        bare = f"-{bare[1:-1]}"
    elif bare.endswith("-"):
        bare = f"-{bare[:-1]}"
    if not _STYLES[decimal].fullmatch(bare):
        return None
    try:
        return float(bare.replace("," if decimal == "." else ".", "").replace(",", "."))
    except ValueError:
        return None


def is_numeric(table: Table, column: int) -> bool:
    """Whether most of what is written in a column is a number."""
    cells = [cell for cell in table.values(column) if cell.lower() not in MISSING][:200]
    numbers = sum(any(_number(cell, style) is not None for style in _STYLES) for cell in cells)
    return numbers * 2 > len(cells)


def numeric_columns(table: Table) -> list[int]:
    return [column for column in range(len(table.names)) if is_numeric(table, column)]


def decimal_mark(table: Table, columns: Sequence[int], given: str | None) -> str:
    """The one mark under which the first rows make sense."""
    cells = [cell for column in columns for cell in table.values(column)]
    commas = [cell for cell in cells if "," in cell]
    if given or not commas:
        return given or "."
    misfits = {style: sum(_number(cell, style) is None for cell in cells) for style in _STYLES}
    if misfits["."] == misfits[","] and _number(commas[0], ".") is not None:
        raise SeqkitError(
            f"{table.source}: the comma in {commas[0]!r} may mark decimals or thousands. "
            "Set data.decimal to ',' or '.'"
        )
    return min(misfits, key=misfits.__getitem__)


def parse_numbers(cells: Sequence[str], lines: Sequence[int], decimal: str, where: str) -> Array:
    """The cells as float64, with NaN where one is missing. `where` names the file and column."""
    values = None
    if decimal == ".":
        with suppress(ValueError):  # numpy is far quicker, where no cell is dressed up
            values = np.array([cell or "nan" for cell in cells], float)
    if values is None:
        values = np.array([math.inf if (x := _number(c, decimal)) is None else x for c in cells])
    if len(unusable := np.flatnonzero(np.abs(values) > _LARGEST)):
        row = unusable[0]
        raise SeqkitError(
            f"{where}, line {lines[row]}: {cells[row][:40]!r} is not a usable number. "
            "Correct it, leave it empty, or set data.decimal"
        )
    return values
