"""The life of an estimator: read rows, fit in turn, swap in the result, and answer from it."""

import os
import threading
import weakref
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import Any, TypeVar

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from growelm._base.checks import check_threads
from growelm._base.types import Array, Floats
from growelm._data import dask
from growelm._data.frames import Names, Table, check_names
from growelm._data.notices import Notices, warn
from growelm._data.sources import Chunk, Source
from growelm._features.encoding import Encoding
from growelm._model.explanation import Explanation
from growelm._model.fitted import Fitted
from growelm._model.head import ValueHead
from growelm._model.network import Network, layers_of
from growelm._targets import Classes, Targets, Values
from growelm._targets.classes import (
    check_labels,
    class_factors,
    class_totals,
    decision,
    merge_class_totals,
)
from growelm._targets.values import check_values

Model = TypeVar("Model", bound="Estimator")
Coding = Callable[[Chunk], Chunk]

# By the estimator's id: a lock in the estimator could be neither pickled nor cloned.
_TURNS: dict[int, Any] = {}
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_TURNS.clear)


@cache
def _stand_in(name: str) -> Any:
    """scikit-learn's validation writes on an estimator, and names its class in messages."""
    return type(name, (RegressorMixin, BaseEstimator), {})


class Estimator(BaseEstimator):
    _fitted: Fitted

    def predict(self, X: Any) -> Any:
        """The prediction for each row."""
        return self._answer(X, lambda head: head.targets.predictions)

    def explain(self, X: Any) -> Explanation:
        """How far each column moves each row's outputs from their mean. The shares add up exactly.

        The outputs are the predictions, or their logarithms under the Poisson loss, or a
        classifier's decision scores.
        """
        check_threads(self.n_threads)
        with Notices() as notices:
            fitted, numbers = self._numbers(X, notices)
            return fitted.explain(numbers, self.n_threads, notices)

    @property
    def feature_importances_(self) -> Floats:
        """Each column's share of the variance of what `explain` gives on typical rows."""
        return fitted_of(self).importances()

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_fitted")

    def _store_parameters(self, given: dict[str, Any]) -> None:
        """`given` is the constructor's `locals()`."""
        for name, value in given.items():
            if value is not self:
                setattr(self, name, value)

    def _turn(self) -> Any:
        """Held by whatever replaces the fitted state. Predictions need no turn."""
        lock = threading.RLock()
        if _TURNS.setdefault(id(self), lock) is lock:
            weakref.finalize(self, _TURNS.pop, id(self), None)
        return _TURNS[id(self)]

    def _adopt(self, fitted: Fitted) -> None:
        """One step under the GIL: no thread sees half a model, and a failed fit changes nothing."""
        self.__dict__.update(fitted.attributes(), _fitted=fitted)
        if fitted.feature_names is None:
            self.__dict__.pop("feature_names_in_", None)

    def __setattr__(self, name: str, value: Any) -> None:
        """Classes or a network that a user assigns, as to rename the classes, are then in use."""
        fitted = vars(self).get("_fitted")
        if fitted and name == "classes_":
            self._fitted = replace(
                fitted, head=replace(fitted.head, targets=Classes(np.array(value)))
            )
        elif fitted and name == "network_":
            self._fitted = fitted.with_layers(layers_of(value))
        super().__setattr__(name, value)

    def _check_columns(self, table: Table, y: Any = "no_validation", *, reset: bool = False) -> Any:
        """scikit-learn's checks of the columns. Returns the copy of the state that they ran on."""
        state = _stand_in(type(self).__name__)()
        vars(state).update(vars(self))
        like = np.empty((0, table.shape[1]))
        if table.names is None:
            like = (
                like if table.frame is None else table.frame.to_native()
            )  # it may mix their types
        elif (known := vars(state).pop("feature_names_in_", None)) is not None and not reset:
            check_names(table.names, tuple(known))
        elif not reset:
            name = type(self).__name__
            warn(f"X has feature names, but {name} was fitted without feature names", UserWarning)
        validate_data(state, like, y, reset=reset, skip_check_array=True)
        return state

    def _names(self, table: Table, y: Any, *, reset: bool) -> Names | None:
        state = self._check_columns(table, y, reset=reset)
        return table.names if reset else state._fitted.feature_names

    def _numbers(self, X: Any, notices: Notices) -> tuple[Fitted, Array]:
        """The model as it is now, and X as its layers take it."""
        table = fitted_of(self).layers.encoding.reader.open(X, estimator=self)
        fitted = self._check_columns(table)._fitted
        if fitted.feature_names is None:  # an old file may have the names only in its network
            check_names(table.names, fitted.layers.encoding.names)
        return fitted, self._read(fitted.layers.encoding, table, notices)

    def _answer(self, X: Any, method_of: Callable[[Any], Callable[[Floats], Array]]) -> Any:
        """X → numbers → the layers' outputs → a method of the head."""
        check_threads(self.n_threads)
        with Notices() as notices:
            fitted, numbers = self._numbers(X, notices)
            outputs = fitted.layers.run("predict", numbers, self.n_threads, notices)
        return method_of(fitted.head)(outputs)

    def _read(self, encoding: Encoding, table: Table, notices: Notices) -> Array:
        return encoding.reader.numbers_from(table, notices)

    def _to_score(self, X: Any, y: Any, weights: Any) -> tuple[Any, Any, Any]:
        """y, its predictions and the weights, paired and in memory."""
        X, y, weights = dask.together(X=X, y=y, sample_weight=weights)
        return y, self.predict(X), weights

    def _check_parameters(self) -> object:
        raise NotImplementedError


class Regressor(RegressorMixin):
    _check_y = staticmethod(check_values)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R², as in scikit-learn."""
        y, predicted, weights = self._to_score(X, y, sample_weight)
        return float(r2_score(y, predicted, sample_weight=weights))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def _find_targets(self, source: Source, known: list[Any] | None) -> tuple[Targets, Coding]:
        """What y is, and how its rows are coded. A stream gives the targets that it knows of."""
        earlier = known[0] if known else Values(source.y_shape)
        earlier.check_alike(np.empty((0, *source.y_shape)))
        return earlier, lambda chunk: chunk


class Classifier(ClassifierMixin):
    _check_y = staticmethod(check_labels)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of rows that are classified rightly."""
        y, predicted, weights = self._to_score(X, y, sample_weight)
        return float(accuracy_score(y, predicted, sample_weight=weights))

    def decision_function(self, X: Any) -> Any:
        """The network's outputs: (N,) for two classes, and (N, classes) for more."""
        return self._answer(X, lambda head: decision)

    def predict_proba(self, X: Any) -> Any:
        """A softmax of the outputs, with its sharpness fitted to rows that were left out."""
        return self._answer(X, lambda head: head.probabilities)

    def _find_targets(self, source: Source, known: list[Any] | None) -> tuple[Targets, Coding]:
        totals = source.reduce(class_totals, merge_class_totals)
        for earlier in known or ():
            totals = merge_class_totals(totals, (earlier.labels, np.zeros(len(earlier.labels))))
        classes = Classes(totals[0])
        factors = class_factors(self.class_weight, *totals, more_may_come=known is not None)
        return classes, partial(classes.coded, factors)


# How files, exports and plots reach an estimator's state.


def fitted_of(model: Any) -> Fitted:
    if isinstance(model, Network):
        return Fitted(layers_of(model), ValueHead(Values(model.intercept.shape)))
    if not isinstance(model, Estimator):
        names = "ELMRegressor, ELMClassifier, AutoELMRegressor, AutoELMClassifier"
        raise TypeError(f"Expected {names} or Network; got {type(model).__name__}.")
    if not model.__sklearn_is_fitted__():
        check_is_fitted(model)  # scikit-learn words the refusal
    return model._fitted


def fitted_with_numbers(model: Estimator, X: Any) -> tuple[Fitted, Array]:
    with Notices() as notices:
        fitted, numbers = model._numbers(X, notices)
        fitted.layers.encoding.reader.tell_if_far(numbers, notices)
    return fitted, numbers


def check_parameters(model: Estimator) -> None:
    model._check_parameters()


def adopt(model: Estimator, fitted: Fitted) -> None:
    model._adopt(fitted)
