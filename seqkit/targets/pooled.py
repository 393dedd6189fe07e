"""What the targets for a whole sequence share: an ensemble, fitted and scored member by member."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from seqkit.arrays import Array
from seqkit.config import Config
from seqkit.contract.ensemble import Ensemble
from seqkit.contract.parts import Metrics, Outputs, Target
from seqkit.data.labelled import Labelled
from seqkit.errors import SeqkitError
from seqkit.targets.settings import PooledConfig

_MOST_SCORES = 150_000  # to fit the ensemble to


class PooledTarget(Target):
    member_metrics: tuple[str, ...]  # those that mean something for a member on its own

    def __init__(self, config: Config) -> None:
        if not isinstance(config, PooledConfig):
            raise SeqkitError("this target needs `config: seqkit.TextConfig` or `VectorConfig`")
        self.config = config

    @abstractmethod
    def score(self, blended: Array, answered: Array, data: Labelled) -> Metrics:
        """The metrics of scores [inputs, size]."""

    def metrics(self, outputs: Outputs, data: Labelled) -> Metrics:
        def score(ensemble: Ensemble) -> Metrics:
            return self.score(ensemble.blend(outputs.scores), answered(outputs), data)

        def briefly(ensemble: Ensemble) -> Metrics:
            return {
                name: value
                for name, value in score(ensemble).items()
                if name in self.member_metrics
            }

        several = len(self.ensemble.weights) > 1
        return score(self.ensemble) | (
            {"members": self.ensemble.report(briefly)} if several else {}
        )

    def combine(self, scores: Array, pieces: list[int]) -> Array:
        means: Array = (
            np.add.reduceat(scores, np.cumsum([0, *pieces[:-1]])) / np.array(pieces)[:, None, None]
        )
        return means

    def fit_ensemble(
        self, outputs: Outputs, rows: Array, truth: Array, loss: Callable[[Array, Array], float]
    ) -> None:
        """`loss` is a negative log-likelihood, summed over these rows."""
        rows = rows[:: len(rows) * self.size // _MOST_SCORES + 1]
        if self.config.train.calibrate and len(rows):
            wanted = truth[rows]
            self.ensemble = self.ensemble.fit(
                outputs.scores[rows], lambda blended: loss(blended, wanted), stiffness=4
            )

    def state(self) -> dict[str, Any]:
        return {"members": [*self.ensemble.weights], "weights": [*self.ensemble.weights.values()]}

    def restore(self, state: Mapping[str, Any]) -> None:
        self.ensemble = Ensemble(dict(zip(state["members"], state["weights"], strict=True)))
        self.calibrated = True


def answered(outputs: Outputs) -> Array:
    usable = np.ones(len(outputs.inputs), bool)
    usable[list(outputs.problems)] = False
    return usable
