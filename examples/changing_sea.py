"""Online learning: replay a ship's motion while the sea changes, and plot two models' errors.

seqkit run ship
python examples/changing_sea.py runs/ship data/ship-changing-sea.csv
"""

import argparse
import json
import shutil
import tempfile
import time
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import seqkit

parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("model", type=Path)
parser.add_argument("recording", type=Path)
parser.add_argument("--change", type=int, default=2000, help="the row at which the sea changes")
parser.add_argument("--rate", type=float, default=100, help="rows a second; the ship gives 2")
parser.add_argument("--plot", default="changing-sea.png")
options = parser.parse_args()

frozen = seqkit.load(options.model)
table = np.genfromtxt(options.recording, delimiter=",", names=True)
rows = np.column_stack([table[name] for name in frozen.task.columns.values])
horizon, spread = frozen.config.data.horizon, rows[: options.change].std(axis=0)


def error(forecast, row):
    if not forecast:
        return np.nan
    values = np.array([list(step["values"].values()) for step in forecast])
    return np.mean(((values - rows[row + 1 : row + 1 + horizon]) / spread) ** 2)


errors, versions = {"frozen": [], "learning": []}, []
with tempfile.TemporaryDirectory() as runs:  # a copy, so that the replay leaves the model alone
    shutil.copytree(frozen.folder, Path(runs, "001"))
    with seqkit.Service(runs, learn=True) as service:
        fixed, stream, began = frozen.stream(), service.open_stream(), time.monotonic()
        for row, observation in enumerate(rows[:-horizon]):
            version, forecast = service.observe(stream, [observation])
            errors["learning"].append(error(forecast, row))
            errors["frozen"].append(error(fixed.update(observation), row))
            versions.append(int(version))
            time.sleep(max(0, began + row / options.rate - time.monotonic()))

figure = Figure((8, 3.6), dpi=130, layout="tight")
axes = figure.subplots()
for name, each in errors.items():
    axes.plot(np.arange(199, len(each)), np.convolve(each, np.ones(200) / 200, "valid"), label=name)
switches = np.flatnonzero(np.diff(versions))
axes.plot(switches, np.zeros(len(switches)), "k^", markersize=4, label="new version")
axes.axvline(options.change, color="grey", linestyle=":", label="the sea changes")
axes.set(xlabel="row", ylabel="scaled MSE, last 200 rows")
axes.legend(loc="upper left")
figure.savefig(options.plot)

parts = {"before": slice(options.change - horizon), "after": slice(options.change, None)}
means = {when: {n: np.nanmean(e[part]) for n, e in errors.items()} for when, part in parts.items()}
print(json.dumps(means | {"new versions": len(switches)}))
