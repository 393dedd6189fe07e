"""A device by its name."""

import torch

from seqkit.errors import SeqkitError


def pick_device(name: str, distributed: bool = False) -> torch.device:
    """`auto` is CUDA, then MPS, then the CPU. torch cannot share gradients between ranks on MPS."""
    gpus = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    usable = ["cuda", *gpus] if torch.cuda.is_available() else []
    usable += ["mps", "cpu"] if torch.mps.is_available() and not distributed else ["cpu"]
    name = usable[0] if name == "auto" else name
    if name not in usable:
        raise SeqkitError(f"the device {name!r} cannot be used here; there is {', '.join(usable)}")
    return torch.device(f"cuda:{torch.cuda.current_device()}" if name == "cuda" else name)
