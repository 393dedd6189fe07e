"""A text classifier's run of format 1, in which the members were parts of the head."""

import math

import numpy as np

from seqkit.arrays import Array
from seqkit.contract.abilities import Saved
from seqkit.data.vocab import Vocab
from seqkit.encoders.text import BOUNDARIES


def settings_and_state(saved: Saved) -> None:
    model, state = saved.settings["model"], saved.state
    model.setdefault("markov", 0)
    saved.settings["data"]["layout"] = {"text": state["column"]}
    state["members"] = [
        "recurrent",
        *["linear"] * bool(model["ngrams"]),
        *["ngram_lm"] * bool(model["markov"]),
    ]
    state |= {
        "label_type": "str",
        "spelling": Vocab().to_json(),
        "characters": Vocab(specials=BOUNDARIES).to_json(),
    }


def weights(saved: Saved) -> dict[str, Array]:
    old = dict(saved.weights)
    new = {
        name.replace("head.chains.", "members.0.ngram_lm."): old.pop(name)
        for name in [*old]
        if name.startswith("head.chains.")
    }
    if new:
        new["members.0.ngram_lm.counts"] = np.array(saved.state["counts"], np.float32)
    if "head.table" in old:  # a row for each bucket, perhaps of low rank, times 2 / sqrt(steps)
        table, factors = old.pop("head.table"), old.pop("head.factors")
        table = table @ old.pop("head.spread.weight").T if "head.spread.weight" in old else table
        new["members.0.linear.bias"] = old.pop(
            "head.spread.bias", np.zeros(table.shape[1], np.float32)
        )
        bag = {
            "factors": factors,
            "rows": np.arange(1, len(table) + 1, dtype=np.int32),
            "idf": np.minimum(np.arange(len(table) + 1, dtype=np.float32), 1),
            "table": np.pad(table * 2 * math.sqrt(len(factors)), ((1, 0), (0, 0))),
        }
        new |= {f"members.0.linear.bags.0.{name}": array for name, array in bag.items()}
    return old | new
