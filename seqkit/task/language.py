"""The base of language models: the next token of a text."""

import inspect
import math
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from pydantic import Field, field_validator

from seqkit import __version__, limits
from seqkit.arrays import Array
from seqkit.config import Config, Count, DataConfig, Settings
from seqkit.data.batch import Batch
from seqkit.data.corpus import LINE_END, Corpus, read_corpus
from seqkit.data.files import Source
from seqkit.data.splits import Split
from seqkit.data.streams import Stream
from seqkit.data.vocab import UNKNOWN, Vocab
from seqkit.errors import SeqkitError, some
from seqkit.task.base import Metrics, Result, Task
from seqkit.task.decoding import Decoder, Decoding
from seqkit.task.engine import Engine
from seqkit.task.figures import Figure, Table
from seqkit.task.language_defaults import language_defaults
from seqkit.task.logprobs import target_logprobs, text_logprobs
from seqkit.task.spec import NetworkSpec, Part
from seqkit.task.tokens import TokenData, TokenModel, as_texts, join_words, split_text


class LanguageData(TokenData):
    split: tuple[float, float, float] = (0.9, 0.05, 0.05)
    max_held_out: Count = 500_000


class LanguageModel(TokenModel):
    @field_validator("bidirectional")
    @classmethod
    def _forward_only(cls, bidirectional: bool) -> bool:
        if bidirectional:
            raise ValueError("a next-token model that read backwards would see its answer")
        return bidirectional


class LanguageConfig(Config):
    data: LanguageData = Field(default_factory=LanguageData)
    model: LanguageModel = Field(default_factory=LanguageModel)


class LanguageModelTask(Task[Corpus]):
    """The next token of any text. Every text is read as if it began a new line."""

    config: LanguageConfig
    unit = "tokens"

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        self.vocab = Vocab([LINE_END])
        self.counts: Array = np.zeros(0)  # of each token, in training

    def normalize(self, text: str) -> str:
        return unicodedata.normalize("NFC", text)

    def tokenize(self, text: str) -> Sequence[str]:
        """The tokens of a normalised text, with line ends among them."""
        return split_text(text, self.config.data.unit)

    def join(self, tokens: Sequence[str], after: str) -> str:
        """Tokens as text that goes on from the text `after`."""
        return join_words(tokens, after) if self.config.data.unit == "word" else "".join(tokens)

    def may_follow(self, tokens: Sequence[str]) -> Array:
        """For `--constrain`: which of the vocab's tokens may come after these last few."""
        raise SeqkitError(f"the task {self.config.task} has no rules to constrain decoding with")

    def tokens(self, text: str) -> Sequence[str]:
        return self.tokenize(self.normalize(text))

    def read(self, source: Source) -> Corpus:
        own = self.config.data.model_dump(exclude=set(DataConfig.model_fields))
        code = type(self).__qualname__
        with suppress(OSError, TypeError):  # a class that was typed in has no source
            code = inspect.getsource(inspect.getmodule(type(self)) or type(self))
        settings = f"{__version__} {self.config.task} {own} {self.vocab.tokens} {code}"
        return read_corpus(source, self.config.data.encoding, self.tokens, settings)

    def split(self, data: Corpus, split: Split) -> list[Corpus]:
        if split.counted:
            return [data[part] for part in split.in_order(len(data), self.unit)]
        # Validation takes the start: the end of a text says most about whatever follows it.
        valid, test = (min(n, self.config.data.max_held_out) for n in split.sizes(len(data))[1:])
        end = len(data) - test
        return [data[valid:end], data[:valid], data[end:]]

    def fit(self, train: Corpus, valid: Corpus) -> None:
        if self.config.data.unit == "word":  # the rarest words teach it about unknown ones
            self.config = self.config.with_defaults({"data": {"min_count": 2}})
        self.vocab = self.vocab.extended(train.counts(), self.config.data.min_count)
        self.counts = self._count(train) + np.pad(
            self.counts, (0, len(self.vocab) - len(self.counts))
        )

    def defaults(self, train: Corpus) -> Settings:
        return language_defaults(len(train), len(self.vocab), self.config.model.cell)

    def encode(self, data: Corpus) -> Stream:
        return Stream(data.with_context, self.vocab.encode(data.tokens), data.fingerprint)

    def network(self) -> NetworkSpec:
        model, tokens = self.config.model, len(self.vocab)
        head = Part("seqkit.models.heads:TokenHead", classes=tokens, dropout=model.dropout)
        return NetworkSpec(model.input_part(tokens), head, stateful=True)

    def evaluate(self, engine: Engine, data: Corpus) -> Metrics:
        def total(batches: Iterator[Batch]) -> float:
            return sum(float(logs.sum()) for logs in target_logprobs(engine, batches))

        return _metrics(-sum(engine.map(total, self.encode(data).passes(16))), len(data))

    def baselines(self, data: Corpus) -> dict[str, Metrics]:
        shares = (self.counts + 1) / (self.counts + 1).sum()
        return {"unigram": _metrics(float(-self._count(data) @ np.log(shares)), len(data))}

    def _count(self, data: Corpus) -> Array:
        found = data.counts()
        return np.bincount(self.vocab.encode(found), list(found.values()), len(self.vocab))

    def state(self) -> dict[str, Any]:
        return {"vocab": self.vocab.to_json(), "counts": self.counts}

    def restore(self, state: dict[str, Any]) -> None:
        self.vocab, self.counts = Vocab.from_json(state["vocab"]), state["counts"]

    def export_facts(self) -> dict[str, Any]:
        return {"tokens": self.vocab.tokens, "unit": self.config.data.unit, "start": LINE_END}

    def generate(self, engine: Engine, prefix: str, **options: Any) -> list[Result]:
        *_, results = self.generation(engine, prefix, Decoding.parse(options), live=False)
        assert isinstance(results, list)
        return results

    def generation(
        self, engine: Engine, prefix: str, options: Decoding, live: bool
    ) -> Iterator[str | list[Result]]:
        """The results of `generate`; if `live`, after each new piece of the first one's text."""
        limits.check(len(prefix), limits.EXAMPLE_STEPS, "characters in the prefix")
        given = list(self.tokens(prefix))
        unknown = self.vocab.unknown(given)
        if unknown and not any(token in self.vocab for token in given):
            raise SeqkitError(
                f"the model knows no token of the prefix: {some([*map(repr, unknown)])}"
            )
        ordinary = np.where(self.counts > 0, 0.0, -np.inf)  # a text of one line has no line end
        ordinary[UNKNOWN] = -np.inf

        def allowed(rows: list[list[int]]) -> Array:
            if not options.constrain:
                return ordinary
            tails = ([*given[-16:], *self.vocab.decode(ids[-16:])] for ids in rows)
            fitting = np.array([self.may_follow(tail) for tail in tails]) & (ordinary == 0)
            stuck = ~fitting.any(axis=1, keepdims=True)  # after a prefix that breaks the rules
            return np.where(fitting | stuck, ordinary, -np.inf)

        decoder = Decoder(engine, self.vocab.encode([LINE_END, *given]), options, allowed)
        start = last = self.normalize(prefix)
        for _ in decoder.steps():
            if live:
                last = self.join(self.vocab.decode(decoder.rows[0][-1:]), last)
                yield last

        extras: Result = {"unknown": unknown} if unknown else {}
        if options.top:
            scores = decoder.first + allowed([[]]).ravel()
            best = [i for i in np.argsort(-scores)[: options.top] if np.isfinite(scores[i])]
            extras["next"] = [
                {"token": self.vocab.tokens[i], "probability": math.exp(scores[i])} for i in best
            ]
        texts = (
            self.join(self.vocab.decode(row), start) for row in decoder.rows[: options.samples]
        )
        yield [
            {"prefix": prefix, "continuation": text, "text": start + text, "logprob": logprob}
            | extras
            for text, logprob in zip(texts, decoder.logprobs.tolist(), strict=False)
        ]

    def score(self, engine: Engine, inputs: str | Iterable[str], per_token: bool) -> list[Result]:
        texts = as_texts(inputs)
        if not texts:
            return []
        tokens = [self.tokens(text) for text in texts]
        ids = [self.vocab.encode([LINE_END, *own]) for own in tokens]
        found = text_logprobs(engine, ids, len(self.vocab))
        results: list[Result] = []
        for text, own, logs in zip(texts, tokens, found, strict=True):
            results.append({"input": text, "logprob": float(logs.sum()), "tokens": len(own)})
            if unknown := self.vocab.unknown(own):
                results[-1]["unknown"] = unknown
            if per_token:
                pairs = zip(own, logs.tolist(), strict=True)
                results[-1]["per_token"] = [{"token": t, "logprob": p} for t, p in pairs]
        return results

    def predict(self, engine: Engine, inputs: str | Iterable[str], top: int = 3) -> list[Result]:
        """The likeliest next tokens, in the shape of a classifier's results."""
        results: list[Result] = []
        options = Decoding.parse({"k": 0, "top": top}).model_dump()
        for text in as_texts(inputs):
            try:
                found = self.generate(engine, text, **options)[0]["next"]
            except SeqkitError as error:
                results.append({"input": text, "label": None, "top": [], "error": str(error)})
            else:
                ranked = [{"label": e["token"], "probability": e["probability"]} for e in found]
                results.append({"input": text, "label": found[0]["token"], "top": ranked})
        return results

    def describe(self, result: Result) -> str:
        ranked = "  ".join(f"{e['label']!r} {e['probability']:.1%}" for e in result["top"])
        return f"{result['input']:<16}  {result.get('error', ranked)}"

    def sample_inputs(self, data: Corpus) -> list[str]:
        tokens = [
            token for i in data.with_context[1:2000] if (token := data.tokens[i]) in self.vocab
        ]
        lines = [line.split() for line in self.join(tokens, "").splitlines() if line.strip()]
        return [" ".join(words[:2])[:24] for words in lines[len(lines) > 1 :][:4]] or [""]

    def suggest(self, data: Corpus) -> list[str]:
        prefix = self.sample_inputs(data)[0]
        return ["generate", "--prefix", prefix, "--k", "100", "--temperature", "0.8"]

    def figures(self, engine: Engine, data: Corpus, metrics: Metrics) -> list[Figure]:
        rows = [
            [
                prefix,
                f"{heat:g}",
                self.generate(engine, prefix, k=160, temperature=heat, seed=0)[0]["text"],
            ]
            for prefix in self.sample_inputs(data)[:2]
            for heat in (0.0, 0.7, 1.0)
        ]
        return [Table("Samples", ["prefix", "temperature", "text"], rows)]

    def inspect(self, parts: Mapping[str, Corpus]) -> dict[str, Any]:
        unknown = {name: self.vocab.unknown(part.counts()) for name, part in parts.items()}
        return {"vocab": len(self.vocab), "unknown tokens": unknown}


def _metrics(total_loss: float, tokens: int) -> Metrics:
    loss = total_loss / tokens
    return {"loss": loss, "perplexity": math.exp(min(loss, 700)), "tokens": tokens}
