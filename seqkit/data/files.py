"""Bytes and text from a file, gzipped or not, or from standard input as `-`."""

import gzip
import io
import re
import sys
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path

from seqkit import limits
from seqkit.errors import SeqkitError

STDIN = Path("-")
_BLOCK_BYTES = 1 << 20


def format_of(path: Path) -> str:
    """The extension that says what a file holds: `.csv` for `Data.CSV.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def files_in(folder: Path) -> list[Path]:
    """A folder's data files, without those that systems, editors and authors leave beside them."""
    clutter = re.compile(r"[.~]|(thumbs\.db|desktop\.ini|(readme|licen[cs]e)(\.\w+)?)$", re.I)
    files = sorted(p for p in folder.iterdir() if p.is_file() and not clutter.match(p.name))
    if not files:
        raise SeqkitError(f"{folder}: the folder holds no data files")
    return files


def read_blocks(path: Path) -> Iterator[bytes]:
    packed = path.suffix.lower() == ".gz"
    opener = gzip.open if packed else open
    size = 0
    try:
        with nullcontext(sys.stdin.buffer) if path == STDIN else opener(path, "rb") as file:
            while block := file.read(_BLOCK_BYTES):
                size += len(block) * packed
                limits.check(size, limits.UNPACKED_BYTES, f"{path}: unpacked bytes")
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
    return "".join(read_pieces(path, encoding))


def read_lines(path: Path, encoding: str = "utf-8") -> Iterator[str]:
    """The lines, without their ends, in memory that does not grow with the file."""
    unfinished, count = "", 0
    for text in read_pieces(path, encoding):
        first, *others = text.split("\n")
        unfinished += first
        limits.check(len(unfinished), limits.LINE_CHARACTERS, f"{path}, line {count + 1}: length")
        if others:
            yield unfinished
            unfinished = others.pop()
            yield from others
            count += len(others) + 1
    if unfinished:
        yield unfinished


def read_pieces(path: Path, encoding: str) -> Iterator[str]:
    """The text in pieces of about a megabyte, cut anywhere."""
    import webencodings

    if webencodings.lookup(encoding) is None:
        raise SeqkitError(f"data.encoding: {encoding!r} is unknown; try gbk or windows-1252")
    advice = "Save it as UTF-8, or set data.encoding (such as gbk, windows-1252 or utf-16le)"
    line_ends = io.IncrementalNewlineDecoder(None, translate=True)
    line = 1
    try:
        for block in webencodings.iter_decode(read_blocks(path), encoding, errors="strict")[0]:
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
