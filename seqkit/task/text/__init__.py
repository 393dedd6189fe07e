"""Texts to a label, several labels or a number."""

from collections.abc import Mapping
from typing import Any

from pydantic import Field

from seqkit.arrays import Array
from seqkit.config import Settings, merge
from seqkit.contract.abilities import Saved
from seqkit.contract.engine import Engine
from seqkit.contract.figures import Figure, Marked, Table
from seqkit.contract.parts import Metrics, Result, Target
from seqkit.contract.task import Task
from seqkit.data.files import Source
from seqkit.data.labelled import Labelled, read_as_written
from seqkit.data.vocab import Vocab
from seqkit.encoders.text import TextEncoder, TextRules
from seqkit.encoders.text_settings import TextEncoderConfig, TextEncoderData
from seqkit.errors import log
from seqkit.targets.choice import labels_for, target_defaults, target_for
from seqkit.task.text import migration, transfer
from seqkit.task.text.explaining import explanations

_FEW_SENTENCES = 3000


class TextData(TextEncoderData):
    pass


class TextConfig(TextEncoderConfig):
    data: TextData = Field(default_factory=TextData)


class ClassificationTask(TextRules, Task[Labelled]):
    """Any short text to a label, several labels or a number."""

    config: TextConfig

    def read(self, source: Source) -> Labelled:
        options = self.config.data
        return labels_for(read_as_written(source, options, options.target == "labels"), options)

    def defaults(self, train: Labelled) -> Settings:
        config = self.config
        if (
            config.data.unit == "word"
            and len(train) < _FEW_SENTENCES
            and not config.model.pretrained
        ):
            log.warning(
                "with few sentences, a pretrained encoder usually makes far fewer errors. "
                "For English, try --set model.pretrained=Xenova/all-MiniLM-L6-v2"
            )
        return merge(super().defaults(train), target_defaults(train, config.data))

    def encoder(self) -> TextEncoder:
        return TextEncoder(self.config, self)

    def targets(self) -> dict[str, Target]:
        return {self.config.data.target: target_for(self.config)}

    @property
    def vocab(self) -> Vocab:
        assert isinstance(self.parts.encoder, TextEncoder)
        return self.parts.encoder.vocab

    def predict(
        self, engine: Engine, inputs: Any, explain: bool = False, **options: Any
    ) -> list[Result]:
        texts = self.parts.encoder.take(inputs)[0]
        distinct = list(dict.fromkeys(texts))
        results = super().predict(engine, distinct, **options)
        for result in results if explain else ():
            result["explanation"] = explanations(
                self.parts, engine, result["input"], self.config.data.unit
            )
        if len(distinct) == len(texts):
            return results
        found = dict(zip(distinct, results, strict=True))
        return [dict(found[text]) for text in texts]

    def describe(self, result: Result) -> str:
        if "explanation" not in result:
            return super().describe(result)
        weights = "  ".join(
            f"{each['text']!r} {each['weight']:+.2f}" for each in _strongest(result)
        )
        return f"{super().describe(result | {'input': _marked(result)})}\n    {weights}".rstrip()

    def figures(self, engine: Engine, data: Labelled, metrics: Metrics) -> list[Figure]:
        texts = [text[:300] for text in self.sample_inputs(data)]
        results = ClassificationTask.predict(self, engine, texts, explain=True)
        rows = [[_marked(result), self.parts.target.describe(result)] for result in results]
        return [
            *super().figures(engine, data, metrics),
            Table("What decided the answer", ["input", "answer"], rows),
        ]

    def about(self) -> dict[str, Any]:
        return {"explains": True}

    def settings_from(self, parent: Task[Any]) -> Settings | None:
        return transfer.settings_from(parent)

    def start_from(self, parent: Task[Any]) -> None:
        assert isinstance(self.parts.encoder, TextEncoder)
        self.parts.encoder.lexicon.tokens = transfer.vocab_from(parent, self)

    def weights_from(
        self, parent: Task[Any], theirs: Mapping[str, Array], ours: Mapping[str, Array]
    ) -> Mapping[str, Array]:
        return transfer.weights_from(parent, self, theirs, ours)

    @classmethod
    def from_format_1(cls, saved: Saved) -> None:
        migration.settings_and_state(saved)

    @classmethod
    def weights_from_format_1(cls, saved: Saved) -> Mapping[str, Array]:
        return migration.weights(saved)


def _strongest(result: Result) -> list[dict[str, Any]]:
    """The few stretches that spoke most for the answer."""
    ranked = sorted(result["explanation"], key=lambda each: -each["weight"])[:5]
    return [each for each in ranked if each["weight"] > max(0, ranked[0]["weight"] / 3)]


def _marked(result: Result) -> Marked:
    strongest = _strongest(result)
    marks = [
        (each["start"], each["end"], each["weight"] / strongest[0]["weight"], "")
        for each in strongest
    ]
    return Marked(result["input"], marks)
