"""Cutting data into training, validation and test parts."""

import itertools
import math
from collections import defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import dataclass

import numpy as np

from seqkit.arrays import Array
from seqkit.config import DataConfig
from seqkit.errors import SeqkitError, log

PARTS = ("train", "valid", "test")


@dataclass(frozen=True)
class Split:
    """How much each part takes: shares of the whole, or row counts."""

    amounts: tuple[float, ...] = (0.8, 0.1, 0.1)
    counted: bool = False
    seed: int = 0
    most_held_out: float = math.inf  # in each of the two smaller parts

    @classmethod
    def from_config(cls, config: DataConfig, given: Iterable[str] = ()) -> Split:
        """A part that is `given` as data of its own hands its amount to training."""
        amounts = dict(zip(PARTS, config.split or config.SHARES, strict=True))
        if not amounts["valid"] and "valid" not in given:
            raise SeqkitError("data.split: the validation part cannot be 0 without data.valid_path")
        for part in set(given) - {"train"}:
            amounts["train"] += amounts[part]
            amounts[part] = 0
        counted, most = (
            sum(amounts.values()) > 1.5,
            math.inf if config.split else config.MOST_HELD_OUT,
        )
        return cls(tuple(amounts.values()), counted, config.seed, most)

    def sizes(self, total: int, unit: str = "rows") -> list[int]:
        if not self.counted:
            shares = (min(share * total, self.most_held_out) for share in self.amounts[1:])
            held_out = [max(1, round(size)) if size else 0 for size in shares]
            return [max(0, total - sum(held_out)), *held_out]
        counts = [int(count) for count in self.amounts]
        if sum(counts) > total:
            raise SeqkitError(f"data.split: it counts {sum(counts):,} {unit}; there are {total:,}")
        if sum(counts) < total:
            log.warning(f"data.split leaves the last {total - sum(counts):,} {unit} unused")
        return counts

    def in_order(self, total: int, unit: str = "rows") -> list[slice]:
        """Three consecutive ranges, for data whose order matters."""
        ends = np.cumsum(self.sizes(total, unit)).tolist()
        return [slice(start, end) for start, end in zip([0, *ends], ends, strict=False)]

    def stratified(self, keys: Iterable[Hashable], labels: Iterable[Hashable]) -> list[Array]:
        """The row numbers of each part. Rows with equal keys stay together.

        With shares, every label is spread evenly over the parts, and is in training. With
        counts, rows are taken in their order.
        """
        groups, classes = _number_by_hash(keys), _number(labels)
        order = np.arange(groups.max() + 1) if self.counted else self._deal(groups, classes)
        sizes = np.bincount(groups)[order]
        starts = np.cumsum(sizes) - sizes
        cuts = np.searchsorted(starts, np.cumsum(self.sizes(len(groups))))
        if not self.counted:  # a large group must not crowd a small part out altogether
            cuts[1] = min(cuts[1], cuts[2] - bool(self.amounts[2]))
            cuts[0] = min(cuts[0], cuts[1] - bool(self.amounts[1]))
        part = np.empty(len(order), int)
        part[order] = np.searchsorted(cuts, np.arange(len(order)), side="right")
        return [np.flatnonzero(part[groups] == i) for i in range(len(PARTS))]

    def _deal(self, groups: Array, classes: Array) -> Array:
        """An order of the groups in which any stretch has the same mix of labels."""
        rng = np.random.default_rng(self.seed)
        # A group with several labels goes with its rarest.
        rarest = np.full(groups.max() + 1, np.iinfo(int).max)
        np.minimum.at(
            rarest, groups, np.bincount(classes)[classes] * len(groups) + np.arange(len(groups))
        )
        stratum = classes[rarest % len(groups)]
        shuffled = np.argsort(stratum + rng.random(len(stratum)))
        counts = np.bincount(stratum)
        rank = np.empty(len(stratum))
        rank[shuffled] = np.arange(len(stratum)) - np.repeat(np.cumsum(counts) - counts, counts)
        position = (rank + rng.random(len(counts))[stratum]) / counts[stratum]
        # However rare a label is, it goes to training first, then to the last part, then between.
        behind = counts[stratum] - rank
        train, valid, _ = np.array(self.sizes(len(groups))) / len(groups)
        position[(behind == 2) & (rank > 1)] = train + valid / 2
        position[(behind == 1) & (rank > 1)] = 2
        position[rank == 0] = -1
        return np.argsort(position, kind="stable")


def _number(items: Iterable[Hashable]) -> Array:
    """Equal items get equal numbers, in order of first appearance."""
    numbers: dict[Hashable, int] = defaultdict(itertools.count().__next__)
    return np.fromiter(map(numbers.__getitem__, items), int)


def _number_by_hash(items: Iterable[Hashable]) -> Array:
    """The same, much faster for millions. A collision would only keep two rows together."""
    hashes = np.fromiter(map(hash, items), int)
    _, distinct = np.unique(hashes, return_inverse=True)
    first = np.full(distinct.max() + 1, len(hashes))
    np.minimum.at(first, distinct, np.arange(len(hashes)))
    numbers: Array = np.bincount(first).cumsum()[first][distinct] - 1
    return numbers
