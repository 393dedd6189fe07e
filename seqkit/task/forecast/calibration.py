"""What a forecaster learns from rolling forecasts of its held-out rows: weights and intervals."""

import numpy as np

from seqkit.arrays import Array
from seqkit.contract.ensemble import RECURRENT, Ensemble
from seqkit.errors import SeqkitError
from seqkit.task.forecast.forecaster import Forecasts
from seqkit.task.forecast.preprocessing import Panel
from seqkit.task.forecast.scoring import seasonal_changes
from seqkit.task.forecast.settings import ForecastConfig

_SHARES = {"ets": 0.6, "theta": 0.4}
_MOST_VALUES = 200_000


def usual_ensemble(config: ForecastConfig, rows: int, has_ridge: bool) -> Ensemble:
    """The more rows there are to learn from, the more the network counts beside smoothing."""
    model = config.model
    smoothing = [name for name in ("ets", "theta") if getattr(model, name)]
    network = float(np.clip(0.2 * np.log10(rows / 100), 0.03, 0.42)) if smoothing else 1.0
    weights = {RECURRENT: network * model.recurrent}
    weights |= (
        {"ridge": network * (0.5 if smoothing else 1) * (model.linear != "none")}
        if has_ridge
        else {}
    )
    weights |= {name: (1 - network) * _SHARES[name] for name in smoothing}
    if not (total := sum(weights.values())):
        raise SeqkitError(
            "model.recurrent: it cannot be false without model.linear, model.ets or model.theta"
        )
    return Ensemble({name: weight / total for name, weight in weights.items()})


def fit_ensemble(
    usual: Ensemble, panel: Panel, forecasts: Forecasts, config: ForecastConfig
) -> Ensemble:
    """The loss is MASE where windows are scaled by themselves, and else the scaled MSE."""
    windows, steps = panel.windows, config.output_steps
    every = forecasts.members[:, 0, :steps].size // _MOST_VALUES + 1 | 1
    origins, members = forecasts.origins[::every], forecasts.members[::every, :, :steps]
    truth = windows.future(origins)[:, :steps]
    counts = (~np.isnan(truth)).astype(np.float32)
    if windows.partial:
        units = seasonal_changes(panel) / panel.scales[:, 1]
        counts /= np.where(units > 0, units, 1)[windows.series_of(origins), None].astype(np.float32)
    power = 1 if windows.partial and config.train.loss == "mae" else 2
    truth, held_out = np.nan_to_num(truth), np.maximum(windows.spans[:, 2] - windows.spans[:, 1], 0)
    independent = float((2 * held_out / (steps + 1)).sum()) * truth.shape[2] ** 0.5

    def loss(blended: Array) -> float:
        error = np.mean(np.abs((blended - truth) * counts) ** power)
        return float(independent * np.log(error + 1e-30) / power)

    # Series share their luck, so even thousands of them leave the usual weights some say.
    return usual.fit(
        members, loss, 4 + 0.25 * independent if windows.partial else 0.05, average=True
    )
