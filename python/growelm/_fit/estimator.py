"""The life of an estimator: read rows, fit in turn, swap in the result, and answer from it."""

import os
import threading
import weakref
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, TypeVar, dataclass_transform

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from growelm._base.checks import check_threads
from growelm._base.types import Array, Floats
from growelm._data import dask
from growelm._data.containers import Rows
from growelm._data.frames import Names, Table, check_names
from growelm._data.notices import Notices, warn
from growelm._data.sources import Chunk, Source
from growelm._features.column_readers import refuse_infinities
from growelm._features.encoding import Encoding
from growelm._fit.notebook import NotebookDisplay
from growelm._model.fitted import Fitted
from growelm._model.head import ValueHead
from growelm._model.layers import What
from growelm._model.network import Network, layers_of
from growelm._targets import Targets, Values

Model = TypeVar("Model")
Coding = Callable[[Chunk], Chunk]
MethodOf = Callable[[Any], Callable[[Floats], Array]]  # of a head
Answer = Callable[[Fitted, Rows, int | None, Notices], Any]

# A lock in the estimator itself could be neither pickled nor cloned.
_TURNS = weakref.WeakKeyDictionary[Any, Any]()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_TURNS.clear)


@cache
def _stand_in(name: str) -> Any:
    """scikit-learn's validation writes on an estimator, and names its class in messages."""
    return type(name, (RegressorMixin, BaseEstimator), {})


@dataclass_transform(eq_default=False)
def with_parameters(cls: type[Model]) -> type[Model]:
    """A dataclass's constructor. The defaults leave the class, which in scikit-learn holds none."""
    cls = dataclass(eq=False, repr=False, match_args=False)(cls)
    for name in vars(cls).keys() & vars(cls)["__dataclass_fields__"].keys():
        delattr(cls, name)
    return cls


class Estimator(NotebookDisplay):
    network_: Network
    n_nodes_: int
    stop_reason_: str
    _fitted: Fitted

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_fitted")

    def _turn(self) -> Any:
        """Held by whatever replaces the fitted state. Predictions need no turn."""
        return _TURNS.setdefault(self, threading.RLock())

    def __setattr__(self, name: str, value: Any) -> None:
        if name in ("classes_", "network_"):
            raise AttributeError(f"{name} is set by fit, and cannot be assigned.")
        super().__setattr__(name, value)

    def _check_columns(self, table: Table, y: Any = "no_validation", *, reset: bool = False) -> Any:
        """scikit-learn's checks of the columns. Returns the copy of the state that they ran on."""
        state = _stand_in(type(self).__name__)()
        vars(state).update(vars(self))
        like = np.empty((0, table.shape[1]))
        if table.names is None:
            if table.frame is not None:  # it may mix their types
                like = table.frame.to_native()
        elif (known := vars(state).pop("feature_names_in_", None)) is not None and not reset:
            check_names(table.names, tuple(known))
        elif not reset:
            name = type(self).__name__
            warn(f"X has feature names, but {name} was fitted without feature names", UserWarning)
        validate_data(state, like, y, reset=reset, skip_check_array=True)
        return state

    def _names(self, table: Table, y: Any, *, reset: bool) -> Names | None:
        needs_y = self.__sklearn_tags__().target_tags.required
        state = self._check_columns(table, y if needs_y else "no_validation", reset=reset)
        return table.names if reset else state._fitted.feature_names

    def _numbers(self, X: Any, notices: Notices) -> tuple[Fitted, Rows]:
        """The model as it is now, and X as its layers take it."""
        table = fitted_of(self).layers.encoding.reader.open(X, estimator=self)
        fitted = self._fitted_for(table)
        return fitted, read_numbers(fitted.layers.encoding, table, notices)

    def _fitted_for(self, table: Table) -> Fitted:
        fitted: Fitted = self._check_columns(table)._fitted
        if fitted.feature_names is None:  # an old file may have the names only in its network
            check_names(table.names, fitted.layers.encoding.names)
        return fitted

    def _answer(self, X: Any, method_of: MethodOf | None, what: What = "predict") -> Any:
        """X → numbers → the layers' outputs → a method of the head."""
        if type(X) is dict and method_of and what == "predict":  # every microsecond counts
            layers, head = (fitted := fitted_of(self)).layers, fitted.head
            outputs = layers.compiled.predict_few(layers.encoding.reader.row_numbers(X))
            if outputs is not None:
                return method_of(head)(outputs)

        def answer(fitted: Fitted, numbers: Rows, threads: int | None, notices: Notices) -> Any:
            convert = method_of(fitted.head) if method_of else None
            return fitted.layers.answer(what, numbers, threads, notices, convert)

        return self._for_rows(X, answer)

    def _for_rows(self, X: Any, answer: Answer) -> Any:
        """On a Dask X it is lazy."""
        check_threads(self.n_threads)
        if dask.is_dask(X):
            is_plain = not fitted_of(self).layers.encoding.takes_missing
            fitted = self._fitted_for(dask.columns_of(X, numeric=is_plain))
            network = Fitted(fitted.layers, fitted.head)  # the workers need no factor
            return dask.map_rows(partial(_answer_block, answer, network), X)
        with Notices() as notices:
            return answer(*self._numbers(X, notices), self.n_threads, notices)

    def _find_targets(self, source: Source, known: list[Any] | None) -> tuple[Targets, Coding]:
        """What y is, and how its rows are coded. A stream gives the targets that it knows of."""
        raise NotImplementedError

    def _check_parameters(self) -> object:
        raise NotImplementedError


def read_numbers(encoding: Encoding, table: Table, notices: Notices) -> Rows:
    """A table that may have gaps is refused here for an infinity, by its column's name."""
    numbers = encoding.reader.numbers_from(table, notices)
    if encoding.takes_missing:
        refuse_infinities(numbers, encoding.label)
    return numbers


def _answer_block(answer: Answer, fitted: Fitted, block: Any) -> Any:
    encoding = fitted.layers.encoding
    with Notices() as notices:
        table = encoding.reader.open(block, ensure_min_samples=0)
        return answer(fitted, read_numbers(encoding, table, notices), 1, notices)


# How files, exports and plots reach an estimator's state.


def fitted_of(model: Any) -> Fitted:
    if isinstance(model, Network):
        return Fitted(layers_of(model), ValueHead(Values(model.intercept.shape)))
    if not isinstance(model, Estimator):
        names = "ELMRegressor, ELMClassifier, ELMTransformer, AutoELMRegressor, AutoELMClassifier"
        raise TypeError(f"Expected {names} or Network; got {type(model).__name__}.")
    if not model.__sklearn_is_fitted__():
        check_is_fitted(model)  # scikit-learn words the refusal
    return model._fitted


def fitted_with_numbers(model: Estimator, X: Any) -> tuple[Fitted, Rows]:
    with Notices() as notices:
        fitted, numbers = model._numbers(X, notices)
        fitted.layers.encoding.reader.tell_if_far(numbers, notices)
    return fitted, numbers


def check_parameters(model: Estimator) -> None:
    model._check_parameters()


def adopt(model: Estimator, fitted: Fitted) -> None:
    """One step under the GIL: no thread sees half a model, and a failed fit changes nothing."""
    model.__dict__.update(shown := fitted.attributes(), _fitted=fitted)
    for name in {"feature_names_in_", "columns_"} - shown.keys():
        model.__dict__.pop(name, None)
