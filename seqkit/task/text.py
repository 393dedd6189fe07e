"""The base of text classifiers."""

import itertools
import math
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from seqkit import limits
from seqkit.arrays import Array, log_softmax
from seqkit.config import Config, Settings
from seqkit.data.examples import Ragged
from seqkit.data.files import Source, describe
from seqkit.data.labelled import Labelled, read_labelled
from seqkit.data.texts import Chunk, as_texts, read_texts
from seqkit.data.vocab import Vocab, count_tokens
from seqkit.errors import some
from seqkit.task import markov
from seqkit.task.base import Result
from seqkit.task.classifier import Classifier, ClassifierConfig, ClassifierModel, Problems
from seqkit.task.engine import Engine
from seqkit.task.spec import NetworkSpec, Part
from seqkit.task.text_defaults import text_defaults
from seqkit.task.tokens import TokenData, TokenModel, split_text

_START, _END = 2, 3
_STRAIGHT = str.maketrans("‘’“”–—", "''\"\"--")  # what word processors make of these
_NGRAM_WEIGHTS = 2**21


class TextData(TokenData):
    keep_case: bool = False


class TextModel(TokenModel, ClassifierModel):
    boundaries: bool = False
    ngrams: Annotated[int, Field(ge=0, le=8)] = 0
    markov: Annotated[int, Field(ge=0, le=8)] = 0


class TextConfig(ClassifierConfig):
    data: TextData = Field(default_factory=TextData)
    model: TextModel = Field(default_factory=TextModel)


class ClassificationTask(Classifier):
    """Short texts to labels."""

    config: TextConfig

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        self.vocab = Vocab(specials=["<start>", "<end>"])
        self.column: str | None = None
        self.buckets = 0  # for hashed n-grams
        self._train = Labelled([], [])
        self._saved_windows: Array | None = None

    def normalize(self, text: str) -> str:
        """One spelling for texts that mean the same."""
        text = " ".join(unicodedata.normalize("NFKC", text).translate(_STRAIGHT).split())
        return text if self.config.data.keep_case else text.casefold()

    def tokenize(self, text: str) -> Sequence[str]:
        """The tokens of a normalised text."""
        return split_text(text, self.config.data.unit)

    def pieces(self, text: str) -> list[str]:
        """The parts of a normalised text that are judged apart, and then weighed together."""
        return [text]

    def key(self, input: str) -> str:
        return self.normalize(input)

    def read(self, source: Source) -> Labelled:
        data = read_labelled(source, self.config.data)
        longest = max(map(len, data.inputs), default=0)
        limits.check(longest, limits.EXAMPLE_STEPS, f"{describe(source)}: characters in one text")
        return data

    def fit(self, train: Labelled, valid: Labelled) -> None:
        super().fit(train, valid)
        tokens = self._tokens(train.inputs)
        counts = count_tokens(tokens)
        self.vocab = self.vocab.extended(counts, self.config.data.min_count)
        self.longest = self.longest or max(map(len, tokens)) + 2
        self.buckets = self.buckets or _prime_below(
            min(max(counts.total(), 2**10), _NGRAM_WEIGHTS // min(len(self.labels), 32))
        )
        self.column, self._train = train.layout.get("text"), train
        self._mean_length = counts.total() / len(train)

    def defaults(self, train: Labelled) -> Settings:
        tokens = len(train) * (self._mean_length + 2)
        defaults = text_defaults(len(train), tokens, len(self.labels), self.config.data.unit)
        if "ngrams" in self.config.model.model_fields_set and not self.config.model.ngrams:
            defaults["model"]["markov"] = 0
        return defaults

    def sequences(self, inputs: list[str]) -> Ragged:
        return self._encode(self._tokens(inputs))

    def network(self) -> NetworkSpec:
        model, head, chains = self.config.model, self.head(), None
        if model.markov:
            chains = {"rows": len(self._chains["keys"]), "factors": markov.FACTORS[: model.markov]}
            chains["prior"] = self._kept_prior().tolist()
        if model.ngrams or chains:
            own = {"ngrams": model.ngrams, "buckets": self.buckets, "mix": self.mix}
            head = Part("seqkit.models.ngrams:NgramHead", **head.options, **own, chains=chains)
        return NetworkSpec(model.input_part(len(self.vocab)), head)

    def fixed_weights(self) -> Mapping[str, Array]:
        chains = self._chains if self.config.model.markov else {}
        return {f"head.chains.{name}": array for name, array in chains.items()}

    @cached_property
    def _chains(self) -> dict[str, Array]:
        return markov.weight_table(self._windows, len(self.labels))

    @cached_property
    def _windows(self) -> Array:
        """Counted on first use: `fit` comes before the defaults, which say how wide they are."""
        if self._saved_windows is not None and not self._train:
            return self._saved_windows.astype(np.int32)
        texts, truth = self.sequences(self._train.inputs), self._truth(self._train)[1]
        return markov.count_windows(texts, truth, self.config.model.markov, self._saved_windows)

    @property
    def mix(self) -> list[float]:
        model = self.config.model
        if model.markov:
            share = 1 / math.sqrt(self.longest)  # the chains' scores grow with a text's length
            return [0.35, 0.45, 0.6 * share] if model.ngrams else [0.65, 1.1 * share]
        return [0.35, 0.85] if model.ngrams else [1.0]

    def scores(self, engine: Engine, inputs: list[str]) -> tuple[Array, Problems]:
        problems: Problems = {}
        tokens: list[Sequence[str]] = []
        counts = []
        for position, text in enumerate(inputs):
            if len(text) > limits.EXAMPLE_STEPS:
                problems[position], text = f"over {limits.EXAMPLE_STEPS:,} characters long", ""
            pieces = [*map(self.tokenize, self.pieces(self.normalize(text)))]
            usable = [*filter(self.vocab.knows_any, pieces)]
            if not usable:
                unknown = self.vocab.unknown(itertools.chain.from_iterable(pieces))
                problems.setdefault(
                    position, f"no known token: {some(unknown)}" if unknown else "empty"
                )
            tokens += usable or [""]
            counts.append(len(usable) or 1)
        scores = engine.each(self._encode(tokens)).reshape(len(tokens), len(self.mix), -1)
        return scores if len(tokens) == len(inputs) else self._weigh(scores, counts), problems

    def _weigh(self, scores: Array, counts: list[int]) -> Array:
        """Add up the pieces' evidence. They are not independent, so n of them count as root n."""
        prior = self._kept_prior()
        sums = np.add.reduceat(log_softmax(scores) - prior, np.cumsum([0, *counts[:-1]]))
        weighed: Array = prior + sums / np.sqrt(counts)[:, None, None]
        return weighed

    def _kept_prior(self) -> Array:
        """The part of the labels' frequency that is in each voice's scores."""
        return self.log_prior() * (1 - self.config.train.balance)

    def predict(
        self, engine: Engine, inputs: str | Iterable[str], top: int = 3, min_confidence: float = 0.0
    ) -> list[Result]:
        texts = as_texts(inputs, self.config.data)
        distinct = list(dict.fromkeys(texts))
        found = dict(
            zip(distinct, self.results(engine, distinct, top, min_confidence), strict=True)
        )
        return [{"input": text, **found[text]} for text in texts]

    def read_inputs(self, path: Path) -> Iterator[Chunk]:
        return read_texts(
            path, self.config.data.model_copy(update={"layout": {"text": self.column}})
        )

    def state(self) -> dict[str, Any]:
        own = {"vocab": self.vocab.to_json(), "column": self.column, "buckets": self.buckets}
        if not self.config.model.markov:
            return super().state() | own
        narrow = self._windows.astype(np.min_scalar_type(self._windows.max()))
        return super().state() | own | {"windows": narrow}

    def restore(self, state: dict[str, Any]) -> None:
        super().restore(state)
        self.vocab = Vocab.from_json(state["vocab"])
        self.column, self.buckets = state["column"], state["buckets"]
        self._saved_windows = state.get("windows")

    def export_facts(self) -> dict[str, Any]:
        """`characters` stands in for `normalize`: what it makes of each character on its own."""
        everyday = (chr(code) for code in (*range(0x21, 0xD800), *range(0xF900, 0xFFF0)))
        spelt = {
            character: self.normalize(character) or " " * character.isprintable()
            for character in everyday
        }
        return {
            "tokens": self.vocab.tokens,
            "unit": self.config.data.unit,
            "boundaries": self.config.model.boundaries,
            "characters": {character: own for character, own in spelt.items() if own != character},
            "labels": self.labels,
            "weights": self.weights,
        }

    def inspect(self, parts: Mapping[str, Labelled]) -> dict[str, Any]:
        unknown = {
            name: self.vocab.unknown(itertools.chain.from_iterable(self._tokens(part.inputs)))
            for name, part in parts.items()
        }
        return super().inspect(parts) | {"vocab": len(self.vocab), "unknown tokens": unknown}

    def _tokens(self, texts: list[str]) -> list[Sequence[str]]:
        return [self.tokenize(self.normalize(text)) for text in texts]

    def _encode(self, sequences: list[Sequence[str]]) -> Ragged:
        """Ids, between boundary tokens if the model has them. No sequence is left empty."""
        sequences = [tokens or [""] for tokens in sequences]  # never a token, so read as unknown
        ids = self.vocab.encode(itertools.chain.from_iterable(sequences))
        lengths = np.fromiter(map(len, sequences), int)
        if not self.config.model.boundaries:
            return Ragged(ids, lengths)
        marked = Ragged(np.zeros(len(ids) + 2 * len(lengths), np.int32), lengths + 2)
        marked.values[marked.starts] = _START
        marked.values[marked.starts - 1] = _END
        marked.values[marked.values == 0] = ids
        return marked


def _prime_below(limit: int) -> int:
    """A prime number of buckets spreads a linear hash evenly."""
    odd = range(limit - 1 | 1, 2, -2)
    return next(n for n in odd if all(n % d for d in range(3, math.isqrt(n) + 1, 2)))
