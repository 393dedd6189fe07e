"""The two parts that a task is made of: an encoder for its inputs, and its targets."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from seqkit.arrays import Array
from seqkit.config import Settings
from seqkit.contract.ensemble import RECURRENT, Ensemble
from seqkit.contract.figures import Figure
from seqkit.contract.spec import MemberSpec, Part
from seqkit.data.examples import Ragged
from seqkit.data.labelled import Labelled
from seqkit.jsontext import as_json

Result = dict[str, Any]
Metrics = dict[str, Any]
Problems = dict[int, str]  # why an input cannot be used, by its position


@dataclass
class Encoded:
    arrays: dict[str, Ragged]  # by the names of the network's inputs
    problems: Problems = field(default_factory=dict)
    pieces: list[int] | None = None  # sequences for each input, where some have several


@dataclass
class Outputs:
    """What one head gave for some inputs."""

    inputs: Sequence[Any]
    scores: Any  # [inputs, members, size]; from a head for each step, a list of [steps, size]
    problems: Problems
    show: Callable[[Labelled, int], Any]  # an example as a cell of a report


class Encoder(ABC):
    """Turns inputs into named arrays. It is made from the config, and learns in `fit`."""

    takes_text = False  # otherwise a string among the inputs is the name of a file
    steps = 1  # of the longest training input

    @abstractmethod
    def fit(self, inputs: Sequence[Any]) -> None:
        """Learn the vocab or the scale. A second call adds to it, and keeps every id."""

    @abstractmethod
    def encode(self, inputs: Sequence[Any]) -> Encoded: ...

    @abstractmethod
    def input(self) -> Part:
        """The network's input module."""

    @abstractmethod
    def state(self) -> dict[str, Any]:
        """What `fit` has learnt. Each value is JSON, or a numpy array."""

    @abstractmethod
    def restore(self, state: Mapping[str, Any]) -> None: ...

    def defaults(self, train: Labelled) -> Settings:
        """Settings that suit these inputs."""
        return {}

    def members(self, target: Target) -> dict[str, MemberSpec]:
        """The classical methods that suit these inputs and this target."""
        return {}

    def recurrent_weight(self, target: Target) -> float:
        """The network's weight beside those members, until validation data finds a better one."""
        return 1.0

    def encode_to_predict(self, inputs: Sequence[Any]) -> Encoded:
        """As `encode`, but an input that cannot be used is a problem and no error."""
        return self.encode(inputs)

    def keys(self, inputs: Sequence[Any]) -> Sequence[Hashable]:
        """Equal for inputs that the model cannot tell apart, which a split keeps together."""
        return range(len(inputs))

    def take(self, given: Any) -> tuple[list[Any], Sequence[Any]]:
        """The inputs in what a caller gave, and what each result calls its input."""
        return list(given), range(len(given))

    def show(self, data: Labelled, row: int) -> Any:
        """An example as a cell of a report."""
        name = data.name_of(row)
        return name[:200] if isinstance(name, str) else f"example {name}"

    def inspect(self, parts: Mapping[str, Labelled]) -> dict[str, Any]:
        return {}

    def export_facts(self) -> dict[str, Any]:
        return {}


class Target(ABC):
    """One thing to predict. It is made from the config, and learns in `fit` and `calibrate`."""

    ranked_by: tuple[str, str]  # the metric that `compare` and `tune` choose by, and min or max
    loss: str  # as `seqkit.Head` names it
    per_step = False
    calibrated = False
    ensemble = Ensemble({RECURRENT: 1.0})

    @property
    @abstractmethod
    def size(self) -> int:
        """How many scores the head gives."""

    @abstractmethod
    def fit(self, train: Labelled) -> None:
        """Learn the labels or the scale. A second call adds to them, and keeps every id."""

    @abstractmethod
    def encode(self, data: Labelled) -> Array | Ragged: ...

    @abstractmethod
    def head(self, steps: int) -> Part:
        """The head, for inputs that have had at most so many steps."""

    @abstractmethod
    def metrics(self, outputs: Outputs, data: Labelled) -> Metrics: ...

    @abstractmethod
    def results(self, outputs: Outputs) -> list[Result]:
        """A result for each input. Further keyword arguments become options of `predict`."""

    @abstractmethod
    def state(self) -> dict[str, Any]: ...

    @abstractmethod
    def restore(self, state: Mapping[str, Any]) -> None: ...

    def strata(self, data: Labelled) -> Sequence[Hashable]:
        """What a split spreads evenly over its parts."""
        return [0] * len(data)

    def calibrate(self, outputs: Outputs, valid: Labelled) -> None:  # noqa: B027
        """Learn from the trained network's mistakes on validation data."""

    def combine(self, scores: Array, pieces: list[int]) -> Array:
        """One input's scores from those of its pieces."""
        raise NotImplementedError

    def baselines(self, data: Labelled) -> dict[str, Metrics]:
        return {}

    def figures(self, outputs: Outputs, data: Labelled, metrics: Metrics) -> list[Figure]:
        return []

    def inspect(self, train: Labelled) -> dict[str, Any]:
        return {}

    def export_facts(self) -> dict[str, Any]:
        return self.state()

    def describe(self, result: Result) -> str:
        return as_json(result)
