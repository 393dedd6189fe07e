"""The forecaster's defaults beside statsforecast, each from a file to its forecast."""

import json
import statistics
import sys

import numpy as np
import polars as pl
from harness import SEQKIT, header, main, peer, process, row, sets, spread, train


def by_series(table, column):
    return {
        id: rows[column].to_numpy()
        for (id,), rows in table.partition_by("id", as_dict=True).items()
    }


def scores(history, truth, forecast, season):
    """MASE, coverage and the scaled interval score at 90%, each as a mean over the series."""
    past, wanted = by_series(history, "y"), by_series(truth, "y")
    values, lower, upper = (
        by_series(forecast, f"{name}_y") for name in ("values", "lower", "upper")
    )
    found = []
    for id, y in wanted.items():
        unit = np.abs(past[id][season:] - past[id][:-season]).mean()
        outside = np.maximum(lower[id] - y, 0) + np.maximum(y - upper[id], 0)
        score = upper[id] - lower[id] + 20 * outside
        found.append(
            [np.abs(values[id] - y).mean() / unit, (outside == 0).mean(), score.mean() / unit]
        )
    return np.mean(found, axis=0)


def forecast(path, about, seed, *future):
    """Seconds for `seqkit run` and then `seqkit predict` into ours.csv."""
    settings = {"data.path": path, "data.id": "id", "data.targets": "y", "train.seed": seed}
    run = train("forecast", settings | {f"data.{key}": about[key] for key in ("horizon", "known")})
    predicting = process(
        *SEQKIT,
        "predict",
        f"--model={run['folder']}",
        f"--input={path}",
        "--output=ours.csv",
        *future,
    )
    return run["process"] + predicting.seconds


def panel(options):
    """The last rows of each series. Each cell has seqkit's figure, and then statsforecast's"""
    header("set", "MASE", "ratio", "coverage", "interval score", "seconds")
    ratios, covered = {True: [], False: []}, []
    for folder in sets(options, "forecast"):
        about = json.loads((folder / "about.json").read_text())
        history, truth = (
            pl.read_csv(folder / f"{part}.csv", infer_schema_length=None)
            for part in ("train", "test")
        )
        truth.drop("y").write_csv("future.csv")
        runs = []
        for seed in range(options.repeats):
            seconds = forecast(
                folder / "train.csv", about, seed, *["--future=future.csv"] * bool(about["known"])
            )
            runs.append(
                [*scores(history, truth, pl.read_csv("ours.csv"), about["season"]), seconds]
            )
        _, seconds = peer(
            options,
            "statsforecast_mean",
            folder / "train.csv",
            about["horizon"],
            about["season"],
            "theirs.csv",
        )
        ours, theirs = (
            np.mean(runs, axis=0),
            [*scores(history, truth, pl.read_csv("theirs.csv"), about["season"]), seconds],
        )
        cells = [
            f"{a:{form}} / {b:{form}}"
            for a, b, form in zip(ours, theirs, (".3f", ".0%", ".2f", ".1f"), strict=True)
        ]
        row(folder.name, cells[0], f"{ours[0] / theirs[0]:.3f}", *cells[1:])
        many = history["id"].n_unique() > 1
        ratios[many].append(ours[0] / theirs[0])
        covered += [] if many else [ours[1]]
    for many, found in ratios.items():
        if found:
            print(
                f"\n{'Many series' if many else 'Single series'}: MASE ratio "
                f"{statistics.geometric_mean(found):.3f}"
            )
    print(f"Coverage over the single series: {np.mean(covered or np.nan):.0%}")


def promotions(options):
    """Sales of 100 + 80 * promotion + noise, whose standard deviation is 5"""
    errors = []
    for seed in range(options.repeats):
        rng, days = np.random.default_rng(seed), np.datetime64("2022-01-01") + np.arange(730 + 56)
        promotion, noise = (rng.random(len(days)) < 0.15) * 1, rng.normal(0, 5, len(days))
        table = pl.DataFrame(
            {"id": "a", "time": days, "y": 100 + 80 * promotion + noise, "promotion": promotion}
        )
        table[:730].write_csv("sales.csv")
        table[730:].drop("y").write_csv("future.csv")
        forecast("sales.csv", {"horizon": 56, "known": ["promotion"]}, seed, "--future=future.csv")
        error = (pl.read_csv("ours.csv")["values_y"] - table["y"][730:]).abs().mean()
        errors.append(error / np.abs(noise[730:]).mean())
    print(f"Mean error as a multiple of the noise's own: {spread(errors)}")


def one_series(options):
    """One series of 100 rows, as a multiple of `import torch`"""
    months = np.datetime64("2015-01") + np.arange(100)
    values = (
        100
        + np.arange(100)
        + 20 * np.sin(np.arange(100) * np.pi / 6)
        + np.random.default_rng(0).normal(0, 4, 100)
    )
    pl.DataFrame({"id": "a", "time": months.astype("datetime64[D]"), "y": values}).write_csv(
        "one.csv"
    )
    about = {"horizon": 12, "known": []}
    print(
        spread(
            [
                forecast("one.csv", about, 0)
                / process(sys.executable, "-c", "import torch").seconds
                for _ in range(options.repeats + 2)
            ]
        )
    )


if __name__ == "__main__":
    main(__doc__, [panel, promotions, one_series])
