"""Running text as an array of token numbers. A large corpus is encoded once, and kept on disk."""

import hashlib
import json
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from seqkit import limits
from seqkit.arrays import Array
from seqkit.config import FileOptions
from seqkit.data.cache import cache_folder, content_digest
from seqkit.data.files import Source, describe, files_in, read_chunks
from seqkit.data.texts import as_texts
from seqkit.errors import SeqkitError, log

Tokenizer = Callable[[str], Sequence[str]]

LINE_END = "\n"
CACHE_FROM_BYTES = 16 * 2**20
_BLOCK = 2**22


@dataclass(frozen=True)
class Corpus:
    """A stretch of a text. The whole text begins with a line end, its first token's context."""

    numbers: Array  # the whole text, as positions in `tokens`
    tokens: list[str]
    totals: Array  # how often each token is in the whole text, without that first line end
    span: range
    key: str = ""  # stands for the content of a text that is kept on disk

    def __len__(self) -> int:
        return len(self.span)

    def __getitem__(self, part: slice) -> Corpus:
        return replace(self, span=self.span[part])

    @property
    def with_context(self) -> Array:
        """The numbers of this stretch, after the one token that comes before it."""
        return self.numbers[self.span.start : self.span.stop + 1]

    @property
    def fingerprint(self) -> str:
        """What stands for a stretch that is too long to checksum at every start; else empty."""
        return f"{self.key} {self.span}" if self.key and len(self) > _BLOCK else ""

    def counts(self) -> dict[str, int]:
        text, size = self.numbers[1:], len(self.tokens)
        start, stop = self.span.start, self.span.stop
        if 2 * len(self) > len(text):  # the rest is quicker to count
            counts = self.totals - _count(text[:start], size) - _count(text[stop:], size)
        else:
            counts = _count(text[start:stop], size)
        return {token: n for token, n in zip(self.tokens, counts.tolist(), strict=True) if n}


def read_corpus(source: Source, encoding: str, tokenize: Tokenizer, settings: str) -> Corpus:
    """Read a file, a folder of files, or a list of lines.

    `settings` stands for all that `tokenize` depends on: with the content, it keys the cache.
    """
    files = []
    if isinstance(source, Path):
        files = files_in(source) if source.is_dir() else [source]
        passages = _passages(files, encoding)
    else:
        passages = iter([LINE_END.join(as_texts(source, FileOptions()))])

    if sum(file.stat().st_size for file in files if file.exists()) >= CACHE_FROM_BYTES:
        corpus = _cached(files, f"{encoding} {settings}", passages, tokenize)
    else:
        numbering = _Numbering()
        numbers = np.concatenate([[0], *(numbering(tokenize(text)) for text in passages)])
        corpus = Corpus(numbers, [*numbering.numbers], numbering.totals, range(len(numbers) - 1))
    if not any(token.strip() for token in corpus.tokens):
        raise SeqkitError(f"{describe(source)}: there is no text")
    return corpus


def _passages(files: list[Path], encoding: str) -> Iterator[str]:
    """The text in chunks that end between lines, or else between words. Files start new lines."""
    for file in files:
        rest = ""
        for chunk in read_chunks(file, encoding):
            rest += chunk
            too_long = len(rest) > _BLOCK
            cut = rest.rfind(LINE_END) + 1 or (too_long and (rest.rfind(" ") + 1 or len(rest)))
            yield rest[:cut]
            rest = rest[cut:]
        yield rest + LINE_END if rest and file is not files[-1] else rest


class _Numbering:
    """Numbers tokens as they come, and counts them."""

    def __init__(self) -> None:
        self.numbers = {LINE_END: 0}
        self.totals = np.zeros(1, int)

    def __call__(self, tokens: Sequence[str]) -> Array:
        if isinstance(tokens, str):  # characters need no Python loop
            codes = np.frombuffer(tokens.encode("utf-32-le", "surrogatepass"), np.uint32)
            table = np.bincount(codes)
            present = np.flatnonzero(table)
            table[present] = self._number(map(chr, present.tolist()))
            numbers = table[codes]
        else:
            numbers = self._number(tokens)
        limits.check(len(self.numbers), limits.CORPUS_TOKENS, "distinct tokens in the text")
        counts = np.bincount(numbers, minlength=len(self.numbers))
        counts[: len(self.totals)] += self.totals
        self.totals = counts
        return numbers

    def _number(self, tokens: Iterable[str]) -> Array:
        known = self.numbers
        return np.fromiter((known.setdefault(token, len(known)) for token in tokens), int)


def _cached(
    files: list[Path], settings: str, passages: Iterator[str], tokenize: Tokenizer
) -> Corpus:
    key = hashlib.sha256(settings.encode() + b"".join(map(content_digest, files))).hexdigest()[:32]
    folder = cache_folder("corpora") / key
    if not folder.exists():
        log.info(f"Encoding the text into {folder}")
        _write_cache(folder, passages, tokenize)
    saved = json.loads((folder / "tokens.json").read_bytes())
    numbers = np.asarray(np.memmap(folder / "numbers", saved["type"], "r"))
    return Corpus(numbers, saved["tokens"], np.array(saved["totals"]), range(len(numbers) - 1), key)


def _write_cache(folder: Path, passages: Iterator[str], tokenize: Tokenizer) -> None:
    folder.parent.mkdir(parents=True, exist_ok=True)
    scratch = Path(tempfile.mkdtemp(dir=folder.parent))
    try:
        numbering = _Numbering()
        blocks = []  # each passage takes the smallest type that will do so far
        with tempfile.TemporaryFile(dir=scratch) as mixed, (scratch / "numbers").open("wb") as file:
            for text in passages:
                numbers = numbering(tokenize(text))
                kind = np.min_scalar_type(len(numbering.numbers))
                mixed.write(numbers.astype(kind).tobytes())
                blocks.append((kind, len(numbers) * kind.itemsize))
            mixed.seek(0)
            file.write(bytes(kind.itemsize))
            for block_kind, size in blocks:
                file.write(np.frombuffer(mixed.read(size), block_kind).astype(kind).tobytes())
        tokens, totals = list(numbering.numbers), numbering.totals.tolist()
        (scratch / "tokens.json").write_text(
            json.dumps({"type": kind.str, "tokens": tokens, "totals": totals})
        )
        try:
            scratch.rename(folder)
        except OSError:
            if not folder.exists():  # else another process has just written the same
                raise
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _count(numbers: Array, size: int) -> Array:
    blocks = (numbers[i : i + _BLOCK] for i in range(0, len(numbers), _BLOCK))
    return sum((np.bincount(block, minlength=size) for block in blocks), np.zeros(size, int))
