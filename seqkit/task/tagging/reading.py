"""Tagged sentences, from CoNLL, CoNLL-U, JSON Lines, tables and Python objects."""

import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from seqkit.data.cells import fold
from seqkit.data.files import (
    TABLE_FORMATS,
    Source,
    describe,
    format_of,
    read_json_lines,
    read_lines,
)
from seqkit.data.labelled import Labelled, unify_labels
from seqkit.errors import SeqkitError, log
from seqkit.task.tagging.sentences import Sentence, Tokenizer
from seqkit.task.tagging.settings import TagData
from seqkit.task.tagging.spans import OUTSIDE, Span, tags_for

COLUMN_FORMATS = {".conll", ".conllu", ".bio", ".iob", ".iob2", ".bioes", ".bmes"}
JSON_FORMATS = {".jsonl", ".ndjson"}
_CONLLU = ["id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc"]
_TOKEN_NAMES = ("tokens", "words", "token", "word", "form", "text", "sentence")
_TAG_NAMES = ("tags", "ner_tags", "labels", "tag", "label", "upos", "pos")
_SPAN_NAMES = ("spans", "entities", "label", "labels")
_BIO = {"B": "B-", "I": "I-", "E": "I-", "S": "B-"}

Rows = list[tuple[int, list[str]]]  # one sentence's lines, each with its number and its columns
Tagged = tuple[Sentence, list[str]]


def read_tagged(source: Source, options: TagData) -> Labelled:
    if isinstance(source, Path) and format_of(source) in JSON_FORMATS:
        found = _from_records(source, read_json_lines(source, options.encoding), options)
    elif isinstance(source, Path) and not _is_table(source, options):
        found = _from_columns(source, read_columns(source, options), options)
    elif isinstance(source, Path | Mapping) or hasattr(source, "columns"):
        found = _from_table(source, options)
    else:
        pairs = zip(*source, strict=True) if isinstance(source, tuple) else source
        records = (x if isinstance(x, Mapping) else _as_record(*x) for x in pairs)
        found = _from_records(source, enumerate(records, 1), options)
    tagged = [pair for pair in found if pair[1]]
    if not tagged:
        raise SeqkitError(f"{describe(source)}: there are no tagged tokens")
    counts = Counter(itertools.chain.from_iterable(tags for _, tags in tagged))
    spelling = unify_labels(counts, options.label_case)
    if all(re.fullmatch(r"o|[biesmlu]-.+", tag) for tag in spelling.values()):
        spelling = {tag: plain[0].upper() + plain[1:] for tag, plain in spelling.items()}
    return Labelled(
        [text for text, _ in tagged], [[spelling[tag] for tag in tags] for _, tags in tagged]
    )


def read_columns(path: Path, options: TagData) -> Iterator[Rows]:
    """A token on each line, and an empty line after each sentence."""
    separator = "," if format_of(path) == ".csv" else None
    rows: Rows = []
    for number, line in enumerate(itertools.chain(read_lines(path, options.encoding), [""]), 1):
        cells = [cell.strip() for cell in line.rstrip().split("\t" if "\t" in line else separator)]
        if not any(cells) or cells[0] == "-DOCSTART-":
            yield from [rows] * bool(rows)
            rows = []
        elif not (re.match(r"# .*[=:]|# new|# \S+ \S+ ", line) and "\t" not in line):  # a comment
            rows.append((number, cells))


def tokens_of(rows: Rows, options: TagData) -> tuple[Sentence, Rows]:
    """CoNLL-U also has lines that are not words, such as `3-4` for a contraction."""
    if _is_conllu(rows):
        rows = [row for row in rows if row[1][0].isdecimal()]
    column = _column(options.text_columns[0] if options.text else None, rows, "data.text")
    return sentence_of([cells[column] for _, cells in rows], options), rows


def sentence_of(tokens: Iterable[Any], options: TagData) -> Sentence:
    return Sentence.of([*map(str, tokens)], " " * (options.unit == "word"))


def _from_columns(path: Path, sentences: Iterable[Rows], options: TagData) -> Iterator[Tagged]:
    width = 0
    for rows in sentences:
        if not width and fold(rows[0][1][0]) in _TOKEN_NAMES and fold(rows[0][1][-1]) in _TAG_NAMES:
            rows = rows[1:]
        if not rows:
            continue
        width = width or Counter(len(cells) for _, cells in rows).most_common(1)[0][0]
        for number, cells in rows:
            if len(cells) != width or width < 2:
                raise SeqkitError(
                    f"{path}, line {number}: {len(cells)} columns, where each line needs "
                    f"{width if width > 1 else 'a token and its tag'}"
                )
        sentence, rows = tokens_of(rows, options)
        column = _column(options.label, rows, "data.label")
        yield sentence, [cells[column] for _, cells in rows]


def _is_conllu(rows: Rows) -> bool:
    return len(rows[0][1]) == len(_CONLLU) and rows[0][1][0][:1].isdecimal()


def _column(name: str | None, rows: Rows, setting: str) -> int:
    is_text, width = setting == "data.text", len(rows[0][1])
    if name is None:
        return (1 if is_text else 3) if _is_conllu(rows) else (0 if is_text else -1)
    if _is_conllu(rows) and name.lower() in _CONLLU:
        return _CONLLU.index(name.lower())
    if not (name.isdecimal() and 0 < int(name) <= width):
        raise SeqkitError(f"{setting}: give the column's number, from 1 to {width}")
    return int(name) - 1


def _as_record(text: Any, tags: Sequence[Any]) -> dict[str, Any]:
    if isinstance(tags, Mapping):  # as spaCy has them
        return {"text": text, **tags}
    return {"text": text, "spans" if _are_spans(tags) else "tags": tags}


def _are_spans(values: Any) -> bool:
    return isinstance(values, list | tuple) and all(
        isinstance(each, Mapping | list | tuple) for each in values
    )


def _from_records(
    source: Source, records: Iterable[tuple[int, Mapping[str, Any]]], options: TagData
) -> Iterator[Tagged]:
    for number, given in records:
        record = {fold(key): value for key, value in given.items() if value is not None}
        label = [fold(options.label)] if options.label else []
        spans = next(
            (record[key] for key in label or _SPAN_NAMES if _are_spans(record.get(key))), None
        )
        names = ([*map(fold, options.text_columns)] or _TOKEN_NAMES, label or _TAG_NAMES)
        tokens, tags = (
            next((record[key] for key in keys if key in record), None) for keys in names
        )
        text = record.get("text", tokens)
        try:
            if spans is not None and isinstance(text, str):
                yield _from_spans(text, spans, options)
                continue
            if tokens is None or tags is None:
                raise SeqkitError("it needs `tokens` and `tags`, or `text` and `spans`")
            tokens, tags = (x.split() if isinstance(x, str) else list(x) for x in (tokens, tags))
            if len(tokens) != len(tags):
                raise SeqkitError(f"{len(tokens)} tokens have {len(tags)} tags")
            yield sentence_of(tokens, options), [*map(str, tags)]
        except (ValueError, TypeError, KeyError) as error:
            cause = error if isinstance(error, SeqkitError) else "a span needs start, end and label"
            raise SeqkitError(f"{describe(source)}, line {number}: {cause}") from None


def _from_spans(text: str, given: Sequence[Any], options: TagData) -> Tagged:
    """A token that a span begins or ends in is cut there."""
    listed = (
        (each["start"], each["end"], each.get("label") or each["type"])
        if isinstance(each, Mapping)
        else each
        for each in given
    )
    spans = sorted({(int(start), int(end), str(label)) for start, end, label in listed})
    cuts = [0, *(at for span in spans for at in span[:2]), len(text)]
    if cuts != sorted(cuts):
        raise SeqkitError("its spans overlap, or lie outside the text")
    bounds, marked, tokenize = list[tuple[int, int]](), [], _PLAIN[options.unit]
    for i, (start, end) in enumerate(itertools.pairwise(cuts)):
        found = [(start + a, start + b) for a, b in tokenize(text[start:end]).bounds]
        if i % 2 and found:
            marked.append(Span(spans[i // 2][2], len(bounds), len(bounds) + len(found)))
        bounds += found
    return Sentence(text, bounds), tags_for(marked, len(bounds), _BIO)


_PLAIN = {unit: Tokenizer(unit) for unit in ("char", "word")}


def _is_table(path: Path, options: TagData) -> bool:
    """A table has a sentence on each row, or a column that tells them apart. CoNLL has gaps."""
    if format_of(path) in (".csv", ".tsv"):
        head = [*itertools.islice(read_lines(path, options.encoding), 500)]
        gaps = sum(not line.strip(" \t,") for line in head)
        spaced = sum(" " in line.strip() for line in head)
        return gaps < 2 or spaced > len(head) / 3 or "," not in head[1] + "," * ("\t" in head[1])
    return format_of(path) in TABLE_FORMATS


def _from_table(source: Source, options: TagData) -> Iterator[Tagged]:
    from seqkit.data.tables.table import open_table, texts

    table = open_table(source, options, [*_TOKEN_NAMES, *_TAG_NAMES], "labels")
    frame, names = table.read(), [fold(name) for name in table.names]
    id = next(
        (i for i, name in enumerate(names) if re.fullmatch(r"sent(ence)?[ _]?(#|id|idx|no)", name)),
        None,
    )
    if id is None:
        names = names if table.has_header else ["tokens", *names[1:-1], "tags"]
        rows = ((row[-1], dict(zip(names, row, strict=False))) for row in frame.iter_rows())
        yield from _from_records(source, rows, options)
        return
    columns = []
    for name, usual, setting in (
        (next(iter(options.text_columns), None), _TOKEN_NAMES, "data.text"),
        (options.label, _TAG_NAMES, "data.label"),
    ):
        found = None if name else table.find(usual)
        columns.append(table.column(name or usual[0], setting) if found is None else found)
    ids = texts(frame[str(id)]).replace("", None).forward_fill()  # it may stand on a first row only
    cells = zip(ids, *(texts(frame[str(column)]) for column in columns), strict=True)
    for _, group in itertools.groupby(cells, lambda row: row[0]):
        _, tokens, tags = zip(*group, strict=True)
        if not all(tags):
            log.warning(f"{table.source}: an empty tag is read as {OUTSIDE}")
        yield sentence_of(tokens, options), [tag or OUTSIDE for tag in tags]
