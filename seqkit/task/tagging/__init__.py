"""Tagging: a label for each token of a text."""

import functools
import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from seqkit import limits
from seqkit.config import Settings
from seqkit.contract.parts import Encoded, Result, Target
from seqkit.contract.task import Task
from seqkit.data.files import Source, format_of, read_json_lines
from seqkit.data.labelled import Labelled
from seqkit.data.texts import CHUNK_ROWS, Chunk, as_texts
from seqkit.encoders.text import TextEncoder, Tokens
from seqkit.task.tagging import reading
from seqkit.task.tagging.sentences import Sentence, Tokenizer
from seqkit.task.tagging.settings import TagConfig
from seqkit.task.tagging.target import TagTarget, marked


class _SentenceEncoder(TextEncoder):
    """Tokens that come with a text are kept. Plain text is cut as the training data was."""

    config: TagConfig
    tokenizer: Tokenizer | None = None

    def defaults(self, train: Labelled) -> Settings:
        sample = [
            token for each in train.inputs[:: len(train) // 2000 + 1] for token in each.tokens
        ]
        letters = [token for token in sample if token[:1].isalpha()]
        unit = "char" if sum(map(len, letters)) < 1.05 * len(letters) else "word"
        tokens = sum(len(each.bounds) for each in train.inputs)
        return {
            "data": {"unit": unit},
            "train": {
                "label_smoothing": 0.02,
                "epochs": min(max(round(8 * (1e5 / tokens) ** 0.4), 1), 40),
                "batch_size": 2
                ** min(max(round(math.log2(len(train) ** 1.5 / tokens) + 0.5), 4), 8),
            },
        }

    def tokens(self, inputs: Sequence[Any]) -> list[Tokens]:
        normalize = functools.cache(self.rules.normalize)
        return [[*map(normalize, each.tokens)] for each in inputs]

    def fit(self, inputs: Sequence[Any]) -> None:
        super().fit(inputs)
        tokens = (token for each in inputs[:20_000] for token in each.tokens)
        self.tokenizer = self.tokenizer or Tokenizer.fit(self.config.data.unit, tokens)

    def take(self, given: Any) -> tuple[list[Any], Sequence[Any]]:
        """Texts, or lists of tokens."""
        assert self.tokenizer
        if isinstance(given, list) and all(isinstance(each, Sentence | list) for each in given):
            sentences = [
                x if isinstance(x, Sentence) else reading.sentence_of(x, self.config.data)
                for x in given
            ]
        else:
            sentences = [
                self.tokenizer(text) if len(text) <= limits.EXAMPLE_STEPS else Sentence(text)
                for text in as_texts(given, self.config.data)
            ]
        return sentences, [*map(str, sentences)]

    def encode_to_predict(self, inputs: Sequence[Any]) -> Encoded:
        too_long = f"over {limits.EXAMPLE_STEPS:,} characters long"
        problems = {
            i: too_long if each.strip() else "empty"
            for i, each in enumerate(inputs)
            if not each.bounds
        }
        return Encoded(self.encode(inputs).arrays, problems)

    def state(self) -> dict[str, Any]:
        return super().state() | {"tokenizer": self.tokenizer and self.tokenizer.to_json()}

    def restore(self, state: Mapping[str, Any]) -> None:
        super().restore(state)
        self.tokenizer = Tokenizer(**state["tokenizer"])


class TaggingTask(Task[Labelled]):
    """A tag for each token: entities, slots, parts of speech, word segmentation."""

    config: TagConfig
    unit = "sentences"

    def read(self, source: Source) -> Labelled:
        return reading.read_tagged(source, self.config.data)

    def encoder(self) -> TextEncoder:
        return _SentenceEncoder(self.config)

    def targets(self) -> dict[str, Target]:
        return {"tags": TagTarget(self.config)}

    def read_inputs(self, path: Path) -> Iterator[Chunk]:
        """A file of tokens gives a result for each sentence. Any other holds texts."""
        options = self.config.data
        if format_of(path) in reading.JSON_FORMATS and self._has_tokens(path):
            records = (record for _, record in read_json_lines(path, options.encoding))
            sentences = (reading.sentence_of(each.get("tokens") or [], options) for each in records)
        elif format_of(path) in reading.COLUMN_FORMATS or self._has_columns(path):
            sentences = (
                reading.tokens_of(rows, options)[0] for rows in reading.read_columns(path, options)
            )
        else:
            yield from super().read_inputs(path)
            return
        while chunk := list(itertools.islice(sentences, CHUNK_ROWS)):
            yield Chunk(chunk)

    def _has_tokens(self, path: Path) -> bool:
        first = itertools.islice(read_json_lines(path, self.config.data.encoding), 1)
        return any(isinstance(record.get("tokens"), list) for _, record in first)

    def _has_columns(self, path: Path) -> bool:
        """Whether a text file's lines end in this model's tags."""
        if not path.is_file() or format_of(path) in (".xlsx", ".parquet", *reading.JSON_FORMATS):
            return False
        sentences = itertools.islice(reading.read_columns(path, self.config.data), 20)
        ends = [cells[-1] for rows in sentences for _, cells in rows if len(cells) > 1]
        known = {"O", *self.state()["labels"]}
        return sum(
            end in known or (end[2:] in known and end[0].isupper()) for end in ends
        ) > 0.8 * len(ends)

    def sample_inputs(self, data: Labelled) -> list[str]:
        return [*map(str, super().sample_inputs(data))]

    def describe(self, result: Result) -> str:
        if "error" in result:
            return f"{result['input'][:200]:<16}  no answer: {result['error']}"
        return str(marked(result["input"], result["spans"]))
