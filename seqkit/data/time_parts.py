"""A time that a table spreads over several columns, such as year, month and day."""

import functools
import re
from collections.abc import Callable, Collection

from seqkit.data.cells import fold, is_whole
from seqkit.data.layout import Table
from seqkit.data.roles import TIME_NAMES

_CLOCK = re.compile(r"\d\d?:\d\d[\d:.]*( ?[ap]m)?", re.IGNORECASE)
_YEAR = re.compile(r"\d{4}")
_MONTH = re.compile(r"\d\d?|[a-z]{3,9}", re.IGNORECASE)

Speller = Callable[..., str]


def join_time_parts(table: Table, taken: Collection[int | None]) -> list[int]:
    """Add a last column with the whole time, unless a part has another use. Returns the parts."""
    parts, spell = _find_parts(table)
    if len(parts) < 2 or any(part in taken for part in parts):
        return []

    def extended(cells: list[str]) -> list[str]:
        own = [cells[i] for i in parts]
        if not any(map(str.isdigit, own[0])):  # such as the word Total, below the table
            return [*cells, own[0]]
        return [*cells, spell(*own) if all(own) else ""]

    table.names = [*table.names, "+".join(table.names[i] for i in parts)]
    table.sample = [extended(cells) for cells in table.sample]
    table.rows = ((line, extended(cells)) for line, cells in table.rows)
    return parts


def _find_parts(table: Table) -> tuple[list[int], Speller]:
    def leading(**tests: Callable[[str], object]) -> list[int]:
        """The columns of these names, up to the first that is missing or holds something else."""
        found = []
        for name, fits in tests.items():
            column = table.find([name])
            cells = [] if column is None else table.values(column)
            if column is None or sum(bool(fits(_bare(cell))) for cell in cells) * 2 < len(cells):
                break
            found.append(column)
        return found

    if table.find(TIME_NAMES) is not None:
        return leading(date=bool, time=_CLOCK.fullmatch), "{} {}".format
    year = _YEAR.fullmatch
    parts = leading(year=year, month=_MONTH.fullmatch, day=is_whole, hour=is_whole, minute=is_whole)
    return (parts, _moment) if parts[1:] else (leading(year=year, quarter=bool), _quarter)


def _quarter(year: str, quarter: str) -> str:
    month = {"1": "1", "2": "4", "3": "7", "4": "10"}.get(_bare(quarter).removeprefix("q"))
    return _moment(year, month) if month else f"{year} Q{quarter}"


def _moment(year: str, month: str, day: str = "1", hour: str = "0", minute: str = "0") -> str:
    parts = (_bare(part).zfill(2) for part in (year, month, day, hour, minute))
    return "{}-{}-{} {}:{}".format(*parts)


@functools.lru_cache(4096)  # it runs on every row, and the parts of times repeat
def _bare(cell: str) -> str:
    """A whole number as its digits alone, and a word in small letters."""
    text = fold(cell).replace(",", ".")
    return str(int(float(text))) if is_whole(text) else text
