"""Batches as tensors on the training device, cut into this rank's micro-batches."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from seqkit.arrays import Array
from seqkit.data.batch import Batch
from seqkit.training import ranks

_KEPT_ON_DEVICE = 2**28  # bytes: a whole epoch of most data


class MicroBatch(NamedTuple):
    inputs: dict[str, Tensor]
    targets: dict[str, Tensor]
    lengths: Tensor | None  # on the CPU, where torch's packing wants them
    continues: bool


class DeviceBatch(NamedTuple):
    micro_batches: list[MicroBatch]
    scored: int  # targets that count, over all ranks


def to_device(
    batches: Iterable[Batch], device: torch.device, micro_batches: int = 1, ahead: int | None = None
) -> Iterator[DeviceBatch]:
    """Batches go over `ahead` bytes at a time, so that a step finds its data on the device."""
    if ahead is None:
        ahead = 0 if device.type == "cpu" else _KEPT_ON_DEVICE
    mine = range(ranks.rank() * micro_batches, (ranks.rank() + 1) * micro_batches)
    for group in _groups(batches, ahead):
        shares = [batch.share(i, ranks.count() * micro_batches) for batch in group for i in mine]
        tensors = iter(
            _in_few_copies([array for share in shares for array in _arrays(share)], device)
        )
        placed = (
            MicroBatch(
                {name: next(tensors) for name in share.named_inputs},
                {name: next(tensors) for name in share.named_targets},
                None if share.lengths is None else torch.from_numpy(share.lengths),
                share.continues,
            )
            for share in shares
        )
        for batch in group:
            yield DeviceBatch(list(itertools.islice(placed, micro_batches)), batch.scored)


def _arrays(batch: Batch) -> list[Array]:
    return [*batch.named_inputs.values(), *batch.named_targets.values()]


def _groups(batches: Iterable[Batch], size: int) -> Iterator[list[Batch]]:
    group, held = [], 0
    for batch in batches:
        group.append(batch)
        held += sum(array.nbytes for array in _arrays(batch))
        if held >= size:
            yield group
            group, held = [], 0
    if group:
        yield group


def _in_few_copies(arrays: list[Array], device: torch.device) -> list[Tensor]:
    """One copy for each type of number, where there are many arrays."""
    if len(arrays) < 8:
        return [torch.from_numpy(array).to(device) for array in arrays]
    by_type = defaultdict(list)
    for array in arrays:
        by_type[array.dtype].append(array)
    flat = {
        kind: iter(
            torch.from_numpy(np.concatenate(alike, axis=None))
            .to(device)
            .split([a.size for a in alike])
        )
        for kind, alike in by_type.items()
    }
    return [next(flat[array.dtype]).view(array.shape) for array in arrays]
