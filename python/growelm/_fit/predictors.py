"""What regressors and classifiers add to an estimator: their targets and their answers."""

import copy
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import Tags

from growelm._base.checks import check_threads
from growelm._base.types import Floats
from growelm._data import dask
from growelm._data.arrays import numeric_array
from growelm._data.containers import as_array
from growelm._data.notices import Notices
from growelm._data.sources import Source
from growelm._fit.estimator import Coding, Estimator, fitted_of
from growelm._model.explanation import Explanation
from growelm._targets import Classes, Labels, Targets, Values
from growelm._targets.classes import (
    class_factors,
    class_totals,
    decision,
    merge_class_totals,
)
from growelm._targets.labels import check_classes_or_labels, is_matrix
from growelm._targets.values import check_values


class Predictor(Estimator):
    def predict(self, X: Any) -> Any:
        """The prediction for each row."""
        return self._answer(X, lambda head: head.targets.predictions)

    def explain(self, X: Any) -> Explanation:
        """How far each column moves each row's outputs from their mean. The shares add up exactly.

        The outputs are the predictions, or their logarithms under the Poisson, gamma and Tweedie
        losses, or a classifier's decision scores.
        """
        check_threads(self.n_threads)
        with Notices() as notices:
            fitted, numbers = self._numbers(X, notices)
            return fitted.explain(numbers, self.n_threads, notices)

    @property
    def feature_importances_(self) -> Floats:
        """Each column's share of the variance of what `explain` gives on the training rows."""
        return fitted_of(self).importances()

    def _to_score(self, X: Any, y: Any, weights: Any) -> tuple[Any, Any, Any]:
        """y, its predictions and the weights, paired and in memory. A Dask X stays where it is."""
        model = self
        if dask.is_dask(X):
            model = copy.copy(self)
            model.n_threads = 1  # Dask's own threads fill the cores
        predicted, y, weights = dask.together(model.predict, X=X, y=y, sample_weight=weights)
        if weights is not None:
            weights = numeric_array(as_array(weights), "sample_weight", ensure_2d=False)
        return as_array(y), as_array(predicted), weights


class Regressor(RegressorMixin):
    _check_y = staticmethod(check_values)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R², as in scikit-learn. Of several quantiles, the middle one is scored."""
        y, predicted, weights = self._to_score(X, y, sample_weight)
        if rising := fitted_of(self).layers.link.rising:
            predicted = predicted[:, rising[len(rising) // 2]]
        return float(r2_score(check_values(y), predicted, sample_weight=weights))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def _find_targets(self, source: Source, known: list[Any] | None) -> tuple[Targets, Coding]:
        earlier = known[0] if known else Values(source.y_shape)
        earlier.check_alike(np.empty((0, *source.y_shape)))
        return earlier, lambda chunk: chunk


class Classifier(ClassifierMixin):
    _check_y = staticmethod(check_classes_or_labels)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of rows that are classified rightly."""
        y, predicted, weights = self._to_score(X, y, sample_weight)
        y = check_classes_or_labels(y) if predicted.ndim == 2 else y
        return float(accuracy_score(y, predicted, sample_weight=weights))

    def decision_function(self, X: Any) -> Any:
        """The network's outputs: (N,) for two classes, and else a column a class or label."""
        return self._answer(X, lambda head: decision)

    def predict_proba(self, X: Any) -> Any:
        """A softmax of the outputs, or a sigmoid for each label, fitted to rows left out."""
        return self._answer(X, lambda head: head.probabilities)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    def _find_targets(self, source: Source, known: list[Any] | None) -> tuple[Targets, Coding]:
        if is_matrix(source.y_shape):
            if self.class_weight is not None:
                raise ValueError("A multi-label y takes no class_weight. Use sample_weight.")
            return Labels(*source.y_shape), lambda chunk: chunk
        totals = source.reduce(class_totals, merge_class_totals)
        for earlier in known or ():
            totals = merge_class_totals(
                totals, (earlier.labels, np.zeros((len(earlier.labels), 2)))
            )
        classes = Classes(totals[0])
        factors = class_factors(self.class_weight, *totals, more_may_come=known is not None)
        return classes, partial(classes.coded, factors)
