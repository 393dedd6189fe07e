"""Which column of a table is which: by setting, by name, or by what it holds."""

import re
from collections.abc import Collection

import numpy as np
import polars as pl

from seqkit.config import FileOptions
from seqkit.data.cells import MONTH, has_date, is_number, is_whole, name_key
from seqkit.data.tables.table import Table, texts
from seqkit.data.tables.times import number_formats
from seqkit.errors import SeqkitError, log, some

# Column names that say what a column holds, the surest first.
TEXT_NAMES = (
    *("text", "input", "sentence", "sequence", "message", "review", "comment", "content"),
    *("query", "name", "full name", "surname", "last name", "word", "文本", "姓名", "名字"),
)
LABEL_NAMES = (
    *("label", "labels", "class", "category", "target", "sentiment", "intent", "nationality"),
    *("language", "origin", "country", "标签", "类别", "国籍"),
)
TIME_NAMES = ("time", "timestamp", "datetime", "date time", "date", "ds", "时间", "日期")
ID_NAMES = ("id", "sequence", "sample", "series", "case", "instance")

_PERIOD = re.compile(r"(time|date)\b|(t|period|year|quarter|month|week|day)$")
# The columns that a time may be spread over, each with what stands before it and what it holds.
_YEAR = ("year", "", r"\d{4}")
_TIME_PARTS = (
    (("date", "", ".+"), ("time", " ", r"\d\d?:\d\d[\d:.]*( ?[ap]m)?")),
    (("date", "", r"[^:]+"), ("hour", " ", r"\d\d?"), ("minute", ":", r"\d\d?")),
    (
        _YEAR,
        ("month", "-", rf"\d\d?|{MONTH}"),
        ("day", "-", r"\d\d?"),
        ("hour", " ", r"\d\d?"),
        ("minute", ":", r"\d\d?"),
    ),
    (_YEAR, ("quarter", "-", "q?[1-4]")),
    (_YEAR, ("week", "-W", r"w?\d\d?")),
)


def text_and_label(table: Table, options: FileOptions, text: int | None = None) -> tuple[int, int]:
    """The positions of the text, unless it is given, and of the label."""
    label = table.column(options.label, "data.label") if options.label else None
    used = [i for i in range(len(table.names)) if table.values(i)]
    if len(used) < 2:
        raise SeqkitError(
            f"{table.source}: each row needs a text and a label, with a tab, comma or semicolon "
            "between them (data.separator). Or give a folder with one file for each label"
        )
    if label is None and (label := table.find([options.layout.get("label"), *LABEL_NAMES])) == text:
        label = None
    if text is None and (text := table.find(TEXT_NAMES)) == label:
        text = None

    variety = {i: table.variety(i) for i in used}
    if label is None:
        others = [i for i in used if i != text]
        most = max(variety.values())
        repeating = others if len(others) == 1 else [i for i in others if variety[i] * 2 <= most]
        if (
            not repeating
            and len(used) == 2
            and (variety[used[1]] <= variety[used[0]] or used[1] not in _wordy(table))
        ):
            repeating = used[1:]  # too few rows to tell, so the usual order holds
        label = _only(repeating, table, "label")
    if text is None:
        others = [i for i in used if i != label]
        text = _only([i for i in others if i in _wordy(table)] or others, table, "text")
    if len(used) > 2 and not (options.text and options.label):
        taken = f"{table.names[text]!r} as the text and {table.names[label]!r} as the label"
        log.info(f"{table.source}: took {taken} (data.text, data.label)")
    return text, label


def text_column(table: Table, trained_on: str | None) -> int:
    """The position of the text in a table to predict for."""
    named = table.find([trained_on, *TEXT_NAMES]) if table.has_header else None
    if named is not None or len(table.names) == 1:
        return named or 0
    candidates = [
        i for i in _wordy(table) if i not in (time_column(table), table.find(LABEL_NAMES))
    ]
    variety = {i: table.variety(i) for i in candidates}
    column = _only([i for i in candidates if variety[i] * 2 > max(variety.values())], table, "text")
    if table.has_header:
        log.warning(f"{table.source}: took {table.names[column]!r} as the text (data.text)")
    return column


def time_column(table: Table) -> int | None:
    """The position of the column that is named like a time, or else holds dates."""
    if (named := table.find(TIME_NAMES)) is not None:
        return named
    columns = [table.values(i)[:200] for i in range(min(len(table.names), 50))]
    for i, cells in enumerate(columns):
        dated = sum(has_date(x) and (not is_number(x) or x.count(".") == 2) for x in cells)
        if dated * 2 > len(cells) and len(set(cells)) > (len(cells) > 1):
            return i
    for i, cells in enumerate(columns):
        if len(cells) > 1 and _counts_periods(cells, table.names[i], first=i == 0):
            return i
    return None


def _counts_periods(cells: list[str], name: str, first: bool) -> bool:
    """Whether a column steps along like a clock, and has the name or the numbers of one."""
    numbers = np.array(
        [float(x[1]) for cell in cells if (x := re.fullmatch(r"\D{0,6}(\d+(\.\d+)?)", cell))]
    )
    named = _PERIOD.match(name_key(name))
    if len(numbers) < len(cells) - 1:
        return False
    if named and (first or name_key(name) == "year"):
        return True
    steps = np.diff(np.unique(numbers))
    even = len(steps) > 1 and (np.abs(steps / np.median(steps) - 1) < 0.12).mean() > 0.7
    formats = set(number_formats(numbers, name)) - ({"excel days"} if not first else set())
    cyclic = numbers.max() <= 60 and len(steps) * 1.5 < len(numbers)  # such as the day of the week
    return bool(even and (formats or (named and not cyclic)))


def join_time_parts(table: Table, taken: Collection[int | None]) -> list[int]:
    """Add a last column with the whole time, unless a part has another use. Returns the parts."""
    whole = table.find(TIME_NAMES) is not None
    for form in _TIME_PARTS[:2] if whole else _TIME_PARTS[2:]:
        parts, pieces = [], []
        for name, before, pattern in form:
            column = table.find([name])
            cells = [] if column is None else table.values(column)[:100]
            fitting = (re.fullmatch(rf"(?i)({pattern})([.,]0+)?", cell) for cell in cells)
            if column is None or sum(map(bool, fitting)) * 2 <= len(cells):
                break
            piece = (
                pl.col(str(column))
                .map_batches(texts, pl.String)
                .str.replace(r"^(\d+)[.,]0+$", "${1}")
            )
            if name in ("quarter", "week"):
                piece = piece.str.strip_chars_start("QqWw").str.zfill(2)
            if name == "quarter":
                piece = piece.replace({"02": "04", "03": "07", "04": "10"})
            parts.append(column)
            pieces += [pl.lit(before), piece]
        if len(parts) > 1 and not set(parts) & set(taken):
            pieces += [pl.lit(":00")] * (form[len(parts) - 1][0] == "hour")
            joined = pl.concat_str(pieces).alias(str(len(table.names)))
            table.chunks = (
                chunk.select(pl.exclude("line"), joined, "line") for chunk in table.chunks
            )
            table.names = [*table.names, "+".join(table.names[i] for i in parts)]
            table.sample = [[*cells, cells[parts[0]]] for cells in table.sample]
            return parts
    return []


def id_column(table: Table) -> int | None:
    """The position of the column that says which sequence a row belongs to."""
    named = table.find(
        [*ID_NAMES, *(name for name in table.names if name_key(name).endswith(" id"))]
    )
    return named if named is not None and table.variety(named) < len(table.sample) else None


def index_column(table: Table) -> int | None:
    """The position of the nameless column of row numbers that pandas and R write first."""
    nameless = table.has_header and name_key(table.names[0]) in ("1", "unnamed: 0", "index")
    cells = table.values(0)
    distinct = nameless and all(map(is_whole, cells)) and len(set(cells)) == len(table.sample)
    return 0 if distinct else None


def report_unused(table: Table, columns: list[int]) -> None:
    if names := [table.names[i] for i in columns]:
        log.warning(f"{table.source}: not measurements, so not used: the columns {some(names)}")


def _wordy(table: Table) -> list[int]:
    """The columns that hold something other than numbers."""
    return [i for i in range(len(table.names)) if not all(map(is_number, table.values(i)))]


def _only(candidates: list[int], table: Table, role: str) -> int:
    if len(candidates) != 1:
        raise SeqkitError(
            f"{table.source}, line 1: cannot tell which column is the {role}. "
            f"Set data.{role} to one of {some(table.names, 20)}"
        )
    return candidates[0]
