"""Language models: the next token of a text."""

import inspect
import math
import unicodedata
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from seqkit import __version__
from seqkit.arrays import Array
from seqkit.config import Config, DataConfig, Settings
from seqkit.contract.abilities import Decoding
from seqkit.contract.engine import HIDDEN, UNBLENDED, Engine
from seqkit.contract.ensemble import RECURRENT, Ensemble
from seqkit.contract.figures import Figure, Table
from seqkit.contract.parts import Metrics, Result
from seqkit.contract.spec import NetworkSpec, Part
from seqkit.contract.task import Refit, Task
from seqkit.data.batch import INPUTS, OUTPUT, Batch
from seqkit.data.files import Source
from seqkit.data.splits import Split
from seqkit.data.streams import Stream
from seqkit.data.texts import as_texts
from seqkit.data.vocab import UNKNOWN, Vocab
from seqkit.encoders.tokens import join_words, split_text
from seqkit.errors import SeqkitError
from seqkit.task.language import blending
from seqkit.task.language.corpus import LINE_END, Corpus, read_corpus
from seqkit.task.language.defaults import language_defaults
from seqkit.task.language.generation import generation
from seqkit.task.language.logprobs import target_logprobs, text_logprobs
from seqkit.task.language.settings import NGRAM_TOKENS, LanguageConfig

__all__ = ["LanguageConfig", "LanguageModelTask"]

_UNKNOWN_WORDS = 50_000  # that share the probability of `<unk>`


class LanguageModelTask(Task[Corpus]):
    """The next character or word of any text.

    Every text is read as if it began a new line.
    """

    config: LanguageConfig
    unit = "tokens"
    panel = Path(__file__).with_name("panel.js")

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        self.vocab = Vocab([LINE_END])
        self.counts: Array = np.zeros(0)  # of each token, in training
        self.ensemble = Ensemble({RECURRENT: 1.0})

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
        options = self.config.data.model_dump(exclude={*DataConfig.model_fields, "min_count"})
        code = type(self).__qualname__
        with suppress(OSError, TypeError):  # a class that was typed in has no source
            code = inspect.getsource(inspect.getmodule(type(self)) or type(self))
        settings = f"{__version__} {self.config.task} {options} {self.vocab.tokens} {code}"
        return read_corpus(source, self.config.data.encoding, self.tokens, settings)

    def split(self, data: Corpus, split: Split) -> list[Corpus]:
        if split.counted:
            return [data[part] for part in split.in_order(len(data), self.unit)]
        # Validation takes the start: the end of a text says most about whatever follows it.
        valid, test = (min(n, self.config.data.max_held_out) for n in split.sizes(len(data))[1:])
        end = len(data) - test
        return [data[valid:end], data[:valid], data[end:]]

    def defaults(self, train: Corpus) -> Settings:
        # The rarest words stay unknown, and so teach the model about unknown ones.
        data = {"min_count": 2} if self.config.data.unit == "word" else {}
        least = self.config.with_defaults({"data": data}).data.min_count
        vocab = len(self.vocab.extended(train.counts(), least))
        return language_defaults(len(train), vocab, self.config.model.cell) | {"data": data}

    def fit(self, train: Corpus, valid: Corpus) -> None:
        self.vocab = self.vocab.extended(train.counts(), self.config.data.min_count)
        self._add_counts(train)
        self.ensemble = blending.usual_ensemble(self.config.model)

    def calibrate(self, engine: Engine, valid: Corpus) -> None:
        if self.config.model.markov:
            self.ensemble = blending.fitted(
                self.ensemble, engine, self.encode(valid), len(self.vocab)
            )

    def refit(self, engine: Engine, train: Corpus, held_out: Sequence[Corpus]) -> Refit:
        counts = sum((Counter(part.counts()) for part in held_out), Counter(train.counts()))
        self.vocab = self.vocab.extended(counts, self.config.data.min_count)
        for part in held_out:
            self._add_counts(part)
        plan = super().refit(engine, train, [part for part in held_out if len(part) > 1])
        ends = (self.encode(part).last(NGRAM_TOKENS) for part in (train, *held_out))
        everything = Stream(np.concatenate([*ends])) if self.config.model.markov else None
        # With more epochs, it learns those few tokens by heart.
        return replace(plan, epochs=1, everything=everything)

    def _add_counts(self, data: Corpus) -> None:
        self.counts = self._count(data) + np.pad(
            self.counts, (0, len(self.vocab) - len(self.counts))
        )

    def encode(self, data: Corpus) -> Stream:
        return Stream(data.with_context, self.vocab.encode(data.tokens), data.fingerprint)

    def network(self) -> NetworkSpec:
        model, tokens = self.config.model, len(self.vocab)
        head = Part("seqkit.models.heads:TokenHead", classes=tokens, dropout=model.dropout)
        spec = NetworkSpec(model.input_part(tokens), head, stateful=True)
        if not model.markov:
            return spec
        ngrams = Part("seqkit.task.language.modules:KneserNey", tokens=tokens, order=model.markov)
        return replace(
            spec,
            members={OUTPUT: {blending.NGRAMS: ngrams}},
            blend_weights={OUTPUT: [*self.ensemble.weights.values()]},
        )

    def evaluate(self, engine: Engine, data: Corpus) -> Metrics:
        outputs = [OUTPUT, UNBLENDED] if self.config.model.markov else [OUTPUT]

        def totals(batches: Iterator[Batch]) -> Array:
            sums: Array = np.sum(
                [logs.sum((0, 2)) for logs in target_logprobs(engine, batches, outputs)], 0
            )
            return sums

        losses = -np.sum(engine.map(totals, self.encode(data).passes(16)), 0)
        metrics, *alone = (_metrics(loss, len(data)) for loss in losses.tolist())
        weights = self.ensemble.weights.items()
        members = {
            name: {"weight": w, **each} for (name, w), each in zip(weights, alone, strict=False)
        }
        return metrics | ({"members": members} if members else {})

    def baselines(self, data: Corpus) -> dict[str, Metrics]:
        shares = (self.counts + 1) / (self.counts + 1).sum()
        return {"unigram": _metrics(float(-self._count(data) @ np.log(shares)), len(data))}

    def _count(self, data: Corpus) -> Array:
        found = data.counts()
        return np.bincount(self.vocab.encode(found), list(found.values()), len(self.vocab))

    def state(self) -> dict[str, Any]:
        state = {"vocab": self.vocab.to_json(), "counts": self.counts}
        return state | ({"ensemble": self.ensemble.weights} if self.config.model.markov else {})

    def restore(self, state: dict[str, Any]) -> None:
        self.vocab, self.counts = Vocab.from_json(state["vocab"]), state["counts"]
        self.ensemble = Ensemble(state.get("ensemble", {RECURRENT: 1.0}))

    def export_facts(self) -> dict[str, Any]:
        return {"tokens": self.vocab.tokens, "unit": self.config.data.unit, "start": LINE_END}

    def generate(self, engine: Engine, prefix: str, **options: Any) -> list[Result]:
        *_, results = self.generation(engine, prefix, Decoding.parse(options))
        assert isinstance(results, list)
        return results

    def generation(
        self, engine: Engine, prefix: str, options: Decoding
    ) -> Iterator[str | list[Result]]:
        return generation(self, engine, prefix, options)

    def score(self, engine: Engine, inputs: Any, per_token: bool, line: bool) -> list[Result]:
        """With `line`, the end of the line counts too."""
        texts = as_texts(inputs, self.config.data)
        if not texts:
            return []
        sequences = [[*self.tokens(text), *LINE_END * line] for text in texts]
        ids = [self.vocab.encode([LINE_END, *tokens]) for tokens in sequences]
        share = math.log(_UNKNOWN_WORDS) * (not isinstance(self.tokens(""), str))
        results: list[Result] = []
        for text, tokens, each, logs in zip(
            texts, sequences, ids, text_logprobs(engine, ids, len(self.vocab)), strict=True
        ):
            logs = logs - share * (each[1:] == UNKNOWN)
            results.append({"input": text, "logprob": float(logs.sum()), "tokens": len(tokens)})
            if unknown := self.vocab.unknown(tokens):
                results[-1]["unknown"] = unknown
            if per_token:
                pairs = zip(tokens, logs.tolist(), strict=True)
                results[-1]["per_token"] = [{"token": t, "logprob": p} for t, p in pairs]
        return results

    def predict(self, engine: Engine, inputs: Any, top: int = 3) -> list[Result]:  # type: ignore[override]
        """The likeliest next tokens, in the shape of a classifier's results."""
        results: list[Result] = []
        options = Decoding.parse({"k": 0, "top": top}).model_dump()
        for text in as_texts(inputs, self.config.data):
            try:
                found = self.generate(engine, text, **options)[0]["next"]
            except SeqkitError as error:
                results.append({"input": text, "label": None, "top": [], "error": str(error)})
            else:
                ranked = [{"label": e["token"], "probability": e["probability"]} for e in found]
                results.append({"input": text, "label": found[0]["token"], "top": ranked})
        return results

    def embed(self, engine: Engine, inputs: Any) -> Sequence[Array]:
        """The first step is the line end that every text is read after."""
        ids = self.vocab.encode_all(
            [[LINE_END, *self.tokens(text)] for text in as_texts(inputs, self.config.data)]
        )
        states: list[Array] = engine.run_each({INPUTS: ids}, [HIDDEN], [HIDDEN])[0]
        return states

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
                f"{temperature:g}",
                self.generate(engine, prefix, k=160, temperature=temperature, seed=0)[0]["text"],
            ]
            for prefix in self.sample_inputs(data)[:2]
            for temperature in (0.0, 0.7, 1.0)
        ]
        return [Table("Samples", ["prefix", "temperature", "text"], rows)]

    def inspect(self, parts: Mapping[str, Corpus]) -> dict[str, Any]:
        unknown = {name: self.vocab.unknown(part.counts()) for name, part in parts.items()}
        return {"vocab": len(self.vocab), "unknown tokens": unknown}


def _metrics(total_loss: float, tokens: int) -> Metrics:
    loss = total_loss / tokens
    return {"loss": loss, "perplexity": math.exp(min(loss, 700)), "tokens": tokens}
