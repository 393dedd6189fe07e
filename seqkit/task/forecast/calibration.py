"""What a forecaster learns from its validation errors: its trust in the network, and intervals."""

from dataclasses import dataclass

import numpy as np

from seqkit.arrays import Array
from seqkit.data.windows import Windows
from seqkit.task.engine import Engine, State
from seqkit.task.forecast.forecaster import Forecaster
from seqkit.task.forecast.ridge import Ridge

_MOST_WINDOWS = 20_000
_MOST_ERRORS = 20_000_000


def best_trust(engine: Engine, skip: Ridge, windows: Windows) -> float:
    """The least-squares weight of the network's departure from its linear skip."""
    agreement = size = 0.0
    forecaster = Forecaster(engine, windows.horizon, stateful=False)
    for origins, forecast in forecaster.rolling(windows, _MOST_WINDOWS):
        linear = skip(windows.past(origins))
        missed = windows.future(origins) - linear
        agreement += float(np.nansum((forecast - linear) * missed))
        size += float(((forecast - linear)[~np.isnan(missed)] ** 2).sum())
    return min(max(agreement / size, 0.0), 1.0) if size else 0.0


@dataclass(frozen=True)
class Blend(Engine):
    """What a fully trusted network will give once it has only `trust` against its skip."""

    engine: Engine
    skip: Ridge
    trust: float

    def __call__(
        self, inputs: Array, lengths: Array | None = None, state: State | None = None
    ) -> tuple[Array, State]:
        return self.trust * self.engine(inputs)[0] + (1 - self.trust) * self.skip(inputs), ()


def conformal_widths(forecaster: Forecaster, windows: Windows, coverage: float) -> Array:
    """[horizon, targets]: the half-widths that hold `coverage` of these errors, and of new ones."""
    forecasts = forecaster.rolling(
        windows, _MOST_ERRORS // (windows.horizon * windows.truth.shape[1])
    )
    errors = np.concatenate([forecast - windows.future(at) for at, forecast in forecasts])
    ranked = np.sort(np.abs(errors), axis=0)  # NaN, for a value that was filled in, sorts last
    counts = (~np.isnan(ranked)).sum(axis=0)
    rank = np.clip(np.ceil((counts + 1) * coverage).astype(int), 1, np.maximum(counts, 1))
    widths: Array = np.take_along_axis(ranked, rank[None] - 1, axis=0)[0]
    return np.where(counts > 0, widths, 3.0).astype(np.float32)  # with no errors, three spreads
