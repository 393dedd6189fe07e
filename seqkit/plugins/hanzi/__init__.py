"""A pinyin input method. A tagger reads the syllables, and an n-gram model the characters."""

import itertools
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

import seqkit
from seqkit import Array, Engine, Metrics, Result, SeqkitError
from seqkit.plugins.hanzi.decoding import Lattice, Paths, search
from seqkit.plugins.hanzi.lexicon import CHOICES, OTHER, Lexicon, read_aloud
from seqkit.plugins.hanzi.ngrams import BITS, NgramModel
from seqkit.plugins.hanzi.readings import Syllable, readings
from seqkit.plugins.hanzi.settings import HanziConfig

Sentences = list[list[str]]  # of tokens
_BEAMS, _CANDIDATES = 16, 32
_MOST_CHARACTERS = 2000
_LONGEST_SENTENCE = 100


class Hanzi(seqkit.Task[Sentences]):
    """A pinyin input method: from typed pinyin to Chinese characters."""

    config: HanziConfig
    unit = "sentences"
    ranked_by = ("character_error_rate", "min")
    panel = Path(__file__).with_name("panel.js")
    lexicon = Lexicon()
    ngram_model: NgramModel
    weights: Mapping[str, float] = {}

    def read(self, source: Any) -> Sentences:
        files = (
            sorted(source.iterdir()) if isinstance(source, Path) and source.is_dir() else [source]
        )
        if isinstance(source, Path):
            lines = [
                line
                for file in files
                for line in seqkit.read_lines(file, self.config.data.encoding)
            ]
        else:
            lines = seqkit.as_texts(source, self.config.data)
        sentences = [
            tokens[start : start + _LONGEST_SENTENCE]
            for tokens in map(read_aloud, lines)
            for start in range(0, len(tokens), _LONGEST_SENTENCE)
        ]
        if not (sentences := [*filter(any, sentences)]):
            raise SeqkitError("there are no Chinese characters in the data; check data.encoding")
        return sentences

    def split(self, data: Sentences, split: seqkit.Split) -> list[Sentences]:
        parts = split.stratified(map("".join, data), [0] * len(data))
        return [[data[row] for row in rows] for rows in parts]

    def defaults(self, train: Sentences) -> dict[str, Any]:
        tokens = sum(map(len, train))
        batch_size = min(max(round(len(train) / tokens**0.5 * 2), 8), 256)
        return {
            "train": {
                "epochs": min(max(round(7 * (5e5 / tokens) ** 0.5), 1), 20),
                "batch_size": batch_size,
            }
        }

    def fit(self, train: Sentences, valid: Sentences) -> None:
        tokens = [token for sentence in train for token in ("", *_trimmed(sentence))] + [""] * 4
        self.lexicon = self.lexicon.extended(Counter(tokens))
        if len(self.lexicon.tokens) >= 2**BITS:
            raise SeqkitError(f"the text has over {2**BITS:,} different characters and readings")
        self.ngram_model = NgramModel.fit(self.lexicon.encode(tokens), len(self.lexicon.tokens))
        self.weights = self.weights or self._weights(0.3)

    def refit(
        self, engine: Engine, train: Sentences, held_out: Sequence[Sentences]
    ) -> seqkit.Refit:
        self.fit([*train, *itertools.chain(*held_out)], [])
        return super().refit(engine, train, held_out)

    def encode(self, data: Sentences) -> seqkit.Examples:
        """Every other sentence loses its full stop, since typed pinyin seldom has one."""
        ids = [
            self.lexicon.encode(_trimmed(each) if i % 2 else each) for i, each in enumerate(data)
        ]
        tokens = seqkit.Ragged.of(ids)
        tables = (self.lexicon.syllable_of, self.lexicon.choice_of)
        return seqkit.Examples(
            *(seqkit.Ragged(table[tokens.values], tokens.lengths) for table in tables)
        )

    def network(self) -> seqkit.NetworkSpec:
        syllables = len(self.lexicon.syllables) + OTHER
        return seqkit.NetworkSpec(
            seqkit.Part(
                "seqkit:TokenInput",
                tokens=syllables,
                embedding=self.config.model.embedding,
                token_dropout=0.02,
            ),
            seqkit.Part(
                "seqkit.plugins.hanzi.modules:HomophoneHead",
                syllables=syllables,
                choices=CHOICES,
                dropout=self.config.model.dropout,
            ),
        )

    def calibrate(self, engine: Engine, valid: Sentences) -> None:
        lattices = self._lattices(engine, [*map(self._typed, valid)], _CANDIDATES)
        tried = [self._weights(share) for share in (0.3, 0.2, 0.45)]
        self.weights = min(
            tried, key=lambda each: self._errors(valid, lattices, each)["character_error_rate"]
        )

    def evaluate(self, engine: Engine, data: Sentences) -> Metrics:
        """From toneless syllables."""
        lattices = self._lattices(engine, [*map(self._typed, data)], _CANDIDATES)
        members = {
            name: {"weight": weight}
            | self._errors(data, lattices, {key: float(key == name) for key in self.weights})
            for name, weight in self.weights.items()
        }
        return self._errors(data, lattices, self.weights) | {
            "examples": len(data),
            "members": members,
        }

    def baselines(self, data: Sentences) -> dict[str, Metrics]:
        found = ([self._commonest(syllable) for syllable in self._typed(each)] for each in data)
        return {"commonest character": self._score(data, [*found])}

    def predict(self, engine: Engine, inputs: Any, top: int = 5) -> list[Result]:  # type: ignore[override]
        if not 1 <= top <= 100:
            raise SeqkitError("top must be from 1 to 100")
        texts = seqkit.as_texts(inputs, self.config.data)
        usable = [
            text for text in dict.fromkeys(texts) if text.strip() and len(text) <= _MOST_CHARACTERS
        ]
        ranked: dict[str, list[Result]] = {}
        for start in range(0, len(usable), 512):
            cuts = {
                text: [each.syllables for each in readings(text, self.lexicon)]
                for text in usable[start : start + 512]
            }
            lattices = self._lattices(
                engine, [*itertools.chain(*cuts.values())], max(top, _CANDIDATES)
            )
            paths = iter(
                search(lattices, self.ngram_model, [*self.weights.values()], max(top, _BEAMS))
            )
            ranked |= {
                text: self._ranked([*zip(each, paths, strict=False)], top)
                for text, each in cuts.items()
            }
        problem = f"over {_MOST_CHARACTERS:,} characters long"
        return [
            {"input": text, "output": ranked[text][0]["output"], "top": ranked[text]}
            if text in ranked
            else {
                "input": text,
                "output": None,
                "top": [],
                "error": problem if text.strip() else "empty",
            }
            for text in texts
        ]

    def embed(self, engine: Engine, inputs: Any) -> Sequence[Array]:
        cuts = (
            readings(text[:_MOST_CHARACTERS], self.lexicon)[0].syllables or [Syllable("")]
            for text in seqkit.as_texts(inputs, self.config.data)
        )
        states: list[Array] = engine.run_each(
            {"inputs": self._syllable_ids([*cuts])}, ["hidden"], ["hidden"]
        )[0]
        return states

    def details(self, engine: Engine, data: Sentences) -> Iterator[Result]:
        for sentence, result in zip(data, self.predict(engine, self._spelt(data)), strict=True):
            yield {
                "input": result["input"],
                "truth": "".join(token[:1] or " , " for token in _trimmed(sentence)),
            } | result

    def figures(self, engine: Engine, data: Sentences, metrics: Metrics) -> list[Any]:
        rows = [
            [each["input"], each["truth"], each["output"]]
            for each in self.details(engine, data[:200])
        ]
        return [
            seqkit.Table(
                "Some mistakes",
                ["input", "truth", "predicted"],
                [row for row in rows if row[1] != row[2]][:20],
            )
        ]

    def state(self) -> dict[str, Any]:
        return self.lexicon.state() | self.ngram_model.state() | {"weights": self.weights}

    def restore(self, state: dict[str, Any]) -> None:
        self.lexicon, self.ngram_model, self.weights = (
            Lexicon.restore(state),
            NgramModel.restore(state),
            state["weights"],
        )

    def export_facts(self) -> dict[str, Any]:
        """The graph is the network alone. Its scores at a step are for that syllable's choices."""
        choices = {
            sound: "".join(
                self.lexicon.tokens[i][:1]
                for i in self.lexicon.candidates(sound, 0, False)[:CHOICES]
            )
            for sound in self.lexicon.syllables
        }
        return {"syllables": self.lexicon.syllables, "choices": choices}

    def inspect(self, parts: Mapping[str, Sentences]) -> dict[str, Any]:
        characters = [token[0] for sentence in parts["train"] for token in sentence if token]
        return {"characters": len(characters), "different characters": len(set(characters))}

    def sample_inputs(self, data: Sentences) -> list[str]:
        return self._spelt([[*itertools.takewhile(bool, _trimmed(each))][:8] for each in data[:6]])

    def describe(self, result: Result) -> str:
        ranked = "  ".join(f"{each['output']} {each['probability']:.0%}" for each in result["top"])
        return f"{result['input'][:200]:<16}  {ranked or 'no answer: ' + result['error']}"

    def _weights(self, share: float) -> dict[str, float]:
        model = self.config.model
        if not (model.recurrent or model.ngram_lm):
            raise SeqkitError("model.recurrent: it cannot be false without model.ngram_lm")
        share = share if model.recurrent and model.ngram_lm else float(model.recurrent)
        return {"recurrent": share, "ngram_lm": round(1 - share, 6)}

    def _typed(self, sentence: list[str]) -> list[Syllable]:
        return [
            Syllable(token[1:] if token[1:] in self.lexicon.syllables else "") for token in sentence
        ]

    def _spelt(self, data: Sentences) -> list[str]:
        return [" ".join(token[1:] or "," for token in _trimmed(each)) for each in data]

    def _commonest(self, syllable: Syllable) -> int:
        return int(self.lexicon.candidates(*syllable[:3])[0])

    def _syllable_ids(self, cuts: Sequence[Sequence[Syllable]]) -> seqkit.Ragged:
        known = self.lexicon.syllables
        return seqkit.Ragged.of(
            [np.array([OTHER if x.unfinished else known[x.sound] for x in each]) for each in cuts]
        )

    def _lattices(
        self, engine: Engine, cuts: Sequence[Sequence[Syllable]], width: int
    ) -> list[Lattice]:
        """An unfinished syllable has many more candidates, which only the n-gram model judges."""
        lexicon, lattices = self.lexicon, []
        outputs = engine.run_each({"inputs": self._syllable_ids(cuts)}, ["output"], ["output"])[0]
        width *= 4 if any(each[-1].unfinished for each in cuts) and len(cuts) < 16 else 1
        for syllables, scores in zip(cuts, outputs, strict=True):
            scores = scores - np.logaddexp.reduce(scores, axis=1, keepdims=True)
            tokens, logprobs = (
                np.full((len(syllables), width), OTHER),
                np.full((len(syllables), width), -np.inf, np.float32),
            )
            for step, syllable in enumerate(syllables):
                ids = lexicon.candidates(*syllable[:3])
                counts = lexicon.counts[ids] + 0.1
                found = (
                    np.log(counts / counts.sum())
                    if syllable.unfinished
                    else scores[step, lexicon.choice_of[ids]]
                )
                best = np.argsort(-found - 0.3 * np.log(counts), kind="stable")[:width]
                tokens[step, : len(best)], logprobs[step, : len(best)] = ids[best], found[best]
            lattices.append(Lattice(tokens, logprobs))
        return lattices

    def _ranked(self, found: list[tuple[Sequence[Syllable], Paths]], top: int) -> list[Result]:
        """Each way to cut the pinyin keeps places for its best two, so that `xian` offers 西安."""
        scores: dict[str, float] = {}
        firsts = []
        for syllables, paths in found:
            texts = [
                "".join(
                    x.text or self.lexicon.tokens[id][0]
                    for x, id in zip(syllables, ids, strict=True)
                )
                for ids in paths.tokens.tolist()
            ]
            firsts += texts[:2]
            for text, score in zip(texts, paths.scores.tolist(), strict=True):
                scores[text] = max(score, scores.get(text, score))
        order = sorted(scores, key=lambda text: -scores[text])
        near = [text for text in order if text in firsts and scores[text] > scores[order[0]] - 10]
        kept = [*dict.fromkeys([*near, *order])][:top]
        total = np.logaddexp.reduce([*scores.values()])
        return [
            {"output": text, "probability": float(np.exp(scores[text] - total))}
            for text in sorted(kept, key=order.index)
        ]

    def _errors(
        self, data: Sentences, lattices: list[Lattice], weights: Mapping[str, float]
    ) -> Metrics:
        found = search(lattices, self.ngram_model, [*weights.values()], _BEAMS)
        return self._score(data, [paths.tokens[0].tolist() for paths in found])

    def _score(self, data: Sentences, found: list[list[int]]) -> Metrics:
        wrong = [
            sum(token[:1] != self.lexicon.tokens[id][:1] for token, id in zip(*pair, strict=True))
            for pair in zip(data, found, strict=True)
        ]
        characters = sum(bool(token) for sentence in data for token in sentence)
        return {
            "character_error_rate": sum(wrong) / characters,
            "exact_match": wrong.count(0) / len(wrong),
        }


def _trimmed(sentence: list[str]) -> list[str]:
    """Without the other text at either end."""
    return sentence[not sentence[0] : len(sentence) - (not sentence[-1])]
