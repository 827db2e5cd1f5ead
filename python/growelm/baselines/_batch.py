"""Batch ELM (Huang, Zhu and Siew, 2006): one pseudoinverse, for one size."""

from growelm._base.types import Floats
from growelm.baselines._base import Baseline, Classifier, Regressor, least_squares


class _Batch(Baseline):
    def _solve(self, H: Floats, T: Floats) -> None:
        self.coef_, self.intercept_ = least_squares(H, T, self.fit_intercept)


class BatchELMRegressor(Regressor, _Batch):
    """The classic extreme learning machine: unpenalised least squares on random sigmoid nodes.

    Parameters
    ----------
    n_nodes : int, default=100
        The number of random hidden nodes drawn.
    scale_inputs : bool, default=True
        Whether to standardise the columns.
    fit_intercept : bool, default=True
        Whether to fit an intercept.
    random_state : int or RandomState, default=None
        Seeds the random draws. Pass an integer for a reproducible fit.

    Attributes
    ----------
    n_nodes_ : int
        The number of nodes kept.
    nodes_ : ndarray of shape (n_features + 1, n_nodes_)
        Each node's weights on the scaled features, with its bias in the last row.
    coef_ : ndarray of shape (n_nodes_, n_outputs)
        The output weights.
    intercept_ : ndarray of shape (n_outputs,)
        The intercept of each output.
    n_features_in_ : int
        The number of columns of X.
    feature_names_in_ : ndarray of shape (n_features,)
        The column names, if X had names that are all strings.

    Examples
    --------
    >>> from growelm.baselines import BatchELMRegressor
    >>> model = BatchELMRegressor(10, random_state=0).fit([[0], [1], [2], [3]], [0, 1, 4, 9])
    >>> model.hidden([[1.5]]).shape
    (1, 10)
    """


class BatchELMClassifier(Classifier, _Batch):
    """Classification by `BatchELMRegressor` on targets of ±1, with its attributes and `classes_`.

    Parameters
    ----------
    n_nodes : int, default=100
        The number of random hidden nodes drawn.
    scale_inputs : bool, default=True
        Whether to standardise the columns.
    fit_intercept : bool, default=True
        Whether to fit an intercept.
    random_state : int or RandomState, default=None
        Seeds the random draws. Pass an integer for a reproducible fit.

    Examples
    --------
    >>> from growelm.baselines import BatchELMClassifier
    >>> model = BatchELMClassifier(10, random_state=0).fit([[0], [1], [2], [3]], [0, 0, 1, 1])
    >>> model.decision_function([[1.5]]).shape
    (1,)
    """
