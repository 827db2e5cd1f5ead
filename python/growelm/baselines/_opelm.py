"""OP-ELM (Miche and others, 2010): rank many Gaussian nodes, and keep the best leading few."""

import numpy as np
from scipy.spatial.distance import cdist, pdist

from growelm._base.types import Floats
from growelm.baselines._base import SHARED_DOC, Baseline, Classifier, Regressor, least_squares
from growelm.baselines._selection import leave_one_out_path, rank_columns, standardised

_DISTANCE_SAMPLE = 300  # rows
_DOC = f"""
    A node is exp(−b·‖x − w‖²). Its centre w is a training row, and its width 1/√b is drawn between
    the 20th and 80th percentiles of the distances between rows.
    {SHARED_DOC}
    candidates_ : array of shape (n_features_in_ + 1, n_nodes)
        All the nodes drawn.
    ranking_ : array
        Indices of candidates, best first, without those that add nothing to the earlier ones.
    loo_error_path_ : array of shape (len(ranking_) + 1,)
        Entry i is the leave-one-out RMSE with the first i ranked nodes; `n_nodes_` is its argmin.
"""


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
    __doc__ = f"Regression by Gaussian nodes, ranked and then cut by leave-one-out error.\n{_DOC}"


class OPELMClassifier(Classifier, _OPELM):
    __doc__ = f"Classification by Gaussian nodes, ranked and cut by the error on ±1 codes.\n{_DOC}"
