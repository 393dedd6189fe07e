"""Forecasts for business data: short series, many series, counts and known futures."""

import numpy as np
import polars as pl
import pytest
from PIL import Image
from statsmodels.tsa.exponential_smoothing.ets import ETSModel
from support import cli, cli_json, train

from seqkit import SeqkitError
from seqkit.task.forecast.smoothing import recursion, smooth

DAYS = np.datetime64("2024-01-01") + np.arange(400)


def column(results, key="values"):
    return np.array([next(iter(result[key].values())) for result in results])


def months(count, seed=0):
    steps = np.arange(count)
    noise = np.random.default_rng(seed).normal(0, 2, count)
    sales = 100 + steps + 20 * np.sin(steps * np.pi / 6) + noise
    times = (np.datetime64("2020-01") + steps).astype("datetime64[D]")
    return pl.DataFrame({"month": times, "sales": sales})


def test_the_smoothing_recursion_agrees_with_statsmodels():
    y, seasons = months(48)["sales"].to_numpy(), 20 * np.sin(np.arange(12) * np.pi / 6)
    alpha, beta, phi, gamma = grid = 0.3, 0.05, 0.9, 0.2
    start = {"initial_level": 99, "initial_trend": 1, "initial_seasonal": seasons}
    form = {"trend": "add", "damped_trend": True, "seasonal": "add", "seasonal_periods": 12}
    model = ETSModel(y, initialization_method="known", **form, **start)
    wanted = model.smooth([alpha, beta, gamma, phi])
    states = np.array([[99]]), np.array([[1]]), seasons[None]
    found = recursion(y[None], *states, np.array(grid)[:, None], False, 11)
    assert found.forecasts[0, 0] == pytest.approx(wanted.forecast(11), rel=1e-4)
    assert found.squares[0, 0] == pytest.approx(np.sum(wanted.resid**2), rel=1e-3)


def test_theta_goes_on_with_half_of_a_lines_slope():
    theta = smooth(np.arange(10.0, 90, 2)[None], 1, 3).theta[0]
    assert theta == pytest.approx([89, 90, 91], abs=0.1)


def test_two_seasons_of_one_series_are_enough():
    whole = months(36)
    results = train("forecast", whole[:24], {"data.horizon": 12}).predict(whole[:24])
    truth = whole["sales"][24:].to_numpy()
    assert np.abs(column(results) - truth).mean() < 9  # last year's values would miss by 12
    assert np.mean((column(results, "lower") < truth) & (truth < column(results, "upper"))) > 0.8


def test_a_new_series_is_named_and_leaves_the_others_alone(caplog):
    long = pl.concat(months(72, seed).with_columns(shop=pl.lit(f"s{seed}")) for seed in range(3))
    both = pl.concat([long, months(72)[-4:].with_columns(shop=pl.lit("new"))])
    settings = {"data.id": "shop", "data.horizon": 6}
    without, model = (train("forecast", data, settings) for data in (long, both))
    assert model.config.data.lookback == without.config.data.lookback
    results = model.predict(both)
    assert {result["id"] for result in results if "note" in result} == {"new"}
    assert "simple forecast for new" in caplog.text
    assert column(results[:18]) == pytest.approx(column(model.predict(long)), rel=1e-5)
    assert {"ets", "theta", "recurrent"} <= model.metrics["test"]["members"].keys()


def test_counts_get_no_negative_forecast_or_bound():
    counts = pl.DataFrame({"day": DAYS, "sold": np.random.default_rng(0).poisson(0.4, 400)})
    results = train("forecast", counts, {"data.horizon": 7}).predict(counts, quantiles=[0.01, 0.99])
    assert column(results, "lower").min() == 0
    assert 0.15 < column(results).mean() < 0.65  # near the mean, where the median would be 0


def test_the_trained_network_alone_learns_a_shape_that_many_series_share():
    rng, steps = np.random.default_rng(0), np.arange(30)
    waves = [
        size * (3 + np.sin(steps * 1.3 + rng.uniform(0, 7))) for size in rng.uniform(1, 999, 80)
    ]
    table = {"id": np.arange(80).repeat(30), "step": np.tile(steps, 80), "y": np.concatenate(waves)}
    settings = {"data.id": "id", "data.time": "step", "data.horizon": 3, "model.hidden": 32}
    metrics = train("forecast", table, settings, epochs=15).metrics
    alone = metrics["test"]["members"]["recurrent"]["mase"]
    assert alone < metrics["baselines"]["seasonal_naive"]["mase"] / 2


@pytest.mark.parametrize("spelling", [(0, 1), ("no", "yes"), ("none", "flyer")])
def test_a_planned_promotion_is_used(spelling):
    rng = np.random.default_rng(0)
    planned = rng.random(400) < 0.2
    table = pl.DataFrame(
        {
            "day": DAYS,
            "sales": 100 + 80 * planned + rng.normal(0, 3, 400),
            "promotion": [spelling[int(each)] for each in planned],
        }
    )
    model = train("forecast", table[:380], {"data.known": "promotion", "data.horizon": 20})
    results = model.predict(table[:380], future=table[380:].drop("sales"))
    assert np.abs(column(results) - 100 - 80 * planned[380:]).max() < 8
    assert (
        model.predict(pl.concat([table[:380], table[380:].drop("sales")], how="diagonal"))
        == results
    )
    with pytest.raises(SeqkitError, match="--future FILE with the columns day, promotion"):
        model.predict(table[:380])


def test_horizon_quantiles_and_plot_from_the_command_line():
    months(60).write_csv("sales.csv")
    model = train("forecast", None, {"data.path": "sales.csv", "data.horizon": 3})
    using = "--model", model.folder, "--input=sales.csv"
    results = cli_json("predict", *using, "--horizon=8", "--quantiles=0.25,0.75", "--plot=a.png")
    assert [results[i]["time"] for i in (0, -1)] == ["2025-01-01", "2025-08-01"]
    usual = model.predict("sales.csv", horizon=8)
    assert (column(usual, "lower") < column(results, "lower")).all()
    assert (31, 119, 180) in {rgb for _, rgb in Image.open("a.png").convert("RGB").getcolors(10**6)}
    assert "flatter" in cli("evaluate", *using).stderr


def test_an_id_in_a_stray_spelling_is_the_same_series():
    clean = months(40).with_columns(shop=pl.lit("Café"))
    typed = clean.with_columns(shop=pl.Series(["Café"] * 38 + ["CAFÉ", "Cafe\u0301"]))
    model = train("forecast", clean, {"data.id": "shop"})
    assert model.predict(typed) == model.predict(clean)
