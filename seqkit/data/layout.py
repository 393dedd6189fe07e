"""What a table's rows mean: which are titles, which is the header, and which column is which."""

import itertools
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass

from seqkit.config import FileOptions
from seqkit.data.rows import SAMPLE_ROWS, Row, Source, describe, read_rows
from seqkit.errors import SeqkitError, did_you_mean, log, on_lines, some

# Column names that say what a column holds, the surest first.
TEXT_NAMES = (
    *("text", "input", "sentence", "sequence", "message", "review", "comment", "content"),
    *("query", "name", "full name", "surname", "last name", "word", "文本", "姓名", "名字"),
)
LABEL_NAMES = (
    *("label", "class", "category", "target", "sentiment", "intent", "nationality"),
    *("language", "origin", "country", "标签", "类别", "国籍"),
)
TIME_NAMES = ("time", "timestamp", "datetime", "date time", "date", "ds", "时间", "日期")
ID_NAMES = ("id", "sequence", "sample", "series", "case", "instance")

MISSING = {"", "na", "n/a", "nan", "null", "none", "-", "--", "—", "–", "?"}
MISSING |= {"#n/a", "#div/0!", "#value!", "#ref!", "#num!"}  # what a failed formula leaves

_TITLE_ROWS = 30
_DATE = re.compile(
    r"\d+[-/.年]\d+[-/.月]\d+|\d{4}-\d\d$|\d:\d\d"
    r"|\b(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\b.*\d\d",
    re.IGNORECASE,
)
_NUMBER = re.compile(r"[-+−]?[\d.,]*\d[\d.,]*(e[-+]?\d+)?", re.IGNORECASE)


def fold(text: str) -> str:
    """A label or column name, without the differences of case and spacing that mean nothing."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split()).removesuffix(".")


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def _key(name: str) -> str:
    return fold(name.replace("_", " "))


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
        keys = [_key(name) for name in self.names]
        for name in wanted:
            if keys.count(_key(name)) > 1:
                raise SeqkitError(f"{self.source}: two columns are named {name!r}; rename one")
            if _key(name) in keys:
                return keys.index(_key(name))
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
    keys = {_key(name) for name in expected if name and not is_number(name)}
    first = _count_titles(rows)
    for position, (_, cells) in enumerate(rows[:_TITLE_ROWS]):
        hits = sum(_key(cell) in keys for cell in cells)
        # Further down, one such word is more likely to be data than a header.
        below = [other for _, other in rows[position + 1 :] if other != cells]
        if not (hits > 1 or (hits and (position == first or _heads_numbers(cells, below)))):
            continue
        unnamed = [(i, cell) for i, cell in enumerate(cells) if cell and _key(cell) not in keys]
        if not any(other[i : i + 1] == [cell] for other in below for i, cell in unnamed):
            return position
    return None


def _heads_numbers(cells: list[str], below: list[list[str]]) -> bool:
    """Whether a row has no number of its own, and stands on top of some."""
    plain = not any(is_number(cell) or _DATE.search(cell) for cell in cells)
    return plain and _names_above_numbers([cells, *below])


def _count_titles(rows: list[Row]) -> int:
    """How many of the first rows are too narrow to belong to the table."""
    usual = Counter(sum(map(bool, cells)) for _, cells in rows).most_common()
    filled = max(count for count, times in usual if times == usual[0][1])
    for position, (_, cells) in enumerate(rows[:_TITLE_ROWS]):
        comment = cells[0].startswith("# ") and filled > 1 and len(cells) != len(rows[-1][1])
        if sum(map(bool, cells)) * 2 > filled and not comment:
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


def text_and_label(table: Table, options: FileOptions) -> tuple[int, int]:
    """The positions of the text and the label: by setting, by name, or by what they hold."""
    text = table.column(options.text, "data.text") if options.text else None
    label = table.column(options.label, "data.label") if options.label else None
    used = [i for i in range(len(table.names)) if table.values(i)]
    if len(used) < 2:
        raise SeqkitError(
            f"{table.source}: each row needs a text and a label, with a tab, comma or semicolon "
            "between them (data.separator). Or give a folder with one file for each label"
        )
    if label is None and (label := table.find(LABEL_NAMES)) == text:
        label = None
    if text is None and (text := table.find(TEXT_NAMES)) == label:
        text = None

    variety = {i: len({fold(cell) for cell in table.values(i)}) for i in used}
    if label is None:
        others = [i for i in used if i != text]
        most = max(variety.values())
        repeating = others if len(others) == 1 else [i for i in others if variety[i] * 2 <= most]
        if not repeating and len(used) == 2 and variety[used[1]] <= variety[used[0]]:
            repeating = used[1:]  # too few rows to tell, so the usual order holds
        label = _only(repeating, table, "label")
    if text is None:
        others = [i for i in used if i != label]
        wordy = [i for i in others if i in table.wordy_columns()]
        text = _only(wordy or others, table, "text")
    return text, label


def text_column(table: Table, options: FileOptions, trained_on: str | None) -> int:
    """The position of the text in a table to predict for."""
    if options.text and len(table.names) > 1:
        return table.column(options.text, "data.text")
    named = table.find([trained_on or "text", *TEXT_NAMES]) if table.has_header else None
    if named is not None:
        return named
    if len(table.names) == 1:
        return 0
    unlikely = (time_column(table), table.find(LABEL_NAMES))
    candidates = [i for i in table.wordy_columns() if i not in unlikely]
    variety = {i: len(set(table.values(i))) for i in candidates}
    column = _only([i for i in candidates if variety[i] * 2 > max(variety.values())], table, "text")
    if table.has_header:
        log.warning(
            f"{table.source}: took the column {table.names[column]!r} as the text (data.text)"
        )
    return column


def time_column(table: Table) -> int | None:
    """The position of the column that is named like a time, or else holds dates."""
    named = table.find(TIME_NAMES)
    if named is not None:
        return named
    for i, name in enumerate(table.names):
        dated = all(_DATE.search(cell) and not is_number(cell) for cell in table.values(i))
        dotted = all(re.fullmatch(r"\d\d?\.\d\d?\.\d{4}", cell) for cell in table.values(i))
        clock = re.match(r"(time|date)\b|(t|year|month|day)$", _key(name)) and i == 0
        if table.values(i) and (dated or dotted or clock):
            return i
    return None


def id_column(table: Table) -> int | None:
    """The position of the column that says which sequence a row belongs to."""
    named = table.find([*ID_NAMES, *(name for name in table.names if _key(name).endswith(" id"))])
    return (
        named if named is not None and len(set(table.values(named))) < len(table.sample) else None
    )


def order_column(table: Table) -> int | None:
    """The position of the column that gives the order within a sequence."""
    counted = table.find(["step", "t", "frame", "timestep", "time step"])
    return time_column(table) if counted is None else counted


def index_column(table: Table) -> int | None:
    """The position of the nameless column of row numbers that pandas and R write first."""
    nameless = table.has_header and _key(table.names[0]) in ("1", "unnamed: 0", "index")
    counted = [int(cell) for cell in table.values(0) if cell.isdecimal()]
    counts_up = counted and counted == list(range(counted[0], counted[0] + len(table.sample)))
    return 0 if nameless and counts_up else None


def _only(candidates: list[int], table: Table, role: str) -> int:
    if len(candidates) != 1:
        raise SeqkitError(
            f"{table.source}, line 1: cannot tell which column is the {role}. "
            f"Set data.{role} to one of {some(table.names, 20)}"
        )
    return candidates[0]
