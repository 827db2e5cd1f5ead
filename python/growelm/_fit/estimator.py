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
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from growelm._base.checks import check_threads
from growelm._base.types import Array, Floats
from growelm._data import dask
from growelm._data.frames import Table, column_names
from growelm._data.sources import Chunk, Source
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
            self._fitted = replace(fitted, layers=layers_of(value))
        super().__setattr__(name, value)

    def _check_columns(self, X: Any, y: Any = "no_validation", *, reset: bool = False) -> Any:
        """scikit-learn's checks of the columns. Returns the copy of the state that they ran on."""
        state = _stand_in(type(self).__name__)()
        vars(state).update(vars(self))
        validate_data(
            state,
            dask.empty_like(X) if dask.is_dask(X) else X,
            y,
            reset=reset,
            skip_check_array=True,
        )
        return state

    def _names(self, X: Any, y: Any, *, reset: bool) -> tuple[str, ...] | None:
        names = getattr(self._check_columns(X, y, reset=reset), "feature_names_in_", None)
        return None if names is None else tuple(names)

    def _numbers(self, X: Any) -> tuple[Fitted, Array]:
        """The model as it is now, and X as its layers take it."""
        fitted_of(self)
        table = self._read(X := dask.in_memory(X))
        fitted = self._check_columns(X)._fitted
        # Old scikit-learn can miss the names of a Polars frame.
        names = column_names(X) if fitted.feature_names is None else None
        return fitted, fitted.layers.encoding.numbers_from(table, names)

    def _answer(self, X: Any, method_of: Callable[[Any], Callable[[Floats], Array]]) -> Any:
        """X → numbers → the layers' outputs → a method of the head."""
        check_threads(self.n_threads)
        fitted, numbers = self._numbers(X)
        return method_of(fitted.head)(fitted.layers.run("predict", numbers, self.n_threads))

    # What a plain or an automatic estimator supplies.

    def _check_parameters(self) -> object:
        raise NotImplementedError

    def _read(self, X: Any) -> Table:
        raise NotImplementedError


class Regressor(RegressorMixin):
    _check_y = staticmethod(check_values)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def _find_targets(self, source: Source, known: list[Any] | None) -> tuple[Targets, Coding]:
        """What y is, and how its rows are coded. A stream gives the targets that it knows of."""
        found = Values(source.y_shape)
        earlier = known[0] if known else found
        if found.n_outputs != earlier.n_outputs:
            raise ValueError(
                f"y has {found.n_outputs} outputs, but the earlier rows had {earlier.n_outputs}."
            )
        return earlier, lambda chunk: chunk


class Classifier(ClassifierMixin):
    _check_y = staticmethod(check_labels)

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
    return model._numbers(X)


def check_parameters(model: Estimator) -> None:
    model._check_parameters()


def adopt(model: Estimator, fitted: Fitted) -> None:
    model._adopt(fitted)
