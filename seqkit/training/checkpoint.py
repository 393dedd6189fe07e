"""Where training stands, and how that is saved without pickle."""

import json
from collections import defaultdict
from dataclasses import asdict, dataclass, field
from pathlib import Path

import safetensors
import safetensors.torch
from torch import Tensor

from seqkit.errors import SeqkitError
from seqkit.store.atomic import replacing
from seqkit.training.progress import Point

Tensors = dict[str, dict[str, Tensor]]  # by group, then by name


@dataclass
class History:
    """The course of training so far. Each epoch's order follows from the seed and its number."""

    epoch: int = 0  # whole epochs done
    position: int = 0  # batches done in this one
    step: int = 0
    seconds: float = 0.0
    best_epoch: int = 0  # counted from 1; 0 for the weights that training began with
    best_score: float | None = None
    stopped: str | None = None  # "epochs", "patience" or "max_seconds"
    steps: list[Point] = field(default_factory=list)  # training figures, every few steps
    epochs: list[Point] = field(default_factory=list)  # validation figures

    @property
    def epochs_were_whole(self) -> bool:
        """False if time ran out before the network had seen every training row."""
        return self.stopped != "max_seconds" or self.epoch > 1


def save(path: Path, history: History, tensors: Tensors) -> None:
    flat = {
        f"{group}/{name}": tensor.detach().cpu().contiguous()
        for group, members in tensors.items()
        for name, tensor in members.items()
    }
    with replacing(path) as file:
        file.write(safetensors.torch.save(flat, {"history": json.dumps(asdict(history))}))


def load(path: Path) -> tuple[History, Tensors]:
    tensors: Tensors = defaultdict(dict)
    try:
        with safetensors.safe_open(path, "pt") as file:
            for key in file.keys():  # noqa: SIM118  (not a dict)
                group, name = key.split("/", 1)
                tensors[group][name] = file.get_tensor(key).clone()
            return History(**json.loads(file.metadata()["history"])), tensors
    except safetensors.SafetensorError:
        raise SeqkitError(f"{path} is damaged; delete it to train from the start") from None
