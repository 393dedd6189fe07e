"""Which of a table's first rows are titles, which is the header, and which are data."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

from seqkit.config import FileOptions
from seqkit.data.cells import MISSING, fold, has_date, is_number, name_key
from seqkit.errors import SeqkitError, log, on_lines, some

Content = Literal["numbers", "labels", "texts"]
Rows = list[list[str]]

_TITLE_ROWS = 30


@dataclass(frozen=True)
class Header:
    names: list[str]  # without a header: 1, 2, ...
    cells: list[str]  # the header as it is written, or nothing
    first_line: int  # of the data


def find_header(
    source: str,
    numbered: list[tuple[int, list[str]]],
    options: FileOptions,
    expected: Collection[str | None],
    content: Content,
) -> Header:
    """A row near the top with an `expected` name in it is the header.

    Where there is none, a word on top of numbers is, and among words a row that never comes
    again. A table of numbers may have units under its header.
    """
    lines, rows = [line for line, row in numbered if any(row)], [r for _, r in numbered if any(r)]
    if not rows:
        raise SeqkitError(f"{source}: there are no rows")
    named = None if options.header is False else _named_row(rows, expected)
    start = _count_titles(rows) if named is None else named
    if start:
        log.warning(f"{source}: skipped {on_lines(lines[:start])}, above the table")
    lines, rows = lines[start:], rows[start:]
    widths = Counter(map(_used_width, rows))
    width = max(_used_width(rows[0]), widths.most_common(1)[0][0])

    has_header = options.header if options.header is not None else named is not None or None
    if has_header is None and (content == "numbers" or width == 1):
        has_header = _names_above_numbers(rows)
    elif has_header is None:
        has_header = _names_above_words(source, rows, content, options.layout.get("header"))
    cells = (rows[0] + [""] * width)[:width] if has_header else []
    first_line = lines[0] + has_header
    if has_header and content == "numbers" and rows[3:] and _heads_numbers(rows[1], rows[2:]):
        first_line = lines[1] + 1
        log.warning(f"{source}: skipped line {lines[1]}, as units under the header")
    return Header(
        [name or str(i) for i, name in enumerate(cells or [""] * width, 1)], cells, first_line
    )


def _used_width(cells: list[str]) -> int:
    return next((i for i in range(len(cells), 0, -1) if cells[i - 1]), 0)


def _named_row(rows: Rows, expected: Collection[str | None]) -> int | None:
    """The first full row that has an expected name, and shares no cell with the rows below it."""
    keys = {name_key(name) for name in expected if name and not is_number(name)}
    first = _count_titles(rows)
    for position, cells in enumerate(rows[:_TITLE_ROWS]):
        hits = sum(name_key(cell) in keys for cell in cells[:1000])
        below = [other for other in rows[position + 1 :] if other != cells] if hits else []
        # Further down, one such word is more likely to be data than a header.
        if not (hits > 1 or (hits and (position == first or _heads_numbers(cells, below)))):
            continue
        for cell, column in zip(cells, zip(*below, strict=False), strict=False):
            a_label = hits == 1 and len(set(column)) * 2 <= len(column)  # such as "comment"
            if cell and cell in column and (a_label or name_key(cell) not in keys):
                break
        else:
            return position
    return None


def _count_titles(rows: Rows) -> int:
    """How many of the first rows are too narrow to belong to the table."""
    usual = Counter(sum(map(bool, cells)) for cells in rows).most_common()
    filled = max(count for count, times in usual if times == usual[0][1])
    for position, cells in enumerate(rows[:_TITLE_ROWS]):
        comment = cells[0].startswith("# ") and 1 < filled != _used_width(cells)
        by_pandas = _used_width(cells) == filled > 1 and not cells[0] and all(cells[1:filled])
        if (sum(map(bool, cells)) * 2 > filled or by_pandas) and not comment:
            return position
    return 0


def _heads_numbers(cells: list[str], below: Rows) -> bool:
    """Whether a row has no number of its own, and stands on top of some."""
    plain = not any(is_number(cell) or has_date(cell) for cell in cells)
    return plain and _names_above_numbers([cells, *below])


def _names_above_numbers(rows: Rows) -> bool:
    """Whether the columns of numbers or dates have words on top. One stray word makes no header."""
    words = numbers = 0
    for cell, *below in list(zip(*rows[:50], strict=False))[:200]:
        figures = [is_number(cell) or has_date(cell) for cell in below if cell]
        if cell.lower() not in MISSING and sum(figures) * 2 > len(figures):
            figure = is_number(cell) or has_date(cell)
            words += not figure and any(map(str.isalpha, cell))
            numbers += figure
    return words > 0 and words >= numbers


def _names_above_words(source: str, rows: Rows, content: Content, guess: bool | None) -> bool:
    """Whether nothing on the first row is ever seen again, in a table that repeats its values."""
    first, *below = rows
    columns = [Counter(map(fold, column)) for column in zip(*below, strict=False) if any(column)]
    if any(cell and fold(cell) in column for cell, column in zip(first, columns, strict=False)):
        return False
    few_values = [column for column in columns if len(column) * 2 <= len(below)]
    if any(min(column.values()) > 1 for column in few_values) or _names_above_numbers(rows):
        log.warning(f"{source}: took {some([*filter(None, first)])} as the header (data.header)")
        return True
    figures = any(is_number(cell) or has_date(cell) for cell in first)
    if (content == "labels" and few_values) or (
        content == "texts" and not figures and guess is not False
    ):
        raise SeqkitError(
            f"{source}: the first row ({some([*filter(None, first)])}) may be a header or data. "
            "Set data.header to true or false"
        )
    return False
