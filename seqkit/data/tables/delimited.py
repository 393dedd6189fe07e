"""Delimited text as frames of strings. Nothing is typed here, so `007` and `NA` stay text."""

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from seqkit import limits
from seqkit.config import FileOptions
from seqkit.data.cells import is_number
from seqkit.data.files import format_of, read_whole_lines

_INSIDE_QUOTES = r'(?:[^"]|"")*+'


def read_delimited(path: Path, options: FileOptions) -> tuple[str, Iterator[pl.DataFrame]]:
    """The separator, and the rows in chunks, with their numbers under `line`."""
    csv.field_size_limit(limits.LINE_CHARACTERS)
    texts = read_whole_lines(path, options.encoding)
    head = next(texts, "\n")
    separator = {"tab": "\t"}.get(options.separator or "", options.separator)
    if hint := re.match(r"(?i)sep=(.)\n", head):  # Excel's own
        separator, head = separator or hint[1], head[5:]
    lines = head[: max(2**18, head.index("\n"))].split("\n")[:1000]
    separator = separator or _likeliest_separator(lines, format_of(path))
    plain = [line.split(separator) for line in lines if '"' not in line]
    return separator, _frames(itertools.chain([head], texts), separator, plain)


def _likeliest_separator(lines: list[str], extension: str) -> str:
    """The separator that cuts most lines into the same number of cells."""

    def evenness(separator: str) -> int:
        widths = Counter(len(row) for row in csv.reader(lines, delimiter=separator) if row)
        width, count = widths.most_common(1)[0] if widths else (1, 0)
        return count if width > 1 else 0

    # Commas also stand in text and in decimals, so they win only where they clearly do better.
    scores = {
        mark: evenness(mark) * bias for mark, bias in zip("\t;,|", (1.5, 1.2, 1, 1), strict=True)
    }
    best = max(scores, key=scores.__getitem__)
    return best if scores[best] else "\t" if extension == ".tsv" else ","


def _frames(texts: Iterator[str], separator: str, plain: list[list[str]]) -> Iterator[pl.DataFrame]:
    still_open = re.compile(rf'(?<![^\n{separator}]) *"{_INSIDE_QUOTES}\Z')
    line, carried, width = 1, "", max(map(len, plain), default=1)
    for text, following in itertools.pairwise(itertools.chain(texts, [""])):
        text, carried = carried + text, ""
        if '"' in text:
            if following and (opened := still_open.search(text, max(0, len(text) - 2**17))):
                cut = text.rfind("\n", 0, opened.start()) + 1
                text, carried = text[:cut], text[cut:]
            text = _quote_strictly(text, separator, plain)
        try:
            frame = _split(text, separator, width)
        except pl.exceptions.PolarsError:
            width = max(map(len, csv.reader(io.StringIO(text), delimiter=separator)))
            frame = _split(text, separator, width)
        numbers, lines = pl.int_range(line, line + len(frame)), text.count("\n")
        if lines > len(frame):  # some cells hold line ends
            inner = pl.sum_horizontal(pl.all().str.count_matches("\n", literal=True))
            numbers += inner.cum_sum() - inner
        yield frame.select(pl.all().str.strip_chars(), line=numbers)
        line += lines


def _split(text: str, separator: str, width: int) -> pl.DataFrame:
    limits.check(width, limits.TABLE_COLUMNS, "columns in one row")
    content = (separator.join(map(str, range(width))) + "\n" + text).encode()
    return pl.read_csv(content, separator=separator, infer_schema=False)


def _quote_strictly(text: str, separator: str, plain: list[list[str]]) -> str:
    """Quotes as polars expects them. One that does not enclose a whole cell is plain text."""
    end, bare = rf"[\n{separator}]", rf"[^\n{separator}]"
    regular = re.compile(rf'(?:(?:"(?:[^"\n]|"")*+"|[^"\n{separator}]*+){end})*+')
    quoted, other = re.compile(rf' *("{_INSIDE_QUOTES}") *(?={end})'), re.compile(f"{bare}*")
    seen = {(column, cell) for row in plain for column, cell in enumerate(row) if cell}
    width = Counter(map(len, plain)).most_common(1)[0][0] if plain else 0

    def swallows_rows(cell: re.Match[str]) -> bool:
        """Whether the lines between two quotes would each be a row like the others."""
        around = text[text.rfind("\n", 0, cell.start()) + 1 : text.index("\n", cell.end())]
        rows = [line.split(separator) for line in around.split("\n") if line]
        fitting = (
            len(row) == width and (not seen.isdisjoint(enumerate(row)) or any(map(is_number, row)))
            for row in rows
        )
        return len(rows) > 1 and sum(fitting) > 0.8 * len(rows)

    parts, start = [], 0
    while (run := regular.match(text, start)) and run.end() < len(text):
        if (cell := quoted.match(text, run.end())) and not swallows_rows(cell):
            strict = cell[1]
        else:
            cell = other.match(text, run.end())
            assert cell
            strict = '"' + cell[0].replace('"', '""') + '"'
        parts += [run[0], strict, text[cell.end()]]
        start = cell.end() + 1
    return "".join([*parts, text[start:]])
