"""What only some tasks can do. The core asks with `isinstance`."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Protocol, Self, runtime_checkable

from pydantic import Field, model_validator

from seqkit import limits
from seqkit.arrays import Array
from seqkit.config import Count, Section, Seed, Settings
from seqkit.contract.engine import Engine
from seqkit.contract.figures import Plot
from seqkit.contract.parts import Metrics, Result
from seqkit.data.files import Source


class Decoding(Section):
    """Greedy unless told otherwise. `top_k`, `top_p` and `samples` imply a temperature of 1."""

    k: Annotated[int, Field(ge=0, le=limits.GENERATED_TOKENS)] = 100
    temperature: Annotated[float, Field(ge=0)] | None = None
    top_k: Count | None = None
    top_p: Annotated[float, Field(gt=0, le=1)] | None = None
    beams: Annotated[int, Field(ge=1, le=limits.BEAMS)] = 1
    samples: Annotated[int, Field(ge=1, le=limits.SAMPLES)] = 1
    seed: Seed | None = None
    top: Count | None = None
    constrain: bool = False
    line: bool = False
    unique: bool = False
    exclude: list[str] = Field(default_factory=list)

    @model_validator(mode="after")
    def _one_method(self) -> Self:
        if self.beams > 1 and (self.temperature or self.top_k or self.top_p):
            raise ValueError("beam search does not sample: drop temperature, top_k and top_p")
        if 1 < self.beams < self.samples:
            raise ValueError("beam search gives at most as many samples as it has beams")
        work = self.k * max(self.beams, self.samples)
        limits.check(work, 10 * limits.GENERATED_TOKENS, "k times beams or samples")
        return self


@runtime_checkable
class Generating(Protocol):
    def generation(
        self, engine: Engine, prefix: str, options: Decoding
    ) -> Iterator[str | list[Result]]:
        """After each step the first sample's new text, and at last the results."""


@runtime_checkable
class Scoring(Protocol):
    def score(self, engine: Engine, inputs: Any, per_token: bool, line: bool) -> list[Result]: ...


class LiveStream(Protocol):
    """Takes one row a step."""

    id: str | None
    columns: list[str]

    def rows(self, observations: Sequence[Any]) -> Array:
        """Observations as numbers in the model's order, with NaN where one is missing."""

    def extend(self, rows: Array) -> list[Result]: ...

    def update(self, observation: Any) -> list[Result]: ...

    def taking_over(self, other: Any) -> LiveStream:
        """Warm up on the recent rows of a stream that another version of the model ran."""


@runtime_checkable
class Streaming(Protocol):
    def stream(self, engine: Engine, history: Source, series: str | None = None) -> LiveStream: ...


@dataclass(frozen=True)
class Observed:
    """One stream's rows in the log of a server that learns."""

    series: str | None
    numbers: Array  # each row's place in the whole log
    values: Array  # [rows, columns], with NaN where the client sent none


@dataclass(frozen=True)
class Attempt:
    """One try at a better model. Neither the live model nor its copy learns from `test`."""

    train: Any
    valid: Any
    test: Any
    settings: Settings
    learnt_up_to: int  # the place in the log at which `test` begins


@runtime_checkable
class LearningOnline(Protocol):
    def rows_between_attempts(self) -> int: ...

    def plan_attempt(self, streams: Sequence[Observed], learnt_up_to: int) -> Attempt | None: ...

    def is_better(self, copy: Metrics, live: Metrics) -> bool: ...


@runtime_checkable
class Remembering(Protocol):
    def unseen(self, data: Any) -> Any:
        """The part of the data that the model has not learnt, or None if it has learnt it all."""


@runtime_checkable
class Plotting(Protocol):
    def plot(self, engine: Engine, inputs: Any, **options: Any) -> list[Plot]:
        """What `predict` gives with these options, as pictures."""


@runtime_checkable
class Exporting(Protocol):
    def exported(self, graph: Any) -> None:
        """Change the ONNX graph that `seqkit export` writes."""


@runtime_checkable
class WithLayout(Protocol):
    """Data that knows how its file was read."""

    @property
    def layout(self) -> Settings: ...


@runtime_checkable
class Transferring(Protocol):
    """A task whose `train.init_from` may be a run of another kind of task."""

    def settings_from(self, parent: Any) -> Settings | None:
        """What must be as in the parent, or None if this task cannot start from it."""

    def start_from(self, parent: Any) -> None:
        """Take over its vocab, before `fit`."""

    def weights_from(
        self, parent: Any, theirs: Mapping[str, Array], ours: Mapping[str, Array]
    ) -> Mapping[str, Array]: ...


@dataclass
class Saved:
    """What a run folder of an earlier format holds, for a task to bring up to date."""

    settings: Settings
    state: dict[str, Any]
    graph: bytes | None
    weights: Mapping[str, Array]


@runtime_checkable
class Migrating(Protocol):
    @classmethod
    def from_format_1(cls, saved: Saved) -> None:
        """Change the settings, the state and the graph."""

    @classmethod
    def weights_from_format_1(cls, saved: Saved) -> Mapping[str, Array]:
        """Only torch reads the weights, so they are converted apart, and only if it asks."""
