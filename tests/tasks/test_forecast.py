import csv

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression
from support import train, wave_table, write_table

import seqkit
from seqkit import SeqkitError
from seqkit.workflows.prepare import prepare

WAVES = wave_table(1500)
SHAPE = {"data.lookback": 24, "data.horizon": 3}


def rows(table, part):
    return {name: values[part] for name, values in table.items()}


def values(results, key="values"):
    return np.array([list(result[key].values()) for result in results])


def job(data, **settings):
    return prepare(seqkit.load_config({"task": "forecast", "data": settings}), {"train": data})


def test_forecasts_come_in_the_datas_units_with_times_and_intervals(forecaster):
    results = forecaster.predict(rows(WAVES, slice(48)))
    assert [(r["step"], r["time"]) for r in results] == [
        (i + 1, WAVES["time"][48 + i]) for i in range(3)
    ]
    assert values(results)[:, 0] == pytest.approx(
        100 + 10 * np.sin(np.arange(48, 51) * np.pi / 6), abs=1.5
    )
    assert (values(results, "lower") < values(results)).all()
    assert (values(results, "upper") > values(results)).all()


def test_a_90_percent_interval_covers_87_to_93_on_new_stationary_data(forecaster):
    assert 0.87 <= forecaster.evaluate(wave_table(3000, seed=1))["coverage"] <= 0.93


def test_columns_are_matched_by_name(forecaster):
    history = rows(WAVES, slice(30))
    shuffled = {
        "FLOW": history["flow"],
        "other": range(30),
        "time": history["time"],
        "Level": history["level"],
    }
    assert forecaster.predict(write_table("history.csv", shuffled, ";")) == forecaster.predict(
        history
    )
    with pytest.raises(SeqkitError, match="no column 'flow'"):
        forecaster.predict({"time": history["time"], "level": history["level"]})
    assert "simple forecast from 10 rows" in forecaster.predict(rows(WAVES, slice(10)))[0]["note"]
    with pytest.raises(SeqkitError, match="trained on steps of 1h"):
        forecaster.predict(rows(WAVES, slice(None, None, 24)))


def test_no_target_is_in_two_parts_and_the_scaler_sees_training_rows_only():
    prepared = job({"x": range(100)}, lookback=10, horizon=4, split=[60, 20, 20])
    mean, spread = prepared.task.preprocessor.scaler.pooled[:, 0]
    assert (mean, spread) == pytest.approx((29.5, np.arange(60).std()))
    for name, wanted in (
        ("train", range(3, 60)),
        ("valid", range(60, 80)),
        ("test", range(80, 100)),
    ):
        windows = prepared.task.encode(prepared.parts[name])
        assert set((windows.future(windows.origins) * spread + mean).round().ravel()) == set(wanted)
        assert len(windows.origins) == len(wanted) - 3


def test_the_baselines_are_what_they_say():
    walk = np.random.default_rng(0).normal(size=2000).cumsum()
    prepared = job({"x": walk}, lookback=4, horizon=1, season=3)
    found = prepared.task.baselines(prepared.parts["test"])
    assert found["last_value"]["mse"] == pytest.approx(np.mean(np.diff(walk)[-200:] ** 2), rel=1e-4)
    assert found["seasonal_naive"]["mae"] == pytest.approx(
        np.abs(walk[3:] - walk[:-3])[-200:].mean(), rel=1e-4
    )

    windows = np.lib.stride_tricks.sliding_window_view(np.array(WAVES["level"]), 13)
    linear = LinearRegression().fit(windows[:1188, :-1], windows[:1188, -1])
    wanted = np.mean((linear.predict(windows[-150:, :-1]) - windows[-150:, -1]) ** 2)
    prepared = job({"x": WAVES["level"]}, lookback=12)
    assert prepared.task.baselines(prepared.parts["test"])["ridge"]["mse"] == pytest.approx(
        wanted, rel=0.03
    )
    assert prepared.config.data.season == 12


@pytest.mark.parametrize("sampling", ["shuffled", "sequential"])
@pytest.mark.parametrize("strategy", ["direct", "recursive"])
def test_rolling_forecasts_metrics_predict_and_streams_all_agree(sampling, strategy):
    settings = SHAPE | {
        "data.strategy": strategy,
        "data.targets": ["level"],
        "data.inputs": ["flow"],
    }
    model, recording = train("forecast", WAVES, settings, sampling=sampling), rows(WAVES, slice(40))
    metrics = seqkit.evaluate(model, recording, output="rolling.csv")["data"]
    with open("rolling.csv") as file:
        lines = list(csv.DictReader(file))
    assert len(lines) == (40 - 24 - 2) * 3
    assert (lines[0]["origin"], lines[0]["time"]) == (WAVES["time"][23], WAVES["time"][24])
    assert float(lines[0]["truth_level"]) == WAVES["level"][24]
    errors = np.array([float(line["values_level"]) - float(line["truth_level"]) for line in lines])
    assert metrics["mse"] == pytest.approx(np.mean(errors**2), rel=1e-3)
    assert metrics["per_step"]["mae"] == pytest.approx(
        np.abs(errors).reshape(-1, 3).mean(0), rel=1e-3
    )

    whole = model.predict(rows(WAVES, slice(37)))
    assert values(whole)[:, 0] == pytest.approx(
        [float(line["values_level"]) for line in lines[-3:]], abs=1e-3
    )
    stream = model.stream()
    fed = [stream.update({"flow": WAVES["flow"][i], "level": WAVES["level"][i]}) for i in range(37)]
    assert [bool(each) for each in fed] == [False] * 23 + [True] * 14
    assert values(fed[-1]) == pytest.approx(values(whole), abs=1e-3)


def test_a_stateful_stream_reads_one_row_a_step_and_keeps_the_clock(
    stateful_forecaster, monkeypatch
):
    stream, sizes = stateful_forecaster.stream(rows(WAVES, slice(700))), []
    call = type(stateful_forecaster.engine).run
    monkeypatch.setattr(
        type(stateful_forecaster.engine),
        "run",
        lambda *a: sizes.append(a[1]["inputs"].shape) or call(*a),
    )
    results = stream.update([WAVES["level"][700], None])
    assert sizes == [(1, 1, 2)]
    assert results[0]["time"] == WAVES["time"][701]
    with pytest.raises(SeqkitError, match="level, flow"):
        stream.update({"level": 1})


def test_an_input_only_column_is_used_but_not_forecast():
    cause = np.random.default_rng(0).normal(size=900)
    data = {"cause": cause[1:], "effect": cause[:-1]}
    model = train("forecast", data, {"data.lookback": 4, "data.inputs": ["cause"]})
    assert list(model.metrics["test"]["per_column"]) == ["effect"]
    assert model.metrics["test"]["scaled_mse"] < 0.01


def test_the_network_finds_what_ridge_cannot():
    chaos = [0.3]
    for _ in range(2500):
        chaos.append(3.9 * chaos[-1] * (1 - chaos[-1]))
    metrics = train(
        "forecast", {"x": chaos}, {"data.lookback": 4, "model.hidden": 32}, epochs=10
    ).metrics
    assert metrics["test"]["mse"] < metrics["baselines"]["ridge"]["mse"] / 5


def test_series_of_unlike_size_share_one_model():
    level = np.array(WAVES["level"][:400])
    data = {"shop": ["small"] * 400 + ["large"] * 400, "sales": [*level, *level * 1000]}
    results = train("forecast", data, SHAPE | {"data.id": "shop"}).predict(data)
    assert [result["id"] for result in results] == ["small"] * 3 + ["large"] * 3
    assert values(results[3:], "upper") == pytest.approx(
        values(results[:3], "upper") * 1000, rel=1e-3
    )


def test_filled_values_are_not_scored_and_never_give_nan(forecaster):
    gappy = rows(WAVES, slice(40))
    gappy["level"] = [*gappy["level"][:30], *[None] * 10]
    assert np.isfinite(values(forecaster.predict(gappy))).all()
    lines = list(forecaster.task.details(forecaster.engine, forecaster.read(gappy)[0]))
    errors = [x["values"]["level"] - x["truth"]["level"] for x in lines if x["truth"]["level"]]
    assert len(errors) == 6 + 5 + 4
    assert forecaster.evaluate(gappy)["per_column"]["level"]["mae"] == pytest.approx(
        np.abs(errors).mean(), rel=1e-3
    )


def test_too_few_rows_are_refused():
    with pytest.raises(SeqkitError, match=r"data\.lookback"):
        train("forecast", {"x": range(30)}, {"data.lookback": 28, "model.scaling": "series"})


def test_fine_tuning_keeps_a_stateful_model_stateful(stateful_forecaster):
    tuned = train("forecast", wave_table(600, seed=3), init_from=stateful_forecaster.folder)
    assert (
        tuned.metrics["test"]["scaled_mse"]
        < stateful_forecaster.metrics["test"]["scaled_mse"] * 1.5
    )
    with pytest.raises(SeqkitError, match=r"train\.sampling"):
        train("forecast", WAVES, init_from=stateful_forecaster.folder, sampling="shuffled")
