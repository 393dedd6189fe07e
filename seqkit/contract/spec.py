"""A network described as plain data, so that a task needs no torch."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from seqkit.data.batch import OUTPUT


class Part:
    """A torch module as `package.module:Class`, imported only when the network is built."""

    def __init__(self, module: str, **options: Any) -> None:
        self.module = module
        self.options = options


class MemberSpec(NamedTuple):
    """A classical method that is fitted beside a head, and exported with it."""

    part: Part
    weight: float  # in the ensemble, until validation data finds a better one


@dataclass(frozen=True)
class NetworkSpec:
    """What stands on either side of the backbone, which `config.model` describes."""

    input: Part
    head: Part | Mapping[str, Part]  # several heads have names
    stateful: bool = False  # the engine takes a state and gives the next, as streams need
    starts_trained: bool = False  # its first weights already predict, so training has to beat them
    members: Mapping[str, Mapping[str, Part]] = field(default_factory=dict)  # by head, then name
    # By head, if the network is to blend its members itself: its own weight, and then theirs.
    blend_weights: Mapping[str, Sequence[float]] = field(default_factory=dict)
    loss_weights: Mapping[str, float] = field(default_factory=dict)  # by head; 1 unless given
    training_inputs: tuple[str, ...] = ()  # named inputs that prediction does not have

    @property
    def heads(self) -> Mapping[str, Part]:
        return {OUTPUT: self.head} if isinstance(self.head, Part) else self.head
