"""Which column of a table is which: by setting, by name, or by what it holds."""

import re

from seqkit.config import FileOptions
from seqkit.data.cells import MISSING, has_date, is_number, is_whole, name_key
from seqkit.data.layout import Table
from seqkit.data.numbers import is_numeric, numeric_columns
from seqkit.errors import SeqkitError, log, some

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


def text_and_label(table: Table, options: FileOptions) -> tuple[int, int]:
    """The positions of the text and the label."""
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

    variety = {i: table.variety(i) for i in used}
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
    if len(used) > 2 and not (options.text and options.label):
        taken = f"{table.names[text]!r} as the text and {table.names[label]!r} as the label"
        log.info(f"{table.source}: took {taken} (data.text, data.label)")
    return text, label


def label_beside_series(table: Table, columns: list[int]) -> int | None:
    """The first or last of `columns`, if it holds labels and not one more step of a series."""

    def whole(column: int) -> bool:
        return all(is_whole(cell) or cell.lower() in MISSING for cell in table.values(column))

    for end, neighbour in (columns[:2], columns[:-3:-1]):
        fewer, more = sorted((table.variety(end), table.variety(neighbour)))
        unlike = whole(end) and (not whole(neighbour) or fewer * 2 <= more)
        if table.values(end) and (unlike or not is_numeric(table, end)):
            return end
    return None


def name_column(table: Table) -> int | None:
    """The position of the column that gives each row a name or number of its own."""
    named = table.find(ID_NAMES) if table.has_header else None
    distinct = table.variety(0) == len(table.sample) >= 20 and not is_numeric(table, 0)
    return 0 if named is None and distinct else named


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
    variety = {i: table.variety(i) for i in candidates}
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
        dated = all(has_date(cell) and not is_number(cell) for cell in table.values(i))
        dotted = all(re.fullmatch(r"\d\d?\.\d\d?\.\d{4}", cell) for cell in table.values(i))
        clock = re.match(r"(time|date)\b|(t|year|month|day)$", name_key(name)) and i == 0
        if table.values(i) and (dated or dotted or clock):
            return i
    if (year := table.find(["year"])) is not None:
        rising = table.variety(year) * 2 > len(table.sample)
        return year if rising or series_names(table, year) else None
    return None


def series_names(table: Table, time: int | None) -> list[str]:
    """The names of the columns that might tell several series apart."""
    others = {time, *numeric_columns(table)} - {id_column(table)}
    return [name for i, name in enumerate(table.names) if i not in others and table.values(i)]


def id_column(table: Table) -> int | None:
    """The position of the column that says which sequence a row belongs to."""
    named = table.find(
        [*ID_NAMES, *(name for name in table.names if name_key(name).endswith(" id"))]
    )
    return (
        named if named is not None and len(set(table.values(named))) < len(table.sample) else None
    )


def order_column(table: Table) -> int | None:
    """The position of the column that gives the order within a sequence."""
    counted = table.find(["step", "t", "frame", "timestep", "time step"])
    return time_column(table) if counted is None else counted


def index_column(table: Table) -> int | None:
    """The position of the nameless column of row numbers that pandas and R write first."""
    nameless = table.has_header and name_key(table.names[0]) in ("1", "unnamed: 0", "index")
    counted = [int(cell) for cell in table.values(0) if cell.isdecimal()]
    counts_up = counted and counted == list(range(counted[0], counted[0] + len(table.sample)))
    return 0 if nameless and counts_up else None


def report_unused(table: Table, columns: list[int]) -> None:
    if names := [table.names[i] for i in columns]:
        log.warning(f"{table.source}: not measurements, so not used: the columns {some(names)}")


def _only(candidates: list[int], table: Table, role: str) -> int:
    if len(candidates) != 1:
        raise SeqkitError(
            f"{table.source}, line 1: cannot tell which column is the {role}. "
            f"Set data.{role} to one of {some(table.names, 20)}"
        )
    return candidates[0]
