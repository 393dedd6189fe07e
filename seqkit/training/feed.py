"""Batches as tensors on the training device, cut into this rank's micro-batches."""

import itertools
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from seqkit.arrays import Array
from seqkit.data.batch import Batch
from seqkit.training import ranks

_KEPT_ON_DEVICE = 2**28  # bytes: a whole epoch of most data


class Piece(NamedTuple):
    inputs: Tensor
    targets: Tensor
    lengths: Tensor | None  # on the CPU, where torch's packing wants them
    continues: bool


class Fed(NamedTuple):
    pieces: list[Piece]
    scored: int  # targets that count, over all ranks


def feed(
    batches: Iterable[Batch], device: torch.device, pieces: int = 1, ahead: int | None = None
) -> Iterator[Fed]:
    """Batches go over `ahead` bytes at a time, so that a step finds its data on the device."""
    if ahead is None:
        ahead = 0 if device.type == "cpu" else _KEPT_ON_DEVICE
    own = range(ranks.rank() * pieces, (ranks.rank() + 1) * pieces)
    for group in _groups(batches, ahead):
        shares = [batch.share(i, ranks.count() * pieces) for batch in group for i in own]
        placed = map(
            Piece,
            _in_one_copy([share.inputs for share in shares], device),
            _in_one_copy([share.targets for share in shares], device),
            (None if s.lengths is None else torch.from_numpy(s.lengths) for s in shares),
            (share.continues for share in shares),
        )
        for batch in group:
            yield Fed(list(itertools.islice(placed, pieces)), batch.scored)


def _groups(batches: Iterable[Batch], size: int) -> Iterator[list[Batch]]:
    group, held = [], 0
    for batch in batches:
        group.append(batch)
        held += batch.inputs.nbytes + batch.targets.nbytes
        if held >= size:
            yield group
            group, held = [], 0
    if group:
        yield group


def _in_one_copy(arrays: list[Array], device: torch.device) -> list[Tensor]:
    if len(arrays) == 1:
        return [torch.from_numpy(arrays[0]).to(device)]
    flat = torch.from_numpy(np.concatenate(arrays, axis=None)).to(device)
    parts = flat.split([array.size for array in arrays])
    return [part.view(array.shape) for part, array in zip(parts, arrays, strict=True)]
