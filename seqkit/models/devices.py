"""A device by its name."""

import functools

import torch

from seqkit.errors import SeqkitError, log


def pick_device(name: str, distributed: bool = False) -> torch.device:
    """`auto` is a CUDA device that works, or else the CPU. Ranks cannot share gradients on MPS."""
    gpus = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    usable = ["cuda", *gpus] if name not in ("cpu", "mps") and cuda_works() else []
    usable += ["cpu", "mps"] if torch.mps.is_available() and not distributed else ["cpu"]
    name = usable[0] if name == "auto" else name
    if name not in usable:
        raise SeqkitError(f"the device {name!r} cannot be used here; there is {', '.join(usable)}")
    return torch.device(f"cuda:{torch.cuda.current_device()}" if name == "cuda" else name)


@functools.cache
def cuda_works() -> bool:
    """torch also calls a GPU available that it has no kernels for."""
    if not torch.cuda.is_available():
        return False
    try:
        return bool(torch.ones(1, device="cuda").add(1).item())
    except RuntimeError as error:
        log.warning(
            f"this torch cannot use the GPU, so the CPU is used: {str(error).splitlines()[0]}"
        )
        return False
