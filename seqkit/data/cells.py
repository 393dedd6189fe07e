"""What one cell of a table holds, going by its text alone."""

import re
import unicodedata

MISSING = {"", "na", "n/a", "nan", "null", "none", "-", "--", "—", "–", "?"}
MISSING |= {"#n/a", "#div/0!", "#value!", "#ref!", "#num!"}  # what a failed formula leaves

_DATE = re.compile(
    r"\d+[-/.年]\d+[-/.月]\d+|\d{4}-\d\d$|\d:\d\d"
    r"|\b(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\b.*\d\d",
    re.IGNORECASE,
)
_NUMBER = re.compile(r"[-+−]?[\d.,]*\d[\d.,]*(e[-+]?\d+)?", re.IGNORECASE)
_WHOLE = re.compile(r"-?\d+(\.0+)?|-?\d\.\d+e\+\d+")


def fold(text: str) -> str:
    """A label or column name, without the differences of case and spacing that mean nothing."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split()).removesuffix(".")


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def is_whole(cell: str) -> bool:
    """Whether a cell is an integer, however a program wrote it: `3`, `3.0`, `3.0e+00`."""
    return _WHOLE.fullmatch(cell) is not None and float(cell).is_integer()


def has_date(cell: str) -> bool:
    return _DATE.search(cell) is not None


def name_key(name: str) -> str:
    return fold(name.replace("_", " "))
