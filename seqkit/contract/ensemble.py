"""An ensemble: the recurrent network and classical methods, with weights from validation data."""

import itertools
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from seqkit.arrays import Array

RECURRENT = "recurrent"


@dataclass(frozen=True)
class Ensemble:
    """A weight for each member. Members' outputs are stacked on axis 1, in the same order."""

    weights: Mapping[str, float]

    def blend(self, outputs: Array) -> Array:
        return _blend(np.array([*self.weights.values()], outputs.dtype), outputs)

    def fit(
        self,
        outputs: Array,
        loss: Callable[[Array], float],
        stiffness: float,
        average: bool = False,
    ) -> Ensemble:
        """The weights that give the blend its least `loss`. For an `average`, they add up to 1.

        `stiffness` holds them near these weights, which a few validation rows should not overrule.
        A member whose weight is 0 stays switched off.
        """
        prior = best = np.array([*self.weights.values()], float)
        scale = np.ones_like(prior) if average else np.where(prior > 0, prior, 1)
        units = list((np.eye(len(prior)) * scale)[prior > 0])
        moves = [a - b for a, b in itertools.permutations(units, 2)]
        moves += [] if average else [*units, prior, *(-unit for unit in units), -prior]

        def cost(weights: Array) -> float:
            misfit = loss(_blend(weights.astype(outputs.dtype), outputs))
            return misfit + stiffness * float((((weights - prior) / scale) ** 2).sum())

        least = cost(best)
        for step in (0.4, 0.2, 0.1, 0.05, 0.02):  # a pattern search: the loss need not be smooth
            for move in moves * 2:
                while (best + step * move).min() > -1e-9 and (
                    tried := cost(best + step * move)
                ) < least:
                    best, least = np.maximum(best + step * move, 0), tried
        return Ensemble(dict(zip(self.weights, best.round(6).tolist(), strict=True)))

    def alone(self) -> Iterator[tuple[str, Ensemble]]:
        """Each member, as an ensemble in which it has all the weight."""
        for name in self.weights:
            yield name, Ensemble({other: float(other == name) for other in self.weights})

    def report(self, score: Callable[[Ensemble], Mapping[str, Any]]) -> dict[str, Any]:
        """Each member's weight, and its metrics on its own."""
        return {
            name: {"weight": self.weights[name], **score(member)} for name, member in self.alone()
        }


def _blend(weights: Array, outputs: Array) -> Array:
    blended: Array = np.einsum("m,nm...->n...", weights, outputs)
    return blended
