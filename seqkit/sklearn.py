"""Estimators for scikit-learn. They train in memory, and write and print nothing."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    check_array,
    check_consistent_length,
    check_is_fitted,
    column_or_1d,
    validate_data,
)

from seqkit.arrays import Array
from seqkit.contract.parts import Result
from seqkit.errors import SeqkitError, collecting_notices
from seqkit.inference.model import Model
from seqkit.recipes import load_config
from seqkit.workflows.prepare import prepare


class _SequenceEstimator(BaseEstimator):  # type: ignore[misc]
    """A parameter that is None is chosen from the data. `settings` takes any others, by dotted key.

    The inputs are texts, a frame of text columns, an array [examples, steps] or [examples, steps,
    features], or a list of sequences of any length.
    """

    def __init__(
        self,
        task: str | None = None,
        cell: str | None = None,
        hidden: int | None = None,
        layers: int | None = None,
        dropout: float | None = None,
        epochs: int | None = None,
        lr: float | None = None,
        settings: Mapping[str, Any] | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.task, self.settings, self.random_state = task, settings, random_state
        self.cell, self.hidden, self.layers, self.dropout = cell, hidden, layers, dropout
        self.epochs, self.lr = epochs, lr

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.three_d_array = tags.input_tags.string = True
        return tags

    def _fit(self, inputs: list[Any], labels: list[Any], target: str) -> Self:
        SeqkitError.unless_installed("torch", "training")
        from seqkit.workflows.train import train_in_memory

        check_consistent_length(inputs, labels)
        if len(inputs) < 3:
            raise SeqkitError(f"{len(inputs)} samples are too few to train and validate on")
        seed = self.random_state
        seed = seed if isinstance(seed, int) else int(check_random_state(seed).randint(2**31))
        named = {
            f"model.{key}": getattr(self, key) for key in ("cell", "hidden", "layers", "dropout")
        }
        named |= {"train.epochs": self.epochs, "train.lr": self.lr}
        settings = {"data.target": target, "data.seed": seed, "train.seed": seed, "report": False}
        settings |= {key: value for key, value in named.items() if value is not None}
        task = self.task or ("classify" if isinstance(inputs[0], str) else "vectors")
        config = load_config({"task": task}, settings | dict(self.settings or {}))
        with collecting_notices():
            self.model_ = Model(train_in_memory(prepare(config, {"train": (inputs, labels)})))
        return self

    def _predict(self, X: Any, **options: Any) -> list[Result]:
        inputs = self._inputs(X, reset=False)
        with collecting_notices():
            results = self.model_.task.predict(self.model_.engine, inputs, **options)
        for result in results if not self.model_.task.takes_text else ():
            if "error" in result:
                raise SeqkitError(f"example {result['input']}: {result['error']}")
        return results

    def _inputs(self, X: Any, reset: bool) -> list[Any]:
        """Texts, or arrays [steps, ...]."""
        if isinstance(X, str):
            raise SeqkitError("X must hold several texts; put a single one in a list")
        if isinstance(X, list | tuple) and len({np.shape(each) for each in X}) > 1:
            return [np.asarray(each, float) for each in X]
        head = np.asarray(X[:100] if isinstance(X, list | tuple) else X, object)
        if head.ndim and any(isinstance(cell, str) for cell in head[:100].flat):
            if head.ndim == 2:
                validate_data(self, X, reset=reset, skip_check_array=True)
            rows = np.asarray(X, object).reshape(len(X), -1)
            return [" ".join(filter(None, map(_text, row))) for row in rows]
        if head.ndim == 1 and len(head) and np.ndim(head[0]):  # a column of sequences
            return [np.asarray(each, float) for each in X]
        if head.ndim > 2:
            return [*check_array(X, allow_nd=True, ensure_all_finite="allow-nan")]
        return [*validate_data(self, X, reset=reset, ensure_all_finite="allow-nan")[:, :, None]]


class SequenceClassifier(ClassifierMixin, _SequenceEstimator):  # type: ignore[misc]
    """One label for each text or sequence. The trained `seqkit.Model` is `model_`."""

    def fit(self, X: Any, y: Any) -> Self:
        inputs, y = self._inputs(X, reset=True), _column(y)
        check_classification_targets(y)
        self.classes_, codes, counts = np.unique(y, return_inverse=True, return_counts=True)
        self.class_prior_ = counts / counts.sum()
        if len(self.classes_) < 2:
            raise SeqkitError("y has one class, and a classifier needs two")
        return self._fit(inputs, codes.tolist(), "label")

    def predict_proba(self, X: Any) -> Array:
        """A text that the model cannot read gets the classes' shares of the training data."""
        check_is_fitted(self)
        results = self._predict(X, top=len(self.classes_))
        probs = np.zeros((len(results), len(self.classes_)))
        for row, result in zip(probs, results, strict=True):
            for entry in result["top"]:
                row[int(entry["label"])] = entry["probability"]
        return np.where(probs.any(axis=1, keepdims=True), probs, self.class_prior_)

    def predict(self, X: Any) -> Array:
        likeliest = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[likeliest])


class SequenceRegressor(RegressorMixin, _SequenceEstimator):  # type: ignore[misc]
    """A number for each text or sequence. The trained `seqkit.Model` is `model_`."""

    def fit(self, X: Any, y: Any) -> Self:
        inputs, y = self._inputs(X, reset=True), _column(y).astype(float)
        self.mean_ = float(y.mean())
        return self._fit(inputs, y.tolist(), "number")

    def predict(self, X: Any) -> Array:
        """A text that the model cannot read gets the mean of the training data."""
        check_is_fitted(self)
        values = (result["value"] for result in self._predict(X))
        return np.array([self.mean_ if value is None else value for value in values])


def _column(y: Any) -> Array:
    if y is None:
        raise SeqkitError("this estimator requires y to be passed, but the target y is None")
    return np.asarray(column_or_1d(check_array(y, ensure_2d=False, dtype=None), warn=True))


def _text(cell: Any) -> str:
    is_missing = cell is None or str(cell) in ("nan", "<NA>", "NaT")
    return cell if isinstance(cell, str) else "" if is_missing else str(cell)
