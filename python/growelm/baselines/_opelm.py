"""OP-ELM (Miche and others, 2010): rank many Gaussian nodes, and keep the best leading few."""

import numpy as np
from scipy.spatial.distance import cdist, pdist

from growelm._base.types import Floats
from growelm.baselines._base import Baseline, Classifier, Regressor, least_squares
from growelm.baselines._selection import leave_one_out_path, rank_columns, standardised

_DISTANCE_SAMPLE = 300  # rows


class _OPELM(Baseline):
    def _draw(self, X: Floats, random: np.random.RandomState) -> Floats:
        distances = pdist(X[random.permutation(len(X))[:_DISTANCE_SAMPLE]])
        distances = distances[distances > 0]
        low, high = np.percentile(distances, [20, 80]) if len(distances) else (1.0, 1.0)
        rows = np.resize(random.permutation(len(X)), self.n_nodes)
        return np.vstack([X[rows].T, random.uniform(low, high, self.n_nodes) ** -2.0])

    def _activate(self, X: Floats) -> Floats:
        return np.asarray(np.exp(-self.nodes_[-1] * cdist(X, self.nodes_[:-1].T, "sqeuclidean")))

    def _solve(self, H: Floats, T: Floats) -> None:
        centred = T - T.mean(axis=0) * self.fit_intercept
        self.candidates_ = self.nodes_
        self.ranking_ = rank_columns(standardised(H, self.fit_intercept), centred)
        self.loo_error_path_ = leave_one_out_path(H[:, self.ranking_], T, self.fit_intercept)
        kept = self.ranking_[: self.loo_error_path_.argmin()]
        self.nodes_ = self.candidates_[:, kept]
        self.coef_, self.intercept_ = least_squares(H[:, kept], T, self.fit_intercept)


class OPELMRegressor(Regressor, _OPELM):
    """Optimally pruned ELM (OP-ELM): Gaussian nodes, ranked and pruned by leave-one-out error.

    A node is exp(−b·‖x − w‖²). Its centre w is a training row, and its width 1/√b is drawn between
    the 20th and 80th percentiles of the distances between rows. It also has the fitted attributes
    of `BatchELMRegressor`, where `nodes_` holds w and b.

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
    candidates_ : ndarray of shape (n_features + 1, n_nodes)
        All the nodes drawn.
    ranking_ : ndarray of shape (n_ranked,)
        Indices of the candidates, best first, without those that add nothing to the earlier ones.
    loo_error_path_ : ndarray of shape (n_ranked + 1,)
        Entry i is the leave-one-out RMSE with the first i ranked nodes. `n_nodes_` is its argmin.

    Examples
    --------
    >>> from growelm.baselines import OPELMRegressor
    >>> model = OPELMRegressor(10, random_state=0).fit([[0], [1], [2], [3]], [0, 1, 4, 9])
    >>> model.predict([[1.5]]).shape
    (1,)
    """


class OPELMClassifier(Classifier, _OPELM):
    """Classification by `OPELMRegressor` on targets of ±1, with its attributes and `classes_`.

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
    >>> from growelm.baselines import OPELMClassifier
    >>> model = OPELMClassifier(10, random_state=0).fit([[0], [1], [2], [3]], [0, 0, 1, 1])
    >>> model.decision_function([[1.5]]).shape
    (1,)
    """
