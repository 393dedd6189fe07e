"""The processes that train one network together. Alone, each operation here does nothing."""

import gc
import importlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import torch
import torch.distributed as dist
from torch import Tensor, nn

from seqkit.errors import SeqkitError
from seqkit.models.devices import cuda_works


def _joined() -> bool:
    return dist.is_available() and dist.is_initialized()


def rank() -> int:
    return dist.get_rank() if _joined() else 0


def count() -> int:
    return dist.get_world_size() if _joined() else 1


class Rendezvous(NamedTuple):
    """How processes on one machine find each other without torchrun."""

    file: Path
    rank: int
    size: int


@contextmanager
def joined(device: str, rendezvous: Rendezvous | None = None) -> Iterator[None]:
    """Join the other ranks: those of a `rendezvous`, or those that torchrun started."""
    if not rendezvous and int(os.environ.get("WORLD_SIZE", 1)) == 1:
        yield
        return
    # DistributedDataParallel imports this, whose default arguments keep any group that exists by
    # then. That group's threads would outlive `destroy_process_group`, and can abort at exit.
    importlib.import_module("torch.distributed.nn.functional")
    backend = "gloo"
    if device.startswith(("auto", "cuda")) and cuda_works():
        here = rendezvous.size if rendezvous else int(os.environ["LOCAL_WORLD_SIZE"])
        if here > torch.cuda.device_count():  # NCCL refuses two ranks on one GPU
            raise SeqkitError(
                f"{here} processes need a GPU each, and this machine has "
                f"{torch.cuda.device_count()}. Start fewer, or set train.device to cpu"
            )
        torch.cuda.set_device(rendezvous.rank if rendezvous else int(os.environ["LOCAL_RANK"]))
        backend = "cpu:gloo,cuda:nccl"
    if rendezvous:
        store = dist.FileStore(str(rendezvous.file), rendezvous.size)
        dist.init_process_group(
            backend, store=store, rank=rendezvous.rank, world_size=rendezvous.size
        )
    else:
        # The launcher's store outlives a restart, and would hand out the dead ranks' addresses.
        shared, this_rank, size = next(dist.rendezvous("env://"))
        attempt = dist.PrefixStore(f"attempt{restarts()}", shared)
        dist.init_process_group(backend, store=attempt, rank=this_rank, world_size=size)
    try:
        yield
    finally:
        gc.collect()  # a replica that is only held by a cycle would keep those threads too
        dist.destroy_process_group()


def restarts() -> int:
    return int(os.environ.get("TORCHELASTIC_RESTART_COUNT", 0))


def on_this_machine() -> int:
    return int(os.environ.get("LOCAL_WORLD_SIZE", count()))


def replicate(network: nn.Module, some_unused: bool) -> nn.Module:
    if count() == 1:
        return network
    return nn.parallel.DistributedDataParallel(
        network, forward_sync_buffers=False, find_unused_parameters=some_unused
    )


def total(values: Tensor) -> Tensor:
    if count() > 1:
        dist.all_reduce(values)
    return values


def any_rank(*flags: bool) -> list[bool]:
    """Whether each flag is set on any rank, so that all of them act on it at the same step."""
    return list(flags) if count() == 1 else total(torch.tensor(flags).int()).bool().tolist()


def gather[T](value: T) -> list[T]:
    values: list[Any] = [value] * count()
    if count() > 1:
        dist.all_gather_object(values, value)
    return values


def from_first[T](value: T) -> T:
    values = [value]
    if count() > 1:
        dist.broadcast_object_list(values)
    return values[0]
