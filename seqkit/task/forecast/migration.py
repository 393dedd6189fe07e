"""A forecaster's run of format 1, in which ridge regression was a part of the network's head."""

import numpy as np

from seqkit.arrays import Array
from seqkit.contract.abilities import Saved
from seqkit.task.forecast.intervals import ends_of


def from_format_1(saved: Saved) -> None:
    state, model = saved.state, saved.settings["model"]
    model["stateful"] = saved.settings["train"]["sampling"] == "sequential"
    if model["stateful"]:  # these were allowed, and had no effect
        model |= {"linear": "none", "segment": None, "columns": "together"}
    columns = state["columns"]
    columns["calendar"] = {"unit": columns.pop("clock"), "step": columns.pop("step"), "slots": []}
    columns["ids"] = [*filter(None, [columns.pop("id")])]

    name = "skip" if "skip" in state else "ridge"  # over the steps that the network forecast
    weight, bias = state[f"{name}_weight"], state[f"{name}_bias"]
    if state[name]["joint"]:
        weight = weight.reshape(-1, len(columns["values"]), *bias.shape)
    blend_weight = saved.weights["head.trust"].item() if "head.trust" in saved.weights else 1.0
    state |= {
        "ridge_weight": weight[0] if weight.ndim == 3 and len(weight) == 1 else weight,
        "ridge_bias": bias,
        "weights": {"recurrent": blend_weight, "ridge": 1 - blend_weight},
        "levels": ends_of(saved.settings["data"]["interval"]),
        "quantiles": np.stack([-state["widths"], state["widths"]]),
        "non_negative": [False] * columns["targets"],
        "flat_runs": [0] * len(columns["values"]),
    } | dict.fromkeys(["known", "noise", "learnt"])
    if saved.graph and "head.trust" in saved.weights:
        # With these numbers in it, the old graph gives the recurrent network's share alone.
        for key, fill in (("trust", 1), ("skip_bias", 0), ("skip_weight", 0)):
            old = saved.weights[f"head.{key}"]
            # a name, then the tag of its bytes
            start = max(saved.graph.rfind(f"head.{key}J".encode()), 0)
            changed = saved.graph[start:].replace(
                old.tobytes(), np.full_like(old, fill).tobytes(), 1
            )
            saved.graph = saved.graph[:start] + changed


def weights_from_format_1(saved: Saved) -> dict[str, Array]:
    return {
        name: weight
        for name, weight in saved.weights.items()
        if not name.startswith(("head.skip", "head.trust"))
    }
