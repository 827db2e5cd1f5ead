"""What regressors and classifiers add to an estimator: their targets and their answers."""

import copy
from functools import partial
from typing import Any, overload

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import Tags

from growelm._base.checks import check_threads
from growelm._base.types import Array, DaskCollection, Floats, Tensor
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
    @overload
    def predict(self, X: Tensor | DaskCollection) -> Any: ...
    @overload
    def predict(self, X: object) -> Array: ...
    def predict(self, X: Any) -> Array | Any:
        """Predict the target value, the class or the labels of each row.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Rows with the columns seen in `fit`. If those had names, one row may be a dict, which is
            much faster than a DataFrame. A Dask collection gives a lazy Dask array.

        Returns
        -------
        y : ndarray of shape (n_samples,) or (n_samples, n_outputs)
            The predictions. A list of quantiles gives one column for each. `ELMRegressor` and
            `ELMClassifier` return a tensor for a tensor, unless the class labels are not numbers.

        Examples
        --------
        >>> from growelm import ELMRegressor
        >>> X, y = [[x] for x in range(50)], [2 * x for x in range(50)]
        >>> ELMRegressor(20, random_state=0).fit(X, y).predict([[10], [30]]).round().tolist()
        [20.0, 60.0]
        """
        return self._answer(X, lambda head: head.targets.predictions)

    def explain(self, X: Any) -> Explanation:
        """Split each row's output into a base value and an additive contribution of each column.

        The output is the prediction, its logarithm under the Poisson, gamma and Tweedie losses, or
        a classifier's decision score. The contributions resemble SHAP values, but are not exact
        Shapley values.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Rows with the columns seen in `fit`.

        Returns
        -------
        explanation : Explanation
            A record of `values` (n_samples, n_features, n_outputs), `base_values` (n_outputs,) and
            `feature_names`. The outputs equal `base_values + values.sum(axis=1)`.

        Examples
        --------
        >>> from sklearn.datasets import load_diabetes
        >>> from growelm import ELMRegressor
        >>> X, y = load_diabetes(return_X_y=True)
        >>> ELMRegressor(20, random_state=0).fit(X, y).explain(X[:5]).values.shape
        (5, 10, 1)
        """
        check_threads(self.n_threads)
        with Notices() as notices:
            fitted, numbers = self._numbers(X, notices)
            return fitted.explain(numbers, self.n_threads, notices)

    @property
    def feature_importances_(self) -> Floats:
        """Each column's share of the variance of the `explain` values, of shape (n_features,).

        The shares sum to 1, unless the model is constant. They are estimated on a sample of the
        training rows, or on synthetic rows that resemble them.
        """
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
        """Compute the coefficient of determination, R². Of several quantiles, the middle is used.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Rows with the columns seen in `fit`.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            The true values.
        sample_weight : array-like of shape (n_samples,), default=None
            The weights of the rows.

        Returns
        -------
        score : float
            R², averaged over the outputs. The best possible value is 1.

        Examples
        --------
        >>> from growelm import ELMRegressor
        >>> X, y = [[x] for x in range(50)], [2 * x for x in range(50)]
        >>> round(ELMRegressor(20, random_state=0).fit(X, y).score(X, y), 2)
        1.0
        """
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
        """Compute the accuracy. A multi-label row is correct only if all of its labels are.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Rows with the columns seen in `fit`.
        y : array-like of shape (n_samples,) or (n_samples, n_labels)
            The true labels.
        sample_weight : array-like of shape (n_samples,), default=None
            The weights of the rows.

        Returns
        -------
        score : float
            The weighted fraction of rows that are classified correctly.

        Examples
        --------
        >>> from growelm import ELMClassifier
        >>> X, y = [[x] for x in range(50)], ["low"] * 25 + ["high"] * 25
        >>> ELMClassifier(5, random_state=0).fit(X, y).score([[5], [45]], ["low", "low"])
        0.5
        """
        y, predicted, weights = self._to_score(X, y, sample_weight)
        y = check_classes_or_labels(y) if predicted.ndim == 2 else y
        return float(accuracy_score(y, predicted, sample_weight=weights))

    @overload
    def decision_function(self, X: Tensor | DaskCollection) -> Any: ...
    @overload
    def decision_function(self, X: object) -> Floats: ...
    def decision_function(self, X: Any) -> Floats | Any:
        """Compute the decision scores, which are the outputs of the network.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The rows, as in `predict`.

        Returns
        -------
        scores : ndarray of shape (n_samples,) or (n_samples, n_classes)
            Two classes share one score, which is positive for `classes_[1]`.

        Examples
        --------
        >>> from growelm import ELMClassifier
        >>> X, y = [[x] for x in range(50)], ["low"] * 25 + ["high"] * 25
        >>> model = ELMClassifier(5, random_state=0).fit(X, y)
        >>> model.classes_.tolist(), (model.decision_function([[5], [45]]) > 0).tolist()
        (['high', 'low'], [True, False])
        """
        return self._answer(X, lambda head: decision)

    @overload
    def predict_proba(self, X: Tensor | DaskCollection) -> Any: ...
    @overload
    def predict_proba(self, X: object) -> Floats: ...
    def predict_proba(self, X: Any) -> Floats | Any:
        """Estimate the probability of each class, or of each label.

        They are a softmax of the decision scores, or a sigmoid for each label, calibrated on
        validation rows or on leave-one-out predictions.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The rows, as in `predict`.

        Returns
        -------
        probabilities : ndarray of shape (n_samples, n_classes)
            The columns are in the order of `classes_`.

        Examples
        --------
        >>> from growelm import ELMClassifier
        >>> X, y = [[x] for x in range(50)], ["low"] * 25 + ["high"] * 25
        >>> ELMClassifier(5, random_state=0).fit(X, y).predict_proba([[5]]).round().tolist()
        [[0.0, 1.0]]
        """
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
