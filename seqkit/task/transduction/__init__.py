"""Transduction: one sequence to another, such as a spelling to its pronunciation."""

import math
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from seqkit import limits
from seqkit.arrays import Array
from seqkit.config import Config, Settings
from seqkit.contract.engine import HIDDEN, Engine
from seqkit.contract.figures import Figure, Heatmap, Table
from seqkit.contract.parts import Metrics, Result
from seqkit.contract.spec import NetworkSpec, Part
from seqkit.contract.task import Refit, Task
from seqkit.data.batch import INPUTS, OUTPUT
from seqkit.data.examples import Examples, Ragged
from seqkit.data.files import Source
from seqkit.data.labelled import Labelled
from seqkit.data.splits import Split
from seqkit.data.texts import as_texts
from seqkit.data.vocab import Vocab, count_tokens
from seqkit.errors import SeqkitError, some
from seqkit.task.transduction.reading import read_sources_and_targets
from seqkit.task.transduction.scoring import error_rates
from seqkit.task.transduction.settings import TransductionConfig

_EDGE = 2  # the id of the token at either end of a sequence
_MOST_CELLS = 4096  # sources times beams times steps, in one search


class Beam(NamedTuple):
    symbols: list[str]
    probability: float
    attention: Array  # [symbols and the end, source steps]


class TransductionTask(Task[Labelled]):
    """One sequence to another: pronunciation, transliteration, normalisation, inflection."""

    config: TransductionConfig
    unit = "pairs"
    ranked_by = ("word_error_rate", "min")

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        self.sources, self.symbols = Vocab(specials=["<edge>"]), Vocab(specials=["<edge>"])
        self.growth = 0  # the most symbols that a training target had beyond twice its source's

    def read(self, source: Source) -> Labelled:
        return read_sources_and_targets(source, self.config.data)

    def split(self, data: Labelled, split: Split) -> list[Labelled]:
        keys = data.groups or [text.casefold() for text in data.inputs]
        return [data.take(rows) for rows in split.stratified(keys, [0] * len(data))]

    def defaults(self, train: Labelled) -> Settings:
        units = {"unit": _unit_of(train.inputs), "target_unit": _unit_of(train.labels)}
        data = self.config.with_defaults({"data": units}).data
        pairs = zip(train.inputs[:5000], train.labels, strict=False)
        cells = np.mean(
            [
                (len(_tokens(x, data.unit)) + 2) * (len(_tokens(y, data.target_unit)) + 1)
                for x, y in pairs
            ]
        )
        batch_size = 2 ** min(max(round(math.log2(len(train)) / 2 - 0.7), 4), 7)
        steps = min(60 * len(train) ** 0.5, 300 + 1.2 * len(train)) * min(1, 150 / cells) ** 0.5
        return {
            "data": units,
            "model": {"layers": 1 if len(train) < 3000 else 2},
            "train": {
                "batch_size": batch_size,
                "epochs": min(max(round(steps * batch_size / len(train)), 2), 60),
            },
        }

    def fit(self, train: Labelled, valid: Labelled) -> None:
        sources = [_tokens(text, self.config.data.unit) for text in train.inputs]
        targets = self._targets(train)
        self.sources = self.sources.extended(count_tokens(sources))
        self.symbols = self.symbols.extended(count_tokens(targets))
        pairs = zip(sources, targets, strict=True)
        self.growth = max(self.growth, *(len(target) - 2 * len(source) for source, target in pairs))

    def refit(self, engine: Engine, train: Labelled, held_out: Sequence[Labelled]) -> Refit:
        for part in held_out:
            self.fit(part, part)
        return super().refit(engine, train, held_out)

    def encode(self, data: Labelled) -> Examples:
        sources, targets = [*map(self._source, data.inputs)], self._targets(data)
        longest = max(map(len, [*sources, *targets]))
        limits.check(longest, limits.TRANSDUCED_STEPS, "tokens in one source or target")
        ids = [self.symbols.encode(target) for target in targets]
        previous = Ragged.of([np.append(_EDGE, each) for each in ids])
        following = Ragged.of([np.append(each, _EDGE) for each in ids])
        return Examples(self._inputs(sources, 2) | {"previous": previous}, following)

    def network(self) -> NetworkSpec:
        model = self.config.model
        head = Part(
            "seqkit.task.transduction.modules:AligningDecoder",
            symbols=len(self.symbols),
            smoothing=self.config.train.label_smoothing,
            **model.model_dump(include={"hidden", "embedding", "dropout"}),
        )
        return NetworkSpec(model.input_part(len(self.sources)), head, training_inputs=("previous",))

    def state(self) -> dict[str, Any]:
        return {
            "sources": self.sources.to_json(),
            "symbols": self.symbols.to_json(),
            "growth": self.growth,
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.sources, self.symbols = (
            Vocab.from_json(state[name]) for name in ("sources", "symbols")
        )
        self.growth = state["growth"]

    def export_facts(self) -> dict[str, Any]:
        units = self.config.data.model_dump(include={"unit", "target_unit"})
        return {
            "tokens": self.sources.tokens,
            "symbols": self.symbols.tokens,
            "growth": self.growth,
            **units,
        }

    def predict(self, engine: Engine, inputs: Any, top: int = 3) -> list[Result]:  # type: ignore[override]
        if not 1 <= top <= limits.TRANSDUCED_BEAMS:
            raise SeqkitError(f"top must be from 1 to {limits.TRANSDUCED_BEAMS}")
        texts = as_texts(inputs, self.config.data)
        results = []
        for text, beams in zip(
            texts, self.search(engine, texts, max(top, self.config.model.beams)), strict=True
        ):
            ranked = [
                {"output": self._joined(beam.symbols), "probability": beam.probability}
                for beam in beams[:top]
            ]
            result: Result = {
                "input": text,
                "output": ranked[0]["output"] if ranked else None,
                "top": ranked,
            }
            if not ranked:
                result["error"] = self._problem(self._source(text))
            elif unknown := self.sources.unknown(self._source(text)):
                result["unknown"] = unknown
            results.append(result)
        return results

    def search(self, engine: Engine, texts: Sequence[str], width: int) -> list[list[Beam]]:
        """The likeliest outputs for each text, best first, or none if it cannot be read."""
        sources = [*map(self._source, texts)]
        usable = [i for i, source in enumerate(sources) if not self._problem(source)]
        found: list[list[Beam]] = [[] for _ in texts]
        if not usable:
            return found
        inputs = self._inputs([sources[i] for i in usable], width)

        def search_batch(rows: Array) -> None:
            padded = {name: ragged.padded(rows) for name, ragged in inputs.items()}
            outputs, _ = engine.run(
                padded, [OUTPUT, "symbols", "attention"], inputs[INPUTS].lengths[rows], None
            )
            for row, *beams in zip(
                rows.tolist(), outputs[0].tolist(), outputs[1].tolist(), outputs[2], strict=True
            ):
                found[usable[row]] = [
                    Beam(self.symbols.decode(ids[: ids.index(_EDGE)]), math.exp(logprob), attention)
                    for logprob, ids, attention in zip(*beams, strict=True)
                    if logprob > -1e8
                ]

        size = max(1, _MOST_CELLS // (width * int(inputs[INPUTS].lengths.mean())))
        engine.map(search_batch, inputs[INPUTS].batches(min(size, 32)))
        return found

    def embed(self, engine: Engine, inputs: Any) -> Sequence[Array]:
        sources = [
            self._source(text)[: limits.TRANSDUCED_STEPS]
            for text in as_texts(inputs, self.config.data)
        ]
        states: list[Array] = engine.run_each(self._inputs(sources, 1), [HIDDEN], [HIDDEN])[0]
        return states

    def evaluate(self, engine: Engine, data: Labelled) -> Metrics:
        right = self._right(data)
        found = self.search(engine, [*right], self.config.model.beams)
        pairs = zip(found, right.values(), strict=True)
        return error_rates(
            [beams[0].symbols if beams else [] for beams in found], [*right.values()]
        ) | {
            "top3": float(
                np.mean(
                    [any(beam.symbols in targets for beam in beams[:3]) for beams, targets in pairs]
                )
            ),
            "examples": len(right),
        }

    def baselines(self, data: Labelled) -> dict[str, Metrics]:
        right = self._right(data)
        return {
            "copy": error_rates(
                [_tokens(text, self.config.data.unit) for text in right], [*right.values()]
            )
        }

    def details(self, engine: Engine, data: Labelled) -> Iterator[Result]:
        right = self._right(data)
        for result, targets in zip(self.predict(engine, [*right]), right.values(), strict=True):
            yield {"input": result["input"], "truth": [*map(self._joined, targets)]} | result

    def figures(self, engine: Engine, data: Labelled, metrics: Metrics) -> list[Figure]:
        texts = [text for text in self.sample_inputs(data) if len(self._source(text)) <= 30][:4]
        figures: list[Figure] = []
        for text, beams in zip(
            texts, self.search(engine, texts, self.config.model.beams), strict=True
        ):
            for beam in beams[:1]:
                rows, columns = [*beam.symbols, "end"], ["start", *self._source(text), "end"]
                figures.append(
                    Heatmap(
                        f"Attention: {text}",
                        rows,
                        columns,
                        beam.attention[: len(rows), : len(columns)],
                    )
                )
        wrong: list[list[Any]] = [
            [
                each["input"],
                " or ".join(each["truth"]),
                each["output"],
                each["top"][0]["probability"],
            ]
            for each in self.details(engine, data.take(range(min(len(data), 500))))
            if each["top"] and each["output"] not in each["truth"]
        ]
        wrong.sort(key=lambda row: -row[3])
        return [
            *figures,
            Table(
                "Most confident mistakes", ["input", "truth", "predicted", "confidence"], wrong[:20]
            ),
        ]

    def inspect(self, parts: Mapping[str, Labelled]) -> dict[str, Any]:
        return {
            "units": self.config.data.model_dump(include={"unit", "target_unit"}),
            "vocab": {"source": len(self.sources), "target": len(self.symbols)},
            "sources with several targets": sum(
                len(each) > 1 for each in self._right(parts["train"]).values()
            ),
        }

    def describe(self, result: Result) -> str:
        ranked = "  |  ".join(
            f"{each['output']}  {each['probability']:.1%}" for each in result["top"]
        )
        return f"{result['input'][:200]:<16}  {ranked or 'no answer: ' + result['error']}"

    def _source(self, text: str) -> list[str]:
        """A token that training never had in this letter case is read in the other."""
        tokens = _tokens(text, self.config.data.unit)
        return [
            next((x for x in (each, each.lower(), each.upper()) if x in self.sources), each)
            for each in tokens
        ]

    def _problem(self, source: list[str]) -> str | None:
        if len(source) > limits.TRANSDUCED_STEPS:
            return f"over {limits.TRANSDUCED_STEPS} tokens long"
        if not self.sources.knows_any(source):
            return f"no known token: {some(self.sources.unknown(source))}" if source else "empty"
        return None

    def _inputs(self, sources: Sequence[list[str]], beams: int) -> dict[str, Ragged]:
        ids = Ragged.of(
            [np.pad(self.sources.encode(each), 1, constant_values=_EDGE) for each in sources]
        )
        bounds = np.stack([2 * ids.lengths + self.growth, np.full(len(ids), beams)], axis=1)
        return {INPUTS: ids, "limits": Ragged(bounds, np.ones(len(ids), int))}

    def _targets(self, data: Labelled) -> list[list[str]]:
        return [_tokens(text, self.config.data.target_unit) for text in data.labels]

    def _right(self, data: Labelled) -> dict[str, list[list[str]]]:
        """Each distinct source, with all of its targets."""
        right: dict[str, list[list[str]]] = defaultdict(list)
        for text, target in zip(data.inputs, self._targets(data), strict=True):
            right[text] += [target] * (target not in right[text])
        return dict(right)

    def _joined(self, symbols: Sequence[str]) -> str:
        spaced = self.config.data.target_unit == "word"
        return " ".join(symbols) if spaced else unicodedata.normalize("NFC", "".join(symbols))


def _tokens(text: str, unit: str) -> list[str]:
    """Characters are decomposed: Hangul into its letters, and `é` into `e` and a mark."""
    return (
        text.split() if unit == "word" else [*unicodedata.normalize("NFD", " ".join(text.split()))]
    )


def _unit_of(texts: Sequence[str]) -> str:
    """Words, where the texts are a few symbols between spaces, as phonemes are."""
    words = [word for text in texts[:5000] for word in text.split()]
    repeats = len(words) / len(set(words))
    return (
        "word"
        if len(words) > 2 * len(texts[:5000]) and repeats > 5 and len(set(words)) < 1000
        else "char"
    )
