"""What the baselines share: parameters, sigmoid nodes, and the coding of targets."""

from typing import Any, Self

import numpy as np
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.preprocessing import StandardScaler
from sklearn.utils import Tags, assert_all_finite, check_consistent_length, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from growelm._base import checks
from growelm._base.types import Array, Floats, Seed
from growelm._data.arrays import unmasked
from growelm._data.dask import together
from growelm._targets import Classes, Targets, Values
from growelm._targets.classes import check_labels, decision
from growelm._targets.values import check_values


def least_squares(H: Floats, T: Floats, fit_intercept: bool) -> tuple[Floats, Floats]:
    """B = H†T by the SVD, and the intercept."""
    H_mean, T_mean = H.mean(axis=0) * fit_intercept, T.mean(axis=0) * fit_intercept
    # Centring leaves rounding errors of H's former size, which the cut-off must cover.
    centred = H - H_mean
    shrinkage = max(float(np.linalg.norm(centred)), 1e-300) / (float(np.linalg.norm(H)) or 1.0)
    cutoff = np.finfo(float).eps * max(H.shape) / shrinkage
    B = np.zeros((H.shape[1], T.shape[1]))
    if cutoff < 1:
        B[:] = np.linalg.lstsq(centred, T - T_mean, rcond=cutoff)[0]
    return B, T_mean - H_mean @ B


class Baseline(BaseEstimator):
    _targets: Targets
    nodes_: Floats
    coef_: Floats
    intercept_: Floats

    def __init__(
        self,
        n_nodes: int = 100,
        *,
        scale_inputs: bool = True,
        fit_intercept: bool = True,
        random_state: Seed = None,
    ) -> None:
        self.n_nodes = n_nodes
        self.scale_inputs = scale_inputs
        self.fit_intercept = fit_intercept
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        """Draw the nodes and fit the output weights. If this fails, the estimator is unchanged.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Finite numbers, in a dense table.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            Target values, or one class label for each row.

        Returns
        -------
        self : object
            The fitted estimator.

        Examples
        --------
        >>> from growelm.baselines import BatchELMRegressor
        >>> BatchELMRegressor(3).fit([[0], [1], [2]], [0, 1, 4]).coef_.shape
        (3, 1)
        """
        before = dict(vars(self))
        try:
            checks.check_count(self.n_nodes, "n_nodes")
            for name in ("scale_inputs", "fit_intercept"):
                checks.check_flag(getattr(self, name), name)
            X, y = together(X=X, y=y)
            if y is None:
                validate_data(self, X, y)  # scikit-learn words the refusal
            X = validate_data(self, unmasked(X), dtype=np.float64)
            T = self._code_targets(y)
            check_consistent_length(X, T)
            self._mean, self._scale = np.zeros(X.shape[1]), np.ones(X.shape[1])
            if self.scale_inputs:
                scaler = StandardScaler().fit(X)
                assert_all_finite(scaler.var_, input_name="X's variance")
                self._mean, self._scale = scaler.mean_, scaler.scale_
            X = (X - self._mean) / self._scale
            self.nodes_ = self._draw(X, check_random_state(self.random_state))
            self._solve(self._activate(X), T)
            self.n_nodes_ = self.nodes_.shape[1]
        except BaseException:
            self.__dict__ = before
            raise
        return self

    def predict(self, X: Any) -> Array:
        """Predict the target value or the class of each row.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Rows with the columns seen in `fit`.

        Returns
        -------
        y : ndarray of shape (n_samples,) or (n_samples, n_outputs)
            The predictions.

        Examples
        --------
        >>> from growelm.baselines import BatchELMRegressor
        >>> BatchELMRegressor(random_state=0).fit([[0], [1]], [3, 5]).predict([[1]]).round()
        array([5.])
        """
        outputs = self._outputs(X)
        return self._targets.predictions(outputs)

    def hidden(self, X: Any) -> Floats:
        """Compute the activations of the hidden nodes.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Rows with the columns seen in `fit`.

        Returns
        -------
        hidden : ndarray of shape (n_samples, n_nodes_)
            One column for each node that was kept.

        Examples
        --------
        >>> from growelm.baselines import BatchELMRegressor
        >>> BatchELMRegressor(3).fit([[0], [1]], [3, 5]).hidden([[1]]).shape
        (1, 3)
        """
        check_is_fitted(self)
        X = validate_data(self, unmasked(X), dtype=np.float64, reset=False)
        return self._activate((X - self._mean) / self._scale)

    def _outputs(self, X: Any) -> Floats:
        return self.hidden(X) @ self.coef_ + self.intercept_

    def _draw(self, X: Floats, random: np.random.RandomState) -> Floats:
        """U[−1, 1], a node at a time, so that a larger network begins with a smaller one."""
        return random.uniform(-1, 1, (self.n_nodes, X.shape[1] + 1)).T

    def _activate(self, X: Floats) -> Floats:
        return np.asarray(expit(X @ self.nodes_[:-1] + self.nodes_[-1]))

    def _code_targets(self, y: Any) -> Floats:
        raise NotImplementedError

    def _solve(self, H: Floats, T: Floats) -> None:
        """Set `coef_` and `intercept_`; `nodes_` may be narrowed."""
        raise NotImplementedError


class Regressor(RegressorMixin, Baseline):
    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Compute the coefficient of determination, R².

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
        >>> from growelm.baselines import BatchELMRegressor
        >>> round(BatchELMRegressor().fit([[0], [1]], [3, 5]).score([[0], [1]], [3, 5]), 6)
        1.0
        """
        X, y, sample_weight = together(X=X, y=y, sample_weight=sample_weight)
        return float(super().score(X, check_values(y), sample_weight))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def _code_targets(self, y: Any) -> Floats:
        values = check_values(y)
        self._targets = Values(values.shape[1:])
        return self._targets.ideal_outputs(values)


class Classifier(ClassifierMixin, Baseline):
    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Compute the accuracy.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Rows with the columns seen in `fit`.
        y : array-like of shape (n_samples,)
            The true labels.
        sample_weight : array-like of shape (n_samples,), default=None
            The weights of the rows.

        Returns
        -------
        score : float
            The weighted fraction of rows that are classified correctly.

        Examples
        --------
        >>> from growelm.baselines import BatchELMClassifier
        >>> BatchELMClassifier().fit([[0], [1]], ["no", "yes"]).score([[0], [1]], ["no", "no"])
        0.5
        """
        return float(super().score(*together(X=X, y=y, sample_weight=sample_weight)))

    def decision_function(self, X: Any) -> Floats:
        """Compute the decision scores, which were fitted to targets of ±1.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Rows with the columns seen in `fit`.

        Returns
        -------
        scores : ndarray of shape (n_samples,) or (n_samples, n_classes)
            Two classes share one score, which is positive for `classes_[1]`.

        Examples
        --------
        >>> from growelm.baselines import BatchELMClassifier
        >>> BatchELMClassifier().fit([[0], [1]], ["no", "yes"]).decision_function([[1]]).round()
        array([1.])
        """
        return decision(self._outputs(X))

    def _code_targets(self, y: Any) -> Floats:
        labels = check_labels(y)
        check_classification_targets(labels)
        self.classes_ = np.unique(labels)
        self._targets = Classes(self.classes_.copy())
        return self._targets.ideal_outputs(labels)
