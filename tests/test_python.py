"""Data frames, scikit-learn and notebooks."""

import logging
import pickle
import random
from datetime import date
from pathlib import Path

import nbclient
import nbformat
import numpy as np
import pandas as pd
import polars as pl
import pytest
import torch
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import check_estimator
from support import LABELLED, ROOT, sensor_windows, train

from seqkit.sklearn import SequenceClassifier, SequenceRegressor

TEXTS, LABELS = map(list, zip(*LABELLED, strict=True))
SMALL = {"hidden": 16, "epochs": 10, "settings": {"train.threads": 1}}


@pytest.mark.parametrize("estimator", [SequenceClassifier, SequenceRegressor])
def test_scikit_learns_estimator_checks(estimator):
    results = check_estimator(estimator(**SMALL), on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 40


def test_a_search_over_a_pipeline_writes_and_prints_nothing(capfd):
    codes = np.unique(LABELS, return_inverse=True)[1] * 10
    pipeline = make_pipeline(FunctionTransformer(np.char.lower), SequenceClassifier(**SMALL))
    search = GridSearchCV(pipeline, {"sequenceclassifier__cell": ["gru"]}, cv=2).fit(TEXTS, codes)
    assert search.best_score_ > 0.9
    assert pickle.loads(pickle.dumps(search)).predict(["ROSTINI"]).tolist() == [20]
    assert not any(Path().iterdir())
    assert capfd.readouterr() == ("", "")


def test_sequences_of_any_length_go_to_an_estimator():
    fitted = clone(SequenceClassifier(**SMALL)).fit(*sensor_windows(60))
    assert fitted.score(*sensor_windows(40, seed=1)) > 0.9


def test_training_leaves_the_caller_as_it_was():
    def surroundings():
        states = (
            random.getstate(),
            np.random.get_state()[1].tolist(),
            torch.get_rng_state().tolist(),
        )
        logs = [(log.level, log.handlers[:]) for log in map(logging.getLogger, (None, "seqkit"))]
        return states, logs, torch.get_num_threads()

    before = surroundings()
    train("classify", (TEXTS, LABELS), threads=torch.get_num_threads() + 1)
    assert surroundings() == before


def test_a_frame_comes_back_of_the_kind_that_went_in(classifier):
    frame = pd.DataFrame({"text": ["rostov", "rostini"]}, index=[7, 9])
    assert classifier.predict_frame(frame)["label"].to_dict() == {7: "North", 9: "West"}
    found = classifier.predict_frame(pl.DataFrame(frame.to_dict("list")), top=1)
    assert found["top_1_label"].to_list() == ["North", "West"]


def test_a_forecast_frame_has_real_dates():
    days = pd.date_range("2024-01-01", periods=60)
    sales = pd.Series(np.arange(60.0) % 7, days, name="sales")
    model = train("forecast", sales, {"data.horizon": 2})
    assert model.predict_frame(sales)["time"].tolist() == [*pd.date_range("2024-03-01", periods=2)]
    frame = pl.DataFrame({"day": days.date.tolist(), "sales": sales.tolist()})
    assert model.predict_frame(frame)["time"][0] == date(2024, 3, 1)


def test_hidden_states_are_those_of_the_torch_module(classifier):
    network, (steps,) = classifier.network(), classifier.embed(["ab"], pooled=False)
    ids = torch.tensor([[2, *classifier.task.vocab.encode("ab"), 3]])
    wanted = network.backbone.rnn(network.input(ids))[0][:, 0].detach().numpy()
    assert steps == pytest.approx(wanted, abs=1e-5)
    assert classifier.embed(["ab", "rostini"])[0] == pytest.approx(wanted.mean(0), abs=1e-5)


def test_the_notebook_runs_and_its_results_show_themselves():
    notebook = nbformat.read(ROOT / "examples/notebook.ipynb", 4)
    nbclient.NotebookClient(notebook, resources={"metadata": {"path": "."}}).execute()
    shown = [
        output["data"].get("text/html", "")
        for cell in notebook.cells
        for output in cell.get("outputs", ())
        if output["output_type"] == "execute_result"
    ]
    model, frame, comparison, _, forecast = shown
    assert "accuracy" in model
    assert "phone" in frame
    assert "gru" in comparison
    assert "<img" in forecast
