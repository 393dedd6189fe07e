"""What a table's rows mean: which are titles, which is the header, and which are data."""

import itertools
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass

from seqkit.config import FileOptions
from seqkit.data.cells import MISSING, fold, has_date, is_number, name_key
from seqkit.data.rows import SAMPLE_ROWS, Row, Source, describe, read_rows
from seqkit.errors import SeqkitError, did_you_mean, log, on_lines, some

_TITLE_ROWS = 30


@dataclass
class Table:
    """Rows of equal width under named columns. Without a header, columns are named 1, 2, ..."""

    source: str
    names: list[str]
    has_header: bool
    sample: list[list[str]]
    rows: Iterator[Row]

    def find(self, wanted: Iterable[str]) -> int | None:
        """The position of the first wanted name that the table has."""
        keys = [name_key(name) for name in self.names]
        for name in wanted:
            if keys.count(name_key(name)) > 1:
                raise SeqkitError(f"{self.source}: two columns are named {name!r}; rename one")
            if name_key(name) in keys:
                return keys.index(name_key(name))
        return None

    def column(self, name: str, setting: str) -> int:
        """The position of a column that a setting names, or gives by its number."""
        found = self.find([name])
        if found is None and name.isdecimal() and 1 <= int(name) <= len(self.names):
            return int(name) - 1
        if found is None:
            hint = did_you_mean(name, self.names)
            raise SeqkitError(f"{self.source}: no column {name!r} ({setting}); {hint}")
        return found

    def values(self, column: int) -> list[str]:
        return [cells[column] for cells in self.sample if cells[column]]

    def variety(self, column: int) -> int:
        """How many different values the first rows have."""
        return len({fold(cell) for cell in self.values(column)})

    def wordy_columns(self) -> list[int]:
        """The columns that hold something other than numbers."""
        return [i for i in range(len(self.names)) if not all(map(is_number, self.values(i)))]


def open_table(
    source: Source,
    options: FileOptions,
    expected: Collection[str | None],
    *,
    numeric: bool = False,
    labelled: bool = False,
    keep_gaps: bool = False,
) -> Table:
    """Skip titles and blank rows, and find the header.

    A row near the top with an `expected` name in it is the header. Where there is none, a
    word on top of numbers is, and in a `labelled` table a row that is never seen again. A
    `numeric` table may have units under its header. `keep_gaps` keeps the blank rows of a table
    of one column, where a blank row is an empty cell.
    """
    name = describe(source)
    rows, named = read_rows(source, options)
    head = list(itertools.islice(rows, SAMPLE_ROWS))
    filled = [row for row in head if any(row[1])]
    if not filled:
        raise SeqkitError(f"{name}: there are no rows")

    start, has_header = 0, True
    if not named:
        header = None if options.header is False else _named_row(filled, expected)
        start = _count_titles(filled) if header is None else header
        if start:
            titles = on_lines([line for line, _ in filled[:start]])
            log.warning(f"{name}: skipped {titles}, above the table")
        if options.header is not None:
            has_header = options.header
        elif header is None:
            rule = _new_word_above_labels if labelled else _names_above_numbers
            has_header = rule([cells for _, cells in filled[start:]])

    first_line, first = filled[start]
    widths = Counter(_used_width(cells) for _, cells in filled[start:])
    width = max(_used_width(first), widths.most_common(1)[0][0])
    given = first if has_header else []
    names = [(given[i] if i < len(given) else "") or str(i + 1) for i in range(width)]

    body_line, under = first_line + has_header, [cells for _, cells in filled[start + 1 :]]
    if has_header and numeric and under[2:] and _heads_numbers(under[0], under[1:]):
        body_line = filled[start + 1][0] + 1
        log.warning(f"{name}: skipped line {body_line - 1}, as units under the header")

    def body(rows: Iterable[Row]) -> Iterator[Row]:
        blanks: list[Row] = []
        for line, cells in rows:
            if line < body_line or (has_header and cells == first and width > 1):
                continue  # a header stands again where files were joined
            if not any(cells):
                blanks += [(line, [""])] * (keep_gaps and width == 1)
                continue
            if len(cells) != width:
                if any(cells[width:]):
                    raise SeqkitError(
                        f"{name}, line {line}: {_used_width(cells)} cells in a table of {width}. "
                        "Put quotes around text that holds the separator, or set data.separator"
                    )
                cells = (cells + [""] * width)[:width]
            if blanks:
                yield from blanks
                blanks = []
            yield line, cells

    sample = [cells for _, cells in body(head)]
    return Table(name, names, has_header, sample, body(itertools.chain(head, rows)))


def _used_width(cells: list[str]) -> int:
    return max((i + 1 for i, cell in enumerate(cells) if cell), default=0)


def _named_row(rows: list[Row], expected: Collection[str | None]) -> int | None:
    """The first full row that has an expected name, and shares no cell with the rows below it."""
    keys = {name_key(name) for name in expected if name and not is_number(name)}
    first = _count_titles(rows)
    for position, (_, cells) in enumerate(rows[:_TITLE_ROWS]):
        hits = sum(name_key(cell) in keys for cell in cells)
        # Further down, one such word is more likely to be data than a header.
        below = [other for _, other in rows[position + 1 :] if other != cells]
        if not (hits > 1 or (hits and (position == first or _heads_numbers(cells, below)))):
            continue
        for i, cell in enumerate(cells):
            column = [other[i] for other in below if len(other) > i]
            a_label = hits == 1 and len(set(column)) * 2 <= len(column)  # such as "comment"
            if cell and cell in column and (a_label or name_key(cell) not in keys):
                break
        else:
            return position
    return None


def _heads_numbers(cells: list[str], below: list[list[str]]) -> bool:
    """Whether a row has no number of its own, and stands on top of some."""
    plain = not any(is_number(cell) or has_date(cell) for cell in cells)
    return plain and _names_above_numbers([cells, *below])


def _count_titles(rows: list[Row]) -> int:
    """How many of the first rows are too narrow to belong to the table."""
    usual = Counter(sum(map(bool, cells)) for _, cells in rows).most_common()
    filled = max(count for count, times in usual if times == usual[0][1])
    for position, (_, cells) in enumerate(rows[:_TITLE_ROWS]):
        comment = cells[0].startswith("# ") and filled > 1 and len(cells) != len(rows[-1][1])
        by_pandas = len(cells) == filled > 1 and not cells[0] and all(cells[1:])  # ",price"
        if (sum(map(bool, cells)) * 2 > filled or by_pandas) and not comment:
            return position
    return 0


def _names_above_numbers(rows: list[list[str]]) -> bool:
    """Whether the columns of numbers have words on top. One stray word makes no header."""
    first, *below = rows
    words = numbers = 0
    for i, cell in enumerate(first):
        column = [cells[i] for cells in below[:100] if cells[i : i + 1] not in ([], [""])]
        if cell.lower() not in MISSING and sum(map(is_number, column)) * 2 > len(column):
            words += not is_number(cell) and any(map(str.isalpha, cell))
            numbers += is_number(cell)
    return words > 0 and words >= numbers


def _new_word_above_labels(rows: list[list[str]]) -> bool:
    """The header rule for labelled tables: nothing on the first row is ever seen again."""
    first, *below = rows
    columns = [
        Counter(fold(cells[i]) for cells in below if len(cells) > i) for i in range(len(first))
    ]
    if any(cell and fold(cell) in column for cell, column in zip(first, columns, strict=True)):
        return False
    few_values = [column for column in columns if column and len(column) * 2 <= len(below)]
    if any(min(column.values()) > 1 for column in few_values) or _names_above_numbers(rows):
        log.warning(f"took {some(first)} as the header; set data.header to false if it is data")
        return True
    if few_values:
        raise SeqkitError(
            f"the first row ({some(first)}) may be a header or the only example of its label. "
            "Set data.header to true or false"
        )
    return False
