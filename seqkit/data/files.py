"""Bytes and text from a file, gzipped or not, or from standard input as `-`."""

import codecs
import gzip
import io
import json
import os
import re
import sys
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from seqkit import limits
from seqkit.errors import SeqkitError, log

type Source = Any  # a Path, or lists, arrays or a data frame

STDIN = Path("-")
TABLE_FORMATS = {".csv", ".tsv", ".xlsx", ".jsonl", ".ndjson", ".parquet"}
_BLOCK_BYTES = 1 << 22
_MOST_DEFLATE_RATIO = 1032
_CLUTTER = re.compile(r"[.~]|(thumbs\.db|desktop\.ini|readme(\.\w+)?)$", re.IGNORECASE)
_LICENCE = re.compile(r"copyright|permission is hereby|warrant(y|ies)|creative commons|licensed")


def as_source(data: Any) -> Source:
    return Path(data) if isinstance(data, str | os.PathLike) else data


def describe(source: Source) -> str:
    return str(source) if isinstance(source, Path) else "the data"


def format_of(path: Path) -> str:
    """The extension that says what a file holds: `.csv` for `Data.CSV.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def files_in(folder: Path) -> list[Path]:
    """A folder's data files, without those that systems, editors and authors leave beside them."""
    files = sorted(p for p in folder.iterdir() if p.is_file() and not _CLUTTER.match(p.name))
    for file in [file for file in files if re.fullmatch(r"(?i)licen[cs]e", file.stem)]:
        opening = next(read_blocks(file), b"")[:2000].decode(errors="replace").lower()
        if _LICENCE.search(opening) and (not file.suffix or len({*_LICENCE.findall(opening)}) > 1):
            files.remove(file)
        log.warning(f"{file}: {'read as data' if file in files else 'skipped, as a licence'}")
    if not files:
        raise SeqkitError(f"{folder}: the folder holds no data files")
    return files


def read_blocks(path: Path) -> Iterator[bytes]:
    packed = path.suffix.lower() == ".gz"
    opener = gzip.open if packed else open
    try:
        with nullcontext(sys.stdin.buffer) if path == STDIN else opener(path, "rb") as file:
            if packed and path.stat().st_size * _MOST_DEFLATE_RATIO > limits.UNPACKED_BYTES:
                # Seeking stops at the end, and keeps nothing in memory.
                size = file.seek(limits.UNPACKED_BYTES + 1)
                limits.check(size, limits.UNPACKED_BYTES, f"{path}: unpacked bytes")
                file.seek(0)
            while block := file.read(_BLOCK_BYTES):
                yield block
    except (OSError, EOFError, zlib.error) as error:
        raise SeqkitError(f"{path}: {getattr(error, 'strerror', None) or error}") from None


def read_bytes(path: Path) -> bytes:
    return b"".join(read_blocks(path))


def open_zip(file: Path | io.BytesIO, name: object) -> zipfile.ZipFile:
    try:
        archive = zipfile.ZipFile(file)
    except zipfile.BadZipFile:
        raise SeqkitError(f"{name}: the file is cut off, or not what its extension says") from None
    unpacked = sum(member.file_size for member in archive.infolist())
    limits.check(unpacked, limits.UNPACKED_BYTES, f"{name}: unpacked bytes")
    return archive


def read_text(path: Path, encoding: str = "utf-8") -> str:
    """The whole text, with every kind of line end as a line feed."""
    return "".join(read_chunks(path, encoding))


def read_lines(path: Path, encoding: str = "utf-8") -> Iterator[str]:
    """The lines, without their ends, in memory that does not grow with the file."""
    for text in read_whole_lines(path, encoding):
        yield from text[:-1].split("\n")


def read_whole_lines(path: Path, encoding: str) -> Iterator[str]:
    """The text in chunks that each end with a line feed."""
    unfinished = ""
    for text in read_chunks(path, encoding):
        first_line = len(unfinished) + (text.find("\n") if "\n" in text else len(text))
        limits.check(first_line, limits.LINE_CHARACTERS, f"{path}: characters in one line")
        whole, end, unfinished = (unfinished + text).rpartition("\n")
        if end:
            yield whole + end
    if unfinished:
        yield unfinished + "\n"


def read_json_lines(path: Path, encoding: str) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each object with its line number."""
    for line, text in enumerate(read_lines(path, encoding), 1):
        if not text.strip():
            continue
        try:
            record = json.loads(text)
        except ValueError, RecursionError:
            record = None
        if not isinstance(record, dict):
            raise SeqkitError(f"{path}, line {line}: each line must be one JSON object")
        yield line, record


def read_chunks(path: Path, encoding: str) -> Iterator[str]:
    """The text in chunks of a few megabytes, cut anywhere. A byte-order mark decides first."""
    import webencodings

    try:
        "".encode(encoding if webencodings.lookup(encoding) is None else "utf-8")
    except LookupError:
        message = f"data.encoding: {encoding!r} is unknown; try gbk or windows-1252"
        raise SeqkitError(message) from None
    codec = webencodings.lookup(encoding) or webencodings.Encoding(
        encoding, codecs.lookup(encoding)
    )
    advice = "Save it as UTF-8, or set data.encoding (such as gbk, windows-1252 or utf-16le)"
    line_ends = io.IncrementalNewlineDecoder(None, translate=True)
    line = 1
    try:
        for block in webencodings.iter_decode(read_blocks(path), codec, errors="strict")[0]:
            text = line_ends.decode(block)
            if "\0" in text:
                line += text.count("\n", 0, text.index("\0"))
                raise SeqkitError(f"{path}, line {line}: a zero byte, so not text. {advice}")
            line += text.count("\n")
            yield text
    except UnicodeDecodeError as error:
        line += error.object.count(b"\n", 0, error.start)
        raise SeqkitError(f"{path}, line {line}: not {encoding} text. {advice}") from None
    yield line_ends.decode("", final=True)
