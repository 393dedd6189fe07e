"""The quality of the forecast and vectors defaults. Only paths, split and shape are set."""

from harness import ROOT, header, main, mean, row, train

ETT_SPLIT = {"data.split": [8640, 2880, 2880]}


def forecast_rows(jobs, options):
    header(
        "data", "lookback", "horizon", "scaled MSE", "ridge", "last value", "coverage", "seconds"
    )
    for path, lookback, horizon, settings in jobs:
        shape = {"data.path": path, "data.lookback": lookback, "data.horizon": horizon}
        runs = [
            train("forecast", shape | settings | {"train.seed": s}) for s in range(options.repeats)
        ]
        error, coverage = (
            [run["test"][name] for run in runs] for name in ("scaled_mse", "coverage")
        )
        baselines = (
            f"{runs[0]['baselines'][name]['scaled_mse']:.5f}" for name in ("ridge", "last_value")
        )
        seconds = mean([run["process"] for run in runs], 0)
        row(path.name, lookback, horizon, mean(error, 5), *baselines, mean(coverage, 3), seconds)


def long_window(options):
    """ETTh1 from 720 rows"""
    forecast_rows([(options.data / "series/ETTh1.csv", 720, 96, ETT_SPLIT)], options)


def forecasts(options):
    """Other shapes and series"""
    ett, trials = options.data / "series/ETTh1.csv", options.data / "series/ship-simulated.csv"
    jobs = [(ett, *shape, ETT_SPLIT) for shape in ((10, 1), (96, 24), (336, 192))]
    jobs += [(ROOT / "data/weather.csv", 96, 24, {}), (ROOT / "data/ship.csv", 64, 10, {})]
    forecast_rows([*jobs, (trials, 64, 10, {"data.id": "ship_speed_kn"})], options)


def vectors(options):
    """Sequences of vectors"""
    folder = options.data / "vectors"
    vowels = {
        f"data.{key}": folder / f"JapaneseVowels_{part}.ts"
        for key, part in (("path", "TRAIN"), ("test_path", "TEST"))
    }
    header("data", "accuracy", "seconds")
    for name, paths in (
        ("MNIST", {"data.path": folder / "mnist.npz"}),
        ("JapaneseVowels", vowels),
        ("bundled digits", {"data.path": ROOT / "data/digits.npz"}),
    ):
        runs = [train("vectors", paths | {"train.seed": seed}) for seed in range(options.repeats)]
        row(
            name,
            mean([run["test"]["accuracy"] for run in runs]),
            mean([run["process"] for run in runs], 0),
        )


if __name__ == "__main__":
    main(__doc__, [long_window, forecasts, vectors])
