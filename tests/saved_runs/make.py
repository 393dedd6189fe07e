"""Write a small run of each task in the current format: python tests/saved_runs/make.py

Run it when the format's number goes up, or a job is added here. Existing folders stay as they are.
"""

import json
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

import numpy as np
from support import (
    JOINT,
    LABELLED,
    POEM,
    chinese,
    sensor_windows,
    spellings,
    train,
    trip_intents,
    trips,
    wave_table,
)

from seqkit.store.run import FORMAT

history = wave_table(12, seed=1)
images = np.random.default_rng(0).random((40, 8, 8)).round(2)
SHAPE = {"data.lookback": 8, "data.horizon": 2}
NUMBER = {"data.target": "number"}
JOBS = {
    "classify": ("classify", LABELLED[:45], {}, ["Rostov", "", "a☃ez"]),
    "classify-words": ("classify", trip_intents(40), {}, ["Sail to Åbo", ""]),
    "classify-labels": ("classify", [(x, [y, x[0]]) for x, y in LABELLED[:45]], {}, ["Rostov"]),
    "classify-number": (
        "classify",
        [(x, len(x) / 7) for x, _ in LABELLED[:45]],
        NUMBER,
        ["Rostov"],
    ),
    "tag": ("tag", trips(40), {}, ["Fly from Åbo to New York", ""]),
    "transduce": ("transduce", spellings(40), {}, ["cecha", ""]),
    "hanzi": ("hanzi", chinese(60), {}, ["woaizhongg", "xian"]),
    "joint": (JOINT, {"intent": trip_intents(40), "slots": trips(40)}, {}, ["go to oslo"]),
    "names": ("names", LABELLED[:45], {}, ["Ślusarini", "Ana de Martinez"]),
    "lm": ("lm", POEM[:40], {"model.markov": 0}, ["the c", ""]),
    "lm-ngrams": ("lm", POEM[:40], {}, ["the c", ""]),
    "pinyin": ("pinyin", ["ni3 hao3 ma", "wo3 hen3 hao3"] * 20, {}, ["nǐ h", "你"]),
    "forecast": ("forecast", wave_table(200), SHAPE, history),
    "forecast-long": ("forecast", wave_table(200), SHAPE | {"model.scaling": "series"}, history),
    "forecast-stateful": (
        "forecast",
        wave_table(200),
        SHAPE | {"train.sampling": "sequential"},
        history,
    ),
    "vectors": ("vectors", sensor_windows(40), {"model.projection": 4}, [[[0, 1], [1, 0], [2, 0]]]),
    "vectors-convolutions": (
        "vectors",
        sensor_windows(40),
        {"model.projection": 4, "model.convolutions": 168},
        [[[0, 1], [1, 0], [2, 0]]],
    ),
    "vectors-images": (
        "vectors",
        (images, [0, 1] * 20),
        {"model.projection": 4, "data.images": True},
        images[:1].tolist(),
    ),
}

for name, (task, data, settings, inputs) in JOBS.items():
    folder = Path(__file__).with_name(f"format-{FORMAT}") / name
    if folder.exists():
        continue
    small = {"model.hidden": 4} | (
        {} if task in ("forecast", "vectors") else {"model.embedding": 4}
    )
    model = train(task, data, small | settings, out=folder)
    expected = {"inputs": inputs, "results": model.predict(inputs)}
    folder.with_suffix(".json").write_text(json.dumps(expected) + "\n")
