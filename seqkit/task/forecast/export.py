"""The exported graph of a forecaster: its network, blended with ridge regression."""

from typing import TYPE_CHECKING, Any

import numpy as np

from seqkit.contract.ensemble import RECURRENT, Ensemble
from seqkit.data.batch import INPUTS, OUTPUT
from seqkit.errors import log
from seqkit.task.forecast.intervals import ends_of
from seqkit.task.forecast.ridge import Ridge
from seqkit.task.forecast.settings import ForecastConfig

if TYPE_CHECKING:
    from seqkit.task.forecast import ForecastTask


def facts(task: ForecastTask) -> dict[str, Any]:
    """What a program needs to know to use the graph."""
    data, zeros = task.config.data, np.zeros((1, *task.intervals.table.shape[1:]))
    lower, upper = task.intervals.quantiles(zeros, np.ones((1, 2, 1, 1)), ends_of(data.interval))[0]
    return {
        "columns": task.columns.values[: task.columns.past],
        "targets": task.target_names,
        "scaler": task.preprocessor.scaler.to_json(),
        "widths": ((upper - lower) / 2).tolist() if task.config.model.scaling == "series" else None,
        "members": exported_weights(task.config, task.ensemble),
        "calendar": task.config.model.calendar,
        "known": task.preprocessor.state()["known"],
        **data.model_dump(include={"lookback", "horizon", "strategy", "interval"}),
    }


def exported_weights(config: ForecastConfig, ensemble: Ensemble) -> dict[str, float]:
    """Smoothing is fitted to each history anew, and a stream holds no window for ridge."""
    names = [RECURRENT] if config.model.stateful else [RECURRENT, "ridge"]
    weights = {name: ensemble.weights.get(name, 0.0) for name in names}
    total = sum(weights.values())
    return {
        name: weight / total if total else float(name == RECURRENT)
        for name, weight in weights.items()
    }


def add_members(
    graph: Any, config: ForecastConfig, ensemble: Ensemble, ridge: Ridge | None
) -> None:
    from onnx import helper, numpy_helper

    weights = exported_weights(config, ensemble)
    if left_out := [
        name for name, weight in ensemble.weights.items() if weight and name not in weights
    ]:
        log.warning(
            f"the file leaves out {' and '.join(left_out)}, so its forecasts differ from those of "
            "`seqkit predict`. A file named NAME.seqkit holds the whole model"
        )

    def node(operator: str, *inputs: Any, **attributes: Any) -> str:
        """Each input is the name of a tensor, or a constant."""
        name = f"ensemble/{len(graph.node)}"
        for i, value in enumerate(inputs):
            if not isinstance(value, str):
                graph.initializer.append(numpy_helper.from_array(np.asarray(value), f"{name}/{i}"))
        names = [
            value if isinstance(value, str) else f"{name}/{i}" for i, value in enumerate(inputs)
        ]
        graph.node.append(helper.make_node(operator, names, [name], **attributes))
        return name

    for each in graph.node:
        each.output[:] = ["network" if name == OUTPUT else name for name in each.output]
    forecast = (
        node("Gather", "network", 0, axis=3) if config.model.scaling == "window" else "network"
    )
    ridge_weight = 1.0 if config.model.linear == "residual" else weights.get("ridge", 0)
    forecast = node("Mul", forecast, np.float32(weights[RECURRENT]))
    if ridge and ridge_weight:
        rows, columns = ridge.reads
        window = node("Slice", INPUTS, [-rows, 0], [2**31, columns], [1, 2])
        linear = node(
            "Add", node("Einsum", window, ridge.weight, equation=ridge.equation), ridge.bias
        )
        forecast = node("Add", forecast, node("Mul", linear, np.float32(ridge_weight)))
    graph.node.append(helper.make_node("Identity", [forecast], [OUTPUT]))
    graph.output[0].type.tensor_type.ClearField("shape")
