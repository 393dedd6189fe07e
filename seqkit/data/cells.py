"""What one cell of a table holds, going by its text alone."""

import re
import unicodedata
from typing import Any

MISSING = {"", "na", "n/a", "nan", "null", "none", "-", "--", "—", "–", "?"}
MISSING |= {"#n/a", "#div/0!", "#value!", "#ref!", "#num!"}  # what a failed formula leaves

MONTH = (
    r"jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?"
)
_DATE = re.compile(
    r"^\W*(?:[a-z]{3,9}\W+)?\d{1,4}[-/.年]\d\d?[-/.月]\d+|^\d\d?:\d\d|^\d{8}t\d"
    r"|^\d{4}[-/年m]\d\d?月?$|^\d\d?[-/]\d{4}$|^\d{4}\W?[qw]\d\d?$|^[qw]\d\d?\W\d{4}$"
    rf"|^[\d\W]*(?:[a-z]{{2,9}}\W+\d*\W*)?(?:{MONTH})(?![a-z])\W*\d+|^\d{{4}}\W(?:{MONTH})$",
    re.IGNORECASE,
)
_NUMBER = re.compile(r"[-+−]?\d*(?:[.,]\d+)*[.,]?(?<=[\d.,])(?:e[-+]?\d+)?", re.IGNORECASE)
_WHOLE = re.compile(r"-?\d+([.,]0{1,2}|\.0+)?|-?\d\.\d+e\+\d+")


def fold(text: str) -> str:
    """A label or column name, without the differences of case and spacing that mean nothing."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split()).removesuffix(".")


def name_key(name: str) -> str:
    return fold(name.replace("_", " "))


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None and any(map(str.isdigit, cell))


def is_whole(cell: str) -> bool:
    """Whether a cell is an integer, however a program wrote it: `3`, `3.0`, `3.0e+00`."""
    return _WHOLE.fullmatch(cell) is not None and float(cell.replace(",", ".")).is_integer()


def has_date(cell: str) -> bool:
    return len(cell) < 60 and _DATE.search(cell) is not None


def cell_text(value: Any) -> str:
    """Any value as a table would show it. A missing one is empty, and `3.0` is `3`."""
    if isinstance(value, str):
        return value
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if is_missing(value):
        return ""
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


def is_missing(value: Any) -> bool:
    """None, NaN, and pandas' `NA` and `NaT`."""
    return (
        value is None
        or type(value).__name__ in ("NAType", "NaTType")
        or (isinstance(value, float) and value != value)
    )
