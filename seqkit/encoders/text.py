"""Texts as token ids, with each word's spelling and perhaps a pretrained encoder's vectors."""

import itertools
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from seqkit import limits
from seqkit.config import Config, Settings, merge
from seqkit.contract.parts import Encoded, Encoder, Problems, Target
from seqkit.contract.spec import MemberSpec, Part
from seqkit.data.batch import INPUTS
from seqkit.data.examples import Ragged
from seqkit.data.labelled import Labelled
from seqkit.data.texts import as_texts
from seqkit.data.vocab import Vocab
from seqkit.encoders import spelling
from seqkit.encoders.text_settings import TextEncoderConfig, choose_unit, text_defaults
from seqkit.encoders.tokens import WORD, split_text
from seqkit.errors import SeqkitError, some
from seqkit.targets.label import LabelTarget

if TYPE_CHECKING:
    from seqkit.encoders.pretrained import Pretrained

Tokens = Sequence[str]

BOUNDARIES = ["<start>", "<end>"]
_START, _END = 2, 3
_CURLY = re.compile("[‘’“”–—]")  # a search is much faster than `translate`
_STRAIGHT = str.maketrans("‘’“”–—", "''\"\"--")  # what word processors make of these


class TextRules:
    """How a text becomes tokens. A task that has these methods can stand in."""

    config: TextEncoderConfig

    def normalize(self, text: str) -> str:
        """One spelling for texts that mean the same."""
        if not text.isascii():
            text = unicodedata.normalize("NFKC", text)
            text = text.translate(_STRAIGHT) if _CURLY.search(text) else text
        return " ".join((text if self.config.data.keep_case else text.casefold()).split())

    def tokenize(self, text: str) -> Tokens:
        """The tokens of a normalised text."""
        return split_text(text, self.config.data.unit)

    def pieces(self, text: str) -> list[str]:
        """The parts of a normalised text that are judged apart, and then weighed together."""
        return [text]


class Lexicon:
    """The vocabs of an encoder. Tasks that share a network share these."""

    def __init__(self) -> None:
        self.tokens = Vocab(specials=BOUNDARIES)
        self.features = Vocab()  # of words' spellings
        self.characters = Vocab(specials=BOUNDARIES)  # for the n-grams of a model of words
        self.pretrained: Pretrained | None = None


class TextEncoder(Encoder):
    takes_text = True

    def __init__(self, config: Config, rules: TextRules | None = None) -> None:
        if not isinstance(config, TextEncoderConfig):
            raise SeqkitError("a task with a TextEncoder needs `config: seqkit.TextConfig`")
        self.config, self.rules, self.lexicon = config, rules or TextRules(), Lexicon()
        self.rules.config, self.steps = config, 0
        self._fitted: tuple[Sequence[Any], list[Tokens]] | None = None  # until `encode` wants them
        model = config.model
        self.reads_characters = (
            model.spelling and config.data.unit == "word" and bool(model.ngrams or model.markov)
        )
        # Where its spelling tells a word's letter case, the word itself need not.
        self._lowers_words = model.spelling and config.data.keep_case

    @property
    def vocab(self) -> Vocab:
        return self.lexicon.tokens

    def defaults(self, train: Labelled) -> Settings:
        sample = [*map(self.rules.normalize, train.inputs[:: len(train) // 2000 + 1])]
        custom = type(self.rules).tokenize is not TextRules.tokenize
        suited = "word" if self.config.model.pretrained else choose_unit(sample)
        unit = {"data": {"unit": "char" if custom else suited}}
        resolved = self.config.with_defaults(unit)
        tokens = (
            self.rules.tokenize(x) if custom else split_text(x, resolved.data.unit) for x in sample
        )
        steps = len(train) * (2 + sum(map(len, tokens)) / len(sample))
        classes = (
            1 if resolved.data.target == "number" else len(set(map(str, train.labels[:100_000])))
        )
        return merge(
            text_defaults(len(train), steps, classes, len(set("".join(sample))), resolved), unit
        )

    def keys(self, inputs: Sequence[Any]) -> list[str]:
        return [*map(self.rules.normalize, inputs)]

    def take(self, given: Any) -> tuple[list[Any], Sequence[Any]]:
        texts = as_texts(given, self.config.data)
        return texts, texts

    def tokens(self, inputs: Sequence[Any]) -> list[Tokens]:
        return [*map(self.rules.tokenize, map(self.rules.normalize, inputs))]

    def fit(self, inputs: Sequence[Any]) -> None:
        limits.check(max(map(len, inputs)), limits.EXAMPLE_STEPS, "characters in one text")
        tokens, lexicon, least = self.tokens(inputs), self.lexicon, self.config.data.min_count
        self.steps, self._fitted = self.steps or max(map(len, tokens)) + 2, (inputs, tokens)
        if isinstance(tokens[0], str):
            lexicon.tokens = lexicon.tokens.extended(_count_characters(tokens), least)  # type: ignore[arg-type]
        else:  # a word that only one text holds could give that text away
            lexicon.tokens = lexicon.tokens.extended(_count_texts(map(self._words, tokens)), least)
        if self.config.model.spelling:
            features = spelling.count_features(tokens, self.config.data.unit)
            lexicon.features = lexicon.features.extended(features, 2)
        if self.reads_characters:
            lexicon.characters = lexicon.characters.extended(
                _count_characters([*map(" ".join, tokens)])
            )
        if self.config.model.pretrained and not lexicon.pretrained:
            from seqkit.encoders.pretrained import Pretrained

            lexicon.pretrained = Pretrained.fetch(self.config.model.pretrained)

    def encode(self, inputs: Sequence[Any]) -> Encoded:
        fitted, self._fitted = self._fitted, None
        tokens = fitted[1] if fitted and fitted[0] is inputs else self.tokens(inputs)
        return Encoded(self.encode_tokens(tokens))

    def encode_to_predict(self, inputs: Sequence[Any]) -> Encoded:
        problems: Problems = {}
        sequences: list[Tokens] = []
        counts, rules = [], self.rules
        for position, text in enumerate(inputs):
            if len(text) > limits.EXAMPLE_STEPS:
                problems[position], text = f"over {limits.EXAMPLE_STEPS:,} characters long", ""
            pieces = [*map(rules.tokenize, rules.pieces(rules.normalize(text)))]
            usable = [*filter(self._is_readable, pieces)]
            if not usable:
                unknown = self.vocab.unknown(itertools.chain.from_iterable(pieces))
                problem = f"no known token: {some(unknown)}" if unknown else "no letters"
                problems.setdefault(position, problem if text.strip() else "empty")
            sequences += usable or [""]
            counts.append(len(usable) or 1)
        return Encoded(
            self.encode_tokens(sequences),
            problems,
            counts if len(sequences) > len(inputs) else None,
        )

    def encode_tokens(self, sequences: Sequence[Tokens]) -> dict[str, Ragged]:
        lexicon, model = self.lexicon, self.config.model
        sequences = [tokens or [""] for tokens in sequences]  # never a token, so read as unknown
        words = [*map(self._words, sequences)] if self._lowers_words else sequences
        arrays = {INPUTS: self._marked(lexicon.tokens.encode_all(words))}
        if model.spelling:
            arrays["spelling"] = self._marked(
                spelling.encode(sequences, lexicon.features, self.config.data.unit)
            )
        if self.reads_characters:
            texts = [" ".join(tokens) or " " for tokens in sequences]
            arrays["characters"] = self._marked(lexicon.characters.encode_all(texts))
        if lexicon.pretrained:
            vectors, sentences = lexicon.pretrained.encode(sequences)
            arrays |= {"vectors": self._marked(vectors), "sentence": sentences}
        return arrays

    def input(self) -> Part:
        model, lexicon = self.config.model, self.lexicon
        if not model.spelling:
            if model.pretrained:
                raise SeqkitError("model.pretrained needs model.spelling")
            return model.input_part(len(self.vocab))
        return Part(
            "seqkit.models.inputs:WordInput",
            tokens=len(self.vocab),
            features=len(lexicon.features),
            pretrained=lexicon.pretrained.size if lexicon.pretrained else 0,
            **model.model_dump(include={"embedding", "token_dropout", "dropout"}),
        )

    def members(self, target: Target) -> dict[str, MemberSpec]:
        model, members = self.config.model, {}
        letters = "characters" if self.reads_characters else INPUTS
        if model.ngrams and not target.per_step:
            orders = {INPUTS: 2} if self.reads_characters else {}
            vector = self.lexicon.pretrained and ("sentence", self.lexicon.pretrained.size)
            options = {
                "orders": orders | {letters: model.ngrams},
                "vector": vector,
                "cost": 0.3,
                "balance": 2 * self.config.train.balance,
            }
            linear = Part(
                "seqkit.models.ngrams:NgramLinear", outputs=target.size, loss=target.loss, **options
            )
            members["linear"] = MemberSpec(linear, 0.5 if target.loss == "squared" else 2.0)
        if model.markov and isinstance(target, LabelTarget):
            models = Part(
                "seqkit.models.ngrams:NgramLanguageModels",
                reads=letters,
                order=model.markov,
                prior=target.kept_prior().tolist(),
            )
            steps = self.steps * (5 if self.reads_characters else 1)  # its scores grow with these
            members["ngram_lm"] = MemberSpec(models, (0.5 if members else 1.1) / math.sqrt(steps))
        return members

    def recurrent_weight(self, target: Target) -> float:
        members = len(self.members(target))
        if not (self.config.model.recurrent or members):
            raise SeqkitError(
                "model.recurrent: it cannot be false without model.ngrams or model.markov"
            )
        return self.config.model.recurrent * (1.0, 0.5, 0.4)[members]

    def state(self) -> dict[str, Any]:
        lexicon = self.lexicon
        vocabs = {
            "vocab": lexicon.tokens,
            "spelling": lexicon.features,
            "characters": lexicon.characters,
        }
        state = {name: vocab.to_json() for name, vocab in vocabs.items()} | {"longest": self.steps}
        return state | (lexicon.pretrained.state() if lexicon.pretrained else {})

    def restore(self, state: Mapping[str, Any]) -> None:
        lexicon, self.steps = self.lexicon, state["longest"]
        lexicon.tokens, lexicon.features, lexicon.characters = (
            Vocab.from_json(state[name]) for name in ("vocab", "spelling", "characters")
        )
        if "pretrained" in state:
            from seqkit.encoders.pretrained import Pretrained

            lexicon.pretrained = Pretrained.restore(state)

    def export_facts(self) -> dict[str, Any]:
        """`characters` stands in for `normalize`: what it makes of each character on its own."""
        everyday = (chr(code) for code in (*range(0x21, 0xD800), *range(0xF900, 0xFFF0)))
        spelt = {c: self.rules.normalize(c) or " " * c.isprintable() for c in everyday}
        facts = {
            "tokens": self.vocab.tokens,
            "unit": self.config.data.unit,
            "word_pattern": WORD,
            "boundaries": self.config.model.boundaries,
            "characters": {
                character: plain for character, plain in spelt.items() if plain != character
            },
        }
        if self.config.model.spelling:
            facts |= {
                "spelling": self.lexicon.features.tokens,
                "character_tokens": self.lexicon.characters.tokens,
            }
        return facts | (
            {"pretrained": self.lexicon.pretrained.about} if self.lexicon.pretrained else {}
        )

    def inspect(self, parts: Mapping[str, Labelled]) -> dict[str, Any]:
        tokens = {name: self.tokens(part.inputs[:100_000]) for name, part in parts.items()}
        lengths = np.fromiter(map(len, tokens["train"]), int)
        words = {
            name: itertools.chain.from_iterable(map(self._words, each))
            for name, each in tokens.items()
        }
        return {
            "unit": self.config.data.unit,
            "steps": {
                "least": int(lengths.min()),
                "median": int(np.median(lengths)),
                "most": int(lengths.max()),
            },
            "vocab": len(self.vocab),
            "unknown tokens": {name: self.vocab.unknown(each) for name, each in words.items()},
        }

    def _words(self, tokens: Tokens) -> Tokens:
        cased = self._lowers_words and not isinstance(tokens, str)
        return [token.lower() for token in tokens] if cased else tokens

    def _is_readable(self, tokens: Tokens) -> bool:
        if self.vocab.knows_any(self._words(tokens)):
            return True
        return self.config.model.spelling and (
            self.lexicon.characters.knows_any("".join(tokens))
            or bool(self.lexicon.pretrained and tokens)
        )

    def _marked(self, sequences: Ragged) -> Ragged:
        """Between boundary tokens, if the model has them. Beside ids, those are zeros."""
        if not self.config.model.boundaries:
            return sequences
        values, lengths = sequences.values, sequences.lengths
        marked = Ragged(
            np.zeros((len(values) + 2 * len(lengths), *values.shape[1:]), values.dtype), lengths + 2
        )
        inner = np.ones(len(marked.values), bool)
        inner[marked.starts] = inner[marked.starts - 1] = False
        marked.values[inner] = values
        if values.ndim == 1:
            marked.values[marked.starts], marked.values[marked.starts - 1] = _START, _END
        return marked


def _count_characters(texts: list[str]) -> dict[str, int]:
    counts: Counter[str] = Counter()
    for start in range(0, len(texts), 65_536):
        codes = "".join(texts[start : start + 65_536]).encode("utf-32-le", "surrogatepass")
        found = np.bincount(np.frombuffer(codes, np.uint32))
        counts.update({chr(code): int(found[code]) for code in np.flatnonzero(found)})
    return counts


def _count_texts(sequences: Iterable[Tokens]) -> Counter[str]:
    """How many different texts hold each token."""
    return Counter(itertools.chain.from_iterable(map(set, set(map(tuple, sequences)))))
