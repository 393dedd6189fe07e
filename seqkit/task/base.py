"""The contract between a task and the core. A task says what; the core does how."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sized
from pathlib import Path
from typing import Any, Generic, TypeVar, get_type_hints

import numpy as np

from seqkit.arrays import Array
from seqkit.config import Config, Settings
from seqkit.data.batch import Dataset
from seqkit.data.files import Source
from seqkit.data.splits import Split
from seqkit.data.texts import Chunk, read_texts
from seqkit.errors import SeqkitError
from seqkit.jsontext import as_json
from seqkit.task.engine import Engine
from seqkit.task.figures import Figure
from seqkit.task.spec import NetworkSpec

Data = TypeVar("Data", bound=Sized)  # examples in whatever form the task likes
Result = dict[str, Any]
Metrics = dict[str, Any]


class Task(ABC, Generic[Data]):
    """The methods stand in the order in which a run calls them.

    To add settings, annotate `config` with a subclass of `Config`. The first line of a task's
    docstring is what `seqkit list` shows.
    """

    config: Config
    unit = "rows"  # what `len(data)` counts
    ranked_by = ("loss", "min")  # the metric by which `compare` and `tune` choose
    takes_text = True  # otherwise a string among the inputs is the name of a file
    independent_inputs = True  # `predict` takes a list, and gives one result for each item

    def __init__(self, config: Config) -> None:
        self.config = config

    @classmethod
    def config_class(cls) -> type[Config]:
        annotated: type[Config] = get_type_hints(cls)["config"]
        return annotated

    # Every task writes these.

    @abstractmethod
    def read(self, source: Source) -> Data:
        """Labelled data from a path, or from Python objects."""

    @abstractmethod
    def split(self, data: Data, split: Split) -> list[Data]:
        """The training, validation and test parts."""

    @abstractmethod
    def fit(self, train: Data, valid: Data) -> None:
        """Learn the vocab or scaler. After `restore`, add to it and keep every id."""

    @abstractmethod
    def encode(self, data: Data) -> Dataset: ...

    @abstractmethod
    def network(self) -> NetworkSpec: ...

    @abstractmethod
    def evaluate(self, engine: Engine, data: Data) -> Metrics: ...

    @abstractmethod
    def state(self) -> dict[str, Any]:
        """What the task has learnt. Each value is JSON, or a numpy array."""

    @abstractmethod
    def restore(self, state: dict[str, Any]) -> None: ...

    @abstractmethod
    def predict(self, engine: Engine, inputs: Any) -> list[Result]:
        """Results as JSON. Further keyword arguments become options of `Model.predict`."""

    # These are optional.

    def own_parts(self, data: Data) -> dict[str, Data]:
        """The parts of a file that has a test set of its own, by name."""
        return {"train": data}

    def defaults(self, train: Data) -> Settings:
        """Settings that suit this data, for the keys that the user has not set."""
        return {}

    def fixed_weights(self) -> Mapping[str, Array]:
        """Weights that the task works out itself. Set before training, and after `calibrate`."""
        return {}

    def calibrate(self, engine: Engine, valid: Data) -> None:
        """Learn from the trained network's mistakes on validation data."""

    def baselines(self, data: Data) -> dict[str, Metrics]:
        """The metrics of simple methods on `data`, by name."""
        return {}

    def figures(self, engine: Engine, data: Data, metrics: Metrics) -> list[Figure]:
        """This task's part of a report."""
        return []

    def details(self, engine: Engine, data: Data) -> Iterable[Result]:
        """Every single result beside its truth, for `evaluate --output`."""
        raise SeqkitError(f"the task {self.config.task} has no single results to write")

    def export_facts(self) -> dict[str, Any]:
        """What a user of the exported graph needs to know, as JSON."""
        return {name: own for name, own in self.state().items() if not isinstance(own, np.ndarray)}

    def inspect(self, parts: Mapping[str, Data]) -> dict[str, Any]:
        """Facts about the data, for `seqkit check`."""
        return {}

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

    def sample_inputs(self, data: Data) -> Any:
        """A few inputs for `predict`, to show and to test with."""
        return []

    def suggest(self, data: Data) -> list[str]:
        """A command to try after training, as its words without `seqkit` and the model."""
        return ["predict", *(str(text) for text in self.sample_inputs(data)[:2] or ["TEXT"])]

    def describe(self, result: Result) -> str:
        """One result of `predict` as a line for people."""
        return as_json(result)
