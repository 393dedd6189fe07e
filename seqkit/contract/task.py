"""The contract between a task and the core. A task says what; the core does how."""

import functools
import operator
from abc import ABC, abstractmethod
from annotationlib import Format
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence, Sized
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_type_hints

import numpy as np

from seqkit.arrays import Array
from seqkit.config import Config, Settings
from seqkit.contract.composed import Composed, keywords
from seqkit.contract.engine import Engine
from seqkit.contract.figures import Figure
from seqkit.contract.parts import Encoder, Metrics, Result, Target
from seqkit.contract.spec import NetworkSpec
from seqkit.data.batch import Dataset
from seqkit.data.files import Source
from seqkit.data.labelled import Labelled
from seqkit.data.replay import Replay
from seqkit.data.splits import Split
from seqkit.data.texts import Chunk, read_texts
from seqkit.errors import SeqkitError
from seqkit.jsontext import as_json


@dataclass(frozen=True)
class Refit:
    """How a model that has been measured goes on to learn its held-out rows."""

    dataset: Dataset
    epochs: int | None = None  # a third of `train.epochs`, unless given
    everything: Dataset | None = None  # for the members of an ensemble, which start afresh
    rate: float = 0.1  # of the highest learning rate. Much more undoes what the schedule's end won.


class _Anything:
    def __contains__(self, _: object) -> bool:
        return True


class Task[Data: Sized](ABC):
    """Write `read`, `encoder` and `targets`. All else is made from those, and can be overridden.

    To add settings, annotate `config` with a subclass of `Config`. The first line of a task's
    docstring is what `seqkit list` shows.
    """

    config: Config
    unit = "rows"  # what `len(data)` counts
    independent_inputs = True  # `predict` takes a list, and gives one result for each item
    panel = Path(__file__).with_name("panel.js")  # the task's part of the served page

    def __init__(self, config: Config) -> None:
        self.config = config

    @classmethod
    def config_class(cls) -> type[Config]:
        annotated: type[Config] = get_type_hints(cls, format=Format.FORWARDREF)["config"]
        return annotated

    @classmethod
    def recipe_for(cls, name: str, data: Path) -> Settings:
        """What `seqkit init` starts from."""
        return {"task": name, "data": {"path": data}}

    def settle(self, config: Config) -> None:
        """Take the final config. It is frozen from here on, and nothing has been fitted before."""
        self.config = config
        for derived in ("parts", "ranked_by", "takes_text"):
            vars(self).pop(derived, None)

    # What a task is, in the order in which a run asks.

    @abstractmethod
    def read(self, source: Source) -> Data:
        """Labelled data from a path, or from Python objects."""

    def split(self, data: Any, split: Split) -> list[Data]:
        """The training, validation and test parts."""
        return self._unfitted().split(data, split)  # type: ignore[return-value]

    def defaults(self, train: Any) -> Settings:
        """Settings that suit this data, for keys that the user has not set.

        Nothing is fitted yet.
        """
        encoder = self.encoder()
        return encoder.defaults(train) if encoder else {}

    def encoder(self) -> Encoder | None:
        """A new encoder of the inputs."""
        return None

    def targets(self) -> dict[str, Target]:
        """New targets, by name."""
        return {}

    # Made from the encoder and the targets.

    def fit(self, train: Any, valid: Any) -> None:
        """Learn the vocab, labels or scale. After `restore`, add to them and keep every id."""
        self.parts.fit(train)

    def encode(self, data: Any) -> Dataset:
        return self.parts.encode(data)

    def network(self) -> NetworkSpec:
        return self.parts.network()

    def evaluate(self, engine: Engine, data: Any) -> Metrics:
        return self.parts.evaluate(engine, data)

    def state(self) -> dict[str, Any]:
        """What the task has learnt. Each value is JSON, or a numpy array."""
        return self.parts.state()

    def restore(self, state: dict[str, Any]) -> None:
        self.parts.restore(state)

    def predict(self, engine: Engine, inputs: Any, **options: Any) -> list[Result]:
        """Results as JSON. Keyword arguments are the options of `Model.predict`."""
        return self.parts.predict(engine, inputs, options)

    @functools.cached_property
    def parts(self) -> Composed:
        """The encoder and the targets at work. They are made once the config is final."""
        return self._unfitted()

    # Optional. A task without an encoder gets the plainest answer.

    def calibrate(self, engine: Engine, valid: Any) -> None:
        """Learn from the trained network's mistakes on validation data."""
        if self._composed:
            self.parts.calibrate(engine, valid)

    def refit(self, engine: Engine, train: Any, held_out: Sequence[Any]) -> Refit:
        """Take in the held-out parts, once they have served to measure the model."""
        everything = None
        if self._composed and isinstance(train, Labelled):
            whole = functools.reduce(operator.add, held_out, train)
            self.parts.fit(whole)
            everything = self.encode(whole) if self.network().members else None
        replay = Replay([*map(self.encode, held_out)], self.encode(train))
        return Refit(replay, everything=everything)

    def baselines(self, data: Any) -> dict[str, Metrics]:
        """The metrics of simple methods on `data`, by name."""
        return self.parts.baselines(data) if self._composed else {}

    def figures(self, engine: Engine, data: Any, metrics: Metrics) -> list[Figure]:
        """This task's part of a report."""
        return self.parts.figures(engine, data, metrics) if self._composed else []

    def details(self, engine: Engine, data: Any) -> Iterable[Result]:
        """Every single result beside its truth, for `evaluate --output`."""
        if not self._composed:
            raise SeqkitError(f"the task {self.config.task} has no single results to write")
        return self.parts.details(engine, data)

    def embed(self, engine: Engine, inputs: Any) -> Sequence[Array]:
        """The backbone's outputs [steps, size] for each input."""
        if not self._composed:
            raise SeqkitError(f"a {self.config.task} model gives no hidden states")
        return self.parts.embed(engine, inputs)

    def export_facts(self) -> dict[str, Any]:
        """What a user of the exported graph needs to know, as JSON."""
        if self._composed:
            return self.parts.export_facts()
        return {
            key: value for key, value in self.state().items() if not isinstance(value, np.ndarray)
        }

    def inspect(self, parts: Mapping[str, Any]) -> dict[str, Any]:
        """Facts about the data, for `seqkit check`."""
        return self.parts.inspect(parts) if self._composed else {}

    def search_space(self) -> dict[str, list[Any] | tuple[float, float]]:
        """For `seqkit tune`, by dotted key: a list of choices, or a range on a log scale."""
        return {
            "train.lr": (0.001, 0.03),
            "model.cell": ["lstm", "gru"],
            "model.hidden": [64, 128, 192, 256],
            "model.dropout": [0.0, 0.1, 0.2, 0.3, 0.5],
        }

    def read_inputs(self, path: Path) -> Iterator[Chunk]:
        """What to predict for, from a file, a chunk at a time."""
        return read_texts(path, self.config.data)

    def sample_inputs(self, data: Any) -> Any:
        """A few inputs for `predict`, to show and to test with."""
        return data.inputs[:: max(1, len(data) // 8)][:8] if isinstance(data, Labelled) else []

    def suggest(self, data: Any) -> list[str]:
        """A command to try after training, as its words without `seqkit` and the model."""
        if not self.takes_text:
            return ["predict", "--input", "{data}"]
        return ["predict", *(str(text) for text in self.sample_inputs(data)[:2] or ["TEXT"])]

    def describe(self, result: Result) -> str:
        """One result of `predict` as a line for people."""
        return self.parts.describe(result) if self._composed else as_json(result)

    def options(self) -> Container[str]:
        """The keyword arguments that `predict` takes."""
        named = keywords(type(self).predict, after=3)
        if "**" not in named:
            return named
        return named | self.parts.options() if self._composed else _Anything()

    def about(self) -> dict[str, Any]:
        """What a client of the server, such as the task's panel, needs to know."""
        return {}

    @functools.cached_property
    def ranked_by(self) -> tuple[str, str]:
        """The metric by which `compare` and `tune` choose, and "min" or "max"."""
        return self.parts.ranked_by if self._composed else ("loss", "min")

    @functools.cached_property
    def takes_text(self) -> bool:
        """Otherwise a string among the inputs is the name of a file."""
        return self.parts.encoder.takes_text if self._composed else True

    @property
    def _composed(self) -> bool:
        return type(self).encoder is not Task.encoder

    def _unfitted(self) -> Composed:
        encoder, targets = self.encoder(), self.targets()
        if not (encoder and targets):
            raise SeqkitError(
                f"the task {self.config.task} needs `encoder` and `targets`, or else its own "
                "split, fit, encode, network, evaluate, state, restore and predict"
            )
        return Composed(encoder, targets)


def check_options(task: Task[Any], options: Iterable[str]) -> None:
    """Refuse an option that the task's `predict` does not take."""
    for name in options:
        if name not in task.options():
            raise SeqkitError(f"this {task.config.task} model takes no option {name!r}")
