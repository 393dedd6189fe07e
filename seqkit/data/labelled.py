"""Inputs with labels, and the reader of labelled texts."""

import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from seqkit.config import FileOptions, Settings
from seqkit.data.cells import fold, is_whole
from seqkit.data.files import Source, files_in, read_lines
from seqkit.errors import SeqkitError, log, on_lines

if TYPE_CHECKING:
    import polars as pl

    from seqkit.data.tables.table import Table


FASTTEXT_LABEL = re.compile(r"__label__(\S+)\s*")
BETWEEN_COLUMNS = " | "


@dataclass
class Labelled:
    """Inputs, each with its label as text, or with a list of them."""

    inputs: list[Any]
    labels: list[Any]
    groups: list[str] | None = None  # a group stays on one side of a split
    names: list[Any] | None = None  # what the user's file calls each input
    layout: Settings = field(default_factory=dict)
    label_type: str = "str"  # of labels that came as Python objects: int, float or bool
    test: Labelled | None = None  # a test set in the same file

    def __len__(self) -> int:
        return len(self.inputs)

    def take(self, rows: Iterable[int]) -> Labelled:
        rows = rows.tolist() if isinstance(rows, np.ndarray) else list(rows)
        lists = {name: [column[i] for i in rows] for name, column in self._lists().items()}
        return replace(self, **lists, test=None)  # type: ignore[arg-type]

    def __add__(self, other: Labelled) -> Labelled:
        return replace(
            self,
            inputs=self.inputs + other.inputs,
            labels=self.labels + other.labels,
            groups=None,
            names=None,
        )

    def name_of(self, row: int) -> Any:
        """What a result calls this input: its text, or else its name or number in the file."""
        if self.names:
            return self.names[row]
        return self.inputs[row] if isinstance(self.inputs[row], str) else row

    def _lists(self) -> dict[str, list[Any]]:
        names = ("inputs", "labels", "groups", "names")
        return {name: column for name in names if (column := getattr(self, name)) is not None}


def label_key(label: str) -> str:
    """Equal for labels that differ only by case, spacing or a number's form."""
    return (
        str(int(float(label.replace(",", "."))))
        if re.search("[.,]", label) and is_whole(label)
        else fold(label)
    )


def unify_labels(
    counts: Mapping[str, int], label_case: str | None, noun: str = "label"
) -> dict[str, str]:
    """One spelling for each label: its commonest, or for a whole number its plainest."""
    spellings = defaultdict(list)
    for label in sorted(counts, key=lambda x: (not x.lstrip("-").isdecimal(), -counts[x])):
        spellings[label_key(label)].append(label)
    rivals = {
        key: variants[:2]
        for key, variants in spellings.items()
        if variants[1:]
        and variants[0].lower() == variants[1].lower()
        and counts[variants[1]] >= max(3, counts[variants[0]] / 3)
    }
    if label_case is None and rivals:
        letters = max(map(len, rivals)) <= 2 and set(spellings) not in ({*"yn"}, {*"tf"}, {*"mf"})
        label_case = "keep" if letters else "ignore"
        pair = " and ".join(map(repr, next(iter(rivals.values()))))
        if not letters and len(rivals) * 2 < len(spellings):
            raise SeqkitError(
                f"the {noun}s {pair} are both common. Set data.label_case to keep if they are two, "
                "or to ignore if they are one"
            )
        read_as = f"two {noun}s" if letters else f"one {noun}"
        log.warning(f"{pair} are read as {read_as} (data.label_case)")
    unified = {}
    for variants in spellings.values():
        for label in variants:
            cased = [
                x for x in variants if [*filter(str.isalpha, x)] == [*filter(str.isalpha, label)]
            ]
            unified[label] = " ".join((cased if label_case == "keep" else variants)[0].split())
    return unified


def with_unified_labels(data: Labelled, options: FileOptions) -> Labelled:
    several = bool(data.labels) and isinstance(data.labels[0], list)
    counts = Counter(itertools.chain.from_iterable(data.labels) if several else data.labels)
    spelling = unify_labels(counts, options.label_case)
    if several:
        return replace(data, labels=[[spelling[x] for x in listed] for listed in data.labels])
    return replace(data, labels=[*map(spelling.__getitem__, data.labels)])


def label_type_of(labels: Sequence[Any]) -> str:
    kinds = {type(x.item() if isinstance(x, np.generic) else x).__name__ for x in labels[:1000]}
    return kinds.pop() if kinds in ({"int"}, {"float"}, {"bool"}) else "str"


def read_labelled(source: Source, options: FileOptions) -> Labelled:
    """Read a table, fastText's lines, or a folder with a file for each label."""
    return with_unified_labels(read_as_written(source, options), options)


def read_as_written(source: Source, options: FileOptions, several: bool = False) -> Labelled:
    """With `several`, a row may have no label."""
    if isinstance(source, Path) and source.is_dir():
        return _read_folder(source, options.encoding)
    if isinstance(source, Path) and is_fasttext(source, options.encoding):
        return _read_fasttext(source, options.encoding)
    return read_pairs(source, options, several)


def is_fasttext(path: Path, encoding: str) -> bool:
    if not path.is_file() or re.search(r"(?i)\.(xlsx|parquet|jsonl|ndjson)", path.name):
        return False
    first = next(filter(str.strip, read_lines(path, encoding)), "")
    return FASTTEXT_LABEL.search(first) is not None and not re.match(r"__label__\S+[,;]\S", first)


def _read_fasttext(path: Path, encoding: str) -> Labelled:
    data, incomplete = Labelled([], []), []
    for number, line in enumerate(read_lines(path, encoding), 1):
        text, labels = FASTTEXT_LABEL.sub("", line).strip(), FASTTEXT_LABEL.findall(line)
        if text and labels:
            data.inputs.append(text)
            data.labels.append(labels)
        elif line.strip():
            incomplete.append(number)
    _report_incomplete(str(path), incomplete, len(data))
    single = all(len(listed) == 1 for listed in data.labels)
    return replace(data, labels=[listed[0] for listed in data.labels]) if single else data


def _read_folder(folder: Path, encoding: str) -> Labelled:
    data = Labelled([], [])
    for file in files_in(folder):
        texts = [text for line in read_lines(file, encoding) if (text := line.strip())]
        if not texts:
            log.warning(f"{file}: the file is empty, so it gives no label")
        data.inputs += texts
        data.labels += [Path(file.name.removesuffix(".gz")).stem] * len(texts)
    return data


def as_table(source: Source) -> Source:
    """`(x, y)` as one table, and any other source as it is."""
    is_pair = isinstance(source, tuple) and len(source) == 2 and not isinstance(source[0], str)
    return _beside(*source) if is_pair else source


def read_pairs(source: Source, options: FileOptions, several: bool = False) -> Labelled:
    """A table's texts and labels as they are written."""
    from seqkit.data.tables import numbers, roles
    from seqkit.data.tables.table import open_table

    expected = (*options.text_columns, options.label, *roles.TEXT_NAMES, *roles.LABEL_NAMES)
    table = open_table(as_table(source), options, expected, "labels")
    given = [table.column(name, "data.text") for name in options.text_columns]
    text, label = roles.text_and_label(table, options, given[0] if given else None)
    amounts = table.variety(label) > 20 and label in numbers.numeric_columns(table)
    data = labelled_rows(table, given or [text], label, options, several, amounts)
    return replace(data, label_type="str") if isinstance(source, Path) else data


def labelled_rows(
    table: Table,
    text: list[int],
    label: int,
    options: FileOptions,
    several: bool = False,
    amounts: bool = False,
) -> Labelled:
    """The rows that have both. Labels that are `amounts` may be written in any style of number."""
    import polars as pl

    from seqkit.data.tables import numbers
    from seqkit.data.tables.table import texts

    frame = table.read()
    inputs, labels = joined_text(frame, text), frame[str(label)]
    label_type = label_type_of(labels.drop_nulls().head(1000).to_list())
    if (
        amounts
        and labels.dtype == pl.String
        and labels.cast(float, strict=False).null_count() > labels.null_count()
    ):
        labels = pl.Series(numbers.read_numbers(table, frame, [label], options)[:, 0])
    if isinstance(labels.dtype, pl.List | pl.Array):
        labels, several = labels.cast(pl.List(pl.String)).fill_null([]), True
    else:
        labels = texts(labels)
    complete = inputs != "" if several else (inputs != "") & (labels != "")
    _report_incomplete(table.source, frame["line"].filter(~complete).to_list(), int(complete.sum()))

    names = [table.names[i] for i in text]
    table.layout |= {"text": names if names[1:] else names[0], "label": table.names[label]}
    data = Labelled(
        inputs.filter(complete).to_list(),
        labels.filter(complete).to_list(),
        layout=table.layout,
        label_type=label_type,
    )
    if options.group:
        groups = texts(frame[str(table.column(options.group, "data.group"))])
        data.groups = groups.filter(complete).to_list()
    return data


def joined_text(frame: pl.DataFrame, columns: Sequence[int]) -> pl.Series:
    from seqkit.data.tables.table import texts

    first, *others = (texts(frame[str(column)]) for column in columns)
    for other in others:
        first = first + BETWEEN_COLUMNS + other
    return first


def _beside(x: Any, y: Any) -> dict[str, Any]:
    """Texts, or a frame of them, and their labels as one table."""
    from seqkit.data.tables.typed import named_columns

    columns = named_columns(x) if hasattr(x, "columns") or isinstance(x, Mapping) else None
    flat = x[:, 0] if isinstance(x, np.ndarray) and x.shape[1:] == (1,) else x
    return {**(dict(columns) if columns else {"text": flat}), "label": y}


def _report_incomplete(source: str, lines: list[int], complete: int) -> None:
    if not complete:
        raise SeqkitError(f"{source}: no row has both a text and a label")
    if lines:
        log.warning(f"{source}: skipped {on_lines(lines)}, with no text or no label")
