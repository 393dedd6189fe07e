"""A network described as plain data, so that a task needs no torch."""

from dataclasses import dataclass
from typing import Any


class Part:
    """A torch module as `package.module:Class`, imported only when the network is built."""

    def __init__(self, module: str, **options: Any) -> None:
        self.module = module
        self.options = options


@dataclass(frozen=True)
class NetworkSpec:
    """What stands on either side of the backbone, which `config.model` describes."""

    input: Part
    head: Part
    stateful: bool = False  # the engine takes a state and gives the next, as streams need
    starts_trained: bool = False  # its first weights already predict, so training has to beat them
