"""`ELMRegressor` and `ELMClassifier`."""

from collections.abc import Iterator
from dataclasses import KW_ONLY
from typing import Any, overload

import numpy as np

from growelm._base.types import Array, Tensor
from growelm._data.containers import as_array, like
from growelm._data.sources import Source
from growelm._fit.estimator import Coding, fitted_with_numbers, with_parameters
from growelm._fit.predictors import Classifier, Predictor, Regressor
from growelm._model.stages import staged_outputs
from growelm._plain.base import PlainELM
from growelm._targets import Classes, Labels, Targets
from growelm._targets.classes import ClassWeight, check_labels


class PlainPredictor(PlainELM, Predictor):
    @overload
    def staged_predict(self, X: Tensor) -> Iterator[Any]: ...
    @overload
    def staged_predict(self, X: object) -> Iterator[Array]: ...
    def staged_predict(self, X: Any) -> Iterator[Array | Any]:
        """Yield the predictions of `truncate(n)` for n = 1, 2, ..., `n_nodes_`.

        All stages together cost about n_samples·`n_nodes_`² operations.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The rows to predict.

        Yields
        ------
        y : ndarray of shape (n_samples,) or (n_samples, n_outputs)
            The predictions with one more node. A tensor X gives tensors.

        Examples
        --------
        >>> from growelm import ELMRegressor
        >>> X, y = [[x] for x in range(50)], [2 * x for x in range(50)]
        >>> [each.shape for each in ELMRegressor(3, random_state=0).fit(X, y).staged_predict(X)]
        [(50,), (50,), (50,)]
        """
        fitted, numbers = fitted_with_numbers(self, X)
        stages = staged_outputs(fitted, numbers, self.n_threads)
        return (like(numbers, fitted.head.targets.predictions(stage)) for stage in stages)


@with_parameters
class ELMRegressor(Regressor, PlainPredictor):
    """Extreme learning machine (ELM) for regression on numeric data, with one output or many.

    The hidden layer grows one random node at a time, and the output weights are the exact ridge
    solution. For text, dates, missing values or an automatic size, use `AutoELMRegressor`.

    Parameters
    ----------
    max_nodes : int, default=100
        The maximum number of hidden nodes, not counting the intercept.
    n_candidates : int, default=10
        Each new node is the best of this many random ones (up to a million). 1 is the classic ELM.
    target_error : float, default=None
        Stop at this training RMSE, in the target's units, or at this weighted misclassification
        rate.
    step : int, default=1
        `target_error` is checked at multiples of this many nodes, and at the end.
    solver : {"auto", "cholesky", "qr", "greville", "schur"}, default="auto"
        How the least-squares solution is updated. "auto" uses the fastest that stays accurate.
    alpha : float or "auto", default="auto"
        The L2 penalty on the output weights, as in `Ridge`. "auto" chooses it after growth, by
        generalised cross-validation.
    activation : {"sigmoid", "tanh", "relu", "sine", "gaussian"}, default="sigmoid"
        The activation function. "gaussian" is the radial basis function exp(−b·‖x − w‖²).
    sampler : {"auto", "uniform", "data"}, default="auto"
        How nodes are drawn: scaled to the number of features, from U[−1, 1], or guided by the data.
    scale_inputs : "auto" or bool, default="auto"
        True standardises every column, and False none. "auto" standardises too, but compresses long
        tails and outliers, and avoids inflating columns that are mostly zero.
    fit_intercept : bool, default=True
        Whether to fit an intercept. It is never penalised.
    dtype : {"float64", "float32", "int16"}, default="float64"
        The precision of the hidden layer; "int16" applies only while fitting. Results are float64.
    warm_start : bool, default=False
        If True, `fit` keeps the scaling, nodes and seed, solves on the new data, and adds nodes.
    random_state : int or RandomState, default=None
        Seeds the random draws. Pass an integer for a reproducible fit.
    n_threads : int, default=None
        None follows `OMP_NUM_THREADS`, threadpoolctl's OpenMP limit and the CPUs allowed at the
        time of each call. -1 uses all of those CPUs.
    verbose : bool, default=False
        Show a progress bar with the nodes tried and the error so far. It does not change the model.
    forgetting : float, default=1.0
        Each `partial_fit` first multiplies the weight of all earlier rows by this factor, in (0,
        1].
    screening : "auto" or None, default="auto"
        "auto" may rank candidates by a fast estimate of their error reduction; None computes it
        exactly. The output weights are exact least squares either way.
    direct_links : bool, default=False
        Also connect the scaled features to the output layer, as in an RVFL network.

    Attributes
    ----------
    network_ : Network
        The fitted network, with its weights and the preprocessing of X.
    n_nodes_ : int
        The number of hidden nodes, which may be zero. Direct links do not count.
    stop_reason_ : {"max_nodes", "target_error", "rank"}
        Why growth stopped. "rank" means that 100 draws in a row were linearly dependent, or, with
        `alpha="auto"` and over 256 nodes, that there are as many nodes as distinct rows.
    solver_ : str
        The solver that finished the last fit. It is "qr" if the requested one lost accuracy.
    dtype_ : str
        The precision of that solver. It is wider than `dtype` if `dtype` would have cost accuracy.
    alpha_ : float
        The L2 penalty used. With `alpha=0` it is tiny but positive if nodes from an earlier fit are
        linearly dependent on the new rows.
    train_error_path_ : ndarray of shape (n_nodes_,)
        Entry i is the training RMSE with i + 1 nodes, under the penalty used during growth.
    n_features_in_ : int
        The number of columns of X.
    feature_names_in_ : ndarray of shape (n_features,)
        The column names, if X had names that are all strings.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from growelm import ELMRegressor
    >>> X, y = load_diabetes(return_X_y=True)
    >>> model = ELMRegressor(max_nodes=20, random_state=0).fit(X, y)
    >>> model.predict(X).shape, model.score(X, y) > 0.4, model.feature_importances_.shape
    ((442,), True, (10,))
    """

    _: KW_ONLY
    screening: str | None = "auto"
    direct_links: bool = False

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> "ELMRegressor":
        """Learn from one more batch, so that the output weights are those of all rows so far.

        An earlier `fit` fixes the scaling and the nodes. Without one, they may change until
        max(200, 2·`max_nodes`) rows have arrived. If the call fails, the model is unchanged.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            A batch of numeric rows, as in `fit`.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            Its target values.
        sample_weight : array-like of shape (n_samples,), default=None
            Non-negative weights. An integer weight has the effect of repeating the row.

        Returns
        -------
        self : object
            The fitted estimator.

        Examples
        --------
        >>> from sklearn.datasets import load_diabetes
        >>> from growelm import ELMRegressor
        >>> X, y = load_diabetes(return_X_y=True)
        >>> model = ELMRegressor(20, random_state=0).partial_fit(X[:300], y[:300])
        >>> model.partial_fit(X[300:], y[300:]).n_nodes_
        20
        """
        return self._partial_fit(X, y, sample_weight, None)


@with_parameters
class ELMClassifier(Classifier, PlainPredictor):
    """Extreme learning machine (ELM) for binary, multiclass or multi-label classification.

    It is an `ELMRegressor` fitted to targets of ±1, with one output for two classes, and otherwise
    one for each class or label. If a class is rare and `alpha="auto"`, the outputs are then turned
    into logits by Platt scaling. For text, dates or missing values, use `AutoELMClassifier`.

    It also has the fitted attributes of `ELMRegressor`, with `train_error_path_` on the ±1 targets.

    Parameters
    ----------
    max_nodes : int, default=100
        The maximum number of hidden nodes, not counting the intercept.
    n_candidates : int, default=10
        Each new node is the best of this many random ones (up to a million). 1 is the classic ELM.
    target_error : float, default=None
        Stop at this training RMSE, in the target's units, or at this weighted misclassification
        rate.
    step : int, default=1
        `target_error` is checked at multiples of this many nodes, and at the end.
    solver : {"auto", "cholesky", "qr", "greville", "schur"}, default="auto"
        How the least-squares solution is updated. "auto" uses the fastest that stays accurate.
    alpha : float or "auto", default="auto"
        The L2 penalty on the output weights, as in `Ridge`. "auto" chooses it after growth, by
        generalised cross-validation.
    activation : {"sigmoid", "tanh", "relu", "sine", "gaussian"}, default="sigmoid"
        The activation function. "gaussian" is the radial basis function exp(−b·‖x − w‖²).
    sampler : {"auto", "uniform", "data"}, default="auto"
        How nodes are drawn: scaled to the number of features, from U[−1, 1], or guided by the data.
    scale_inputs : "auto" or bool, default="auto"
        True standardises every column, and False none. "auto" standardises too, but compresses long
        tails and outliers, and avoids inflating columns that are mostly zero.
    fit_intercept : bool, default=True
        Whether to fit an intercept. It is never penalised.
    dtype : {"float64", "float32", "int16"}, default="float64"
        The precision of the hidden layer; "int16" applies only while fitting. Results are float64.
    warm_start : bool, default=False
        If True, `fit` keeps the scaling, nodes and seed, solves on the new data, and adds nodes.
    random_state : int or RandomState, default=None
        Seeds the random draws. Pass an integer for a reproducible fit.
    n_threads : int, default=None
        None follows `OMP_NUM_THREADS`, threadpoolctl's OpenMP limit and the CPUs allowed at the
        time of each call. -1 uses all of those CPUs.
    verbose : bool, default=False
        Show a progress bar with the nodes tried and the error so far. It does not change the model.
    forgetting : float, default=1.0
        Each `partial_fit` first multiplies the weight of all earlier rows by this factor, in (0,
        1].
    class_weight : dict or "balanced", default=None
        Weights of the classes, for a y that is not multi-label. "balanced" gives each class the
        same total, but only (n / 8)² of it to a class of n < 8 rows, if two classes have 8 or more.
    screening : "auto" or None, default="auto"
        "auto" may rank candidates by a fast estimate of their error reduction; None computes it
        exactly. The output weights are exact least squares either way.
    direct_links : bool, default=False
        Also connect the scaled features to the output layer, as in an RVFL network.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted class labels, or the column numbers of a multi-label y.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from growelm import ELMClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> model = ELMClassifier(max_nodes=20, random_state=0).fit(X, y)
    >>> model.predict(X[:2]).tolist(), model.predict_proba(X).shape, model.score(X, y) > 0.9
    ([0, 0], (150, 3), True)
    """

    _: KW_ONLY
    class_weight: ClassWeight = None
    screening: str | None = "auto"
    direct_links: bool = False

    def partial_fit(
        self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None
    ) -> "ELMClassifier":
        """Learn from one more batch, as `ELMRegressor.partial_fit` does.

        `class_weight="balanced"` is not supported here; pass a dict.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            A batch of numeric rows, as in `fit`.
        y : array-like of shape (n_samples,) or (n_samples, n_labels)
            Its class labels, or a matrix of 0 and 1.
        classes : array-like of shape (n_classes,), default=None
            Classes to include before they occur. A new class may appear in any batch without it.
        sample_weight : array-like of shape (n_samples,), default=None
            Non-negative weights. An integer weight has the effect of repeating the row.

        Returns
        -------
        self : object
            The fitted estimator.

        Examples
        --------
        >>> from growelm import ELMClassifier
        >>> model = ELMClassifier(2, random_state=0).partial_fit([[1], [2]], ["ant", "bee"])
        >>> model.partial_fit([[3]], ["cat"]).classes_.tolist()
        ['ant', 'bee', 'cat']
        """
        if self.class_weight == "balanced":
            raise ValueError(
                "class_weight='balanced' is not supported by partial_fit, which never sees all "
                "rows. Give a dict, for example from sklearn.utils.compute_class_weight."
            )
        announced: Targets | None = None
        if classes is not None:
            announced = Classes(np.unique(check_labels(as_array(classes))))
        return self._partial_fit(X, y, sample_weight, announced)

    def _find_targets(self, source: Source, known: list[Any] | None) -> tuple[Targets, Coding]:
        if known and isinstance(known[0], Labels):
            known[0].check_alike(np.empty((0, *source.y_shape)))
        labels, coding = super()._find_targets(source, known)
        if not isinstance(labels, Labels):
            return labels, coding
        was_single = hasattr(self, "_fitted") and known and known[0] != labels
        places = list(range(labels.n_outputs))
        if was_single or any(
            each != labels and each.labels.tolist() != places for each in known or ()
        ):
            raise ValueError(
                f"y is a matrix of {labels.n_outputs} labels, so the earlier rows must have had "
                "the same, and classes, if given, must be their column numbers."
            )
        return labels, coding
