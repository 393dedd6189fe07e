"""The check that a plugin's author runs."""

import json
import math
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from seqkit.inference.model import Model, load
from seqkit.jsontext import as_json
from seqkit.recipes import Overrides, Recipe, load_config
from seqkit.store.run import GRAPH
from seqkit.workflows.prepare import prepare
from seqkit.workflows.run import run


def check_task(recipe: Recipe, overrides: Overrides = (), *, needs_onnx: bool = True) -> None:
    """Train a small model briefly, then raise AssertionError unless it behaves as the core expects.

    The saved model must repeat its metrics, and give the same JSON results twice over, after a
    move, on torch and on ONNX Runtime, and for each input alone as in a batch.
    """
    brief = {"model": {"hidden": 16}, "train": {"epochs": 2}}
    config = load_config(recipe, overrides).with_defaults(brief)
    with tempfile.TemporaryDirectory() as scratch:
        trained = run(config, out=Path(scratch, "run"), progress=False)
        valid = prepare(config).parts["valid"]
        inputs = trained.task.sample_inputs(valid)
        _expect(len(inputs) > 0, "sample_inputs gave nothing to predict for")
        results = trained.predict(inputs)
        assert_same(json.loads(as_json(results)), results, "results are not plain JSON")
        assert_same(trained.predict(inputs), results, "a second prediction differs")

        model = load(trained.folder.rename(Path(scratch, "moved")))
        _expect(GRAPH in model.run.names or not needs_onnx, "the network did not export to ONNX")
        assert_same(model.predict(inputs), results, "the reloaded model differs")
        assert_same(load(model.folder, "cpu").predict(inputs), results, "torch and ONNX differ")
        measured = Model(model.run.measured())
        again = measured.task.evaluate(measured.engine, valid)
        assert_same(again, model.metrics["valid"], "the saved model does not repeat its metrics")
        if model.task.independent_inputs:
            alone = [model.predict([one])[0] for one in inputs]
            assert_same(_unnamed(alone), _unnamed(results), "inputs differ alone and in a batch")


def _unnamed(results: list[dict[str, Any]]) -> list[dict[str, Any]]:
    return [result | {"input": None} for result in results]  # it may be a position in the batch


def _expect(condition: bool, problem: str) -> None:
    if not condition:
        raise AssertionError(problem)


def assert_same(got: Any, wanted: Any, problem: str) -> None:
    """Equal JSON, but for rounding in the real numbers."""
    if isinstance(wanted, dict) and isinstance(got, dict) and got.keys() == wanted.keys():
        got, wanted = [got[key] for key in wanted], list(wanted.values())
    if isinstance(wanted, list) and isinstance(got, list) and len(got) == len(wanted):
        for one, other in zip(got, wanted, strict=True):
            assert_same(one, other, problem)
        return
    numbers = isinstance(got, float | np.floating) and isinstance(wanted, float | np.floating)
    close = numbers and math.isclose(got, wanted, rel_tol=1e-3, abs_tol=1e-4)
    _expect(close or got == wanted, f"{problem}: {got!r} instead of {wanted!r}")
