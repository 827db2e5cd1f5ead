"""I-ELM (Huang, Chen and Siew, 2006): each new node's weight is fitted, and then frozen."""

import numpy as np

from growelm._base.types import Floats
from growelm.baselines._base import SHARED_DOC, Baseline, Classifier, Regressor

_DOC = f"""{SHARED_DOC}
    train_error_path_ : array of shape (n_nodes_,)
        Entry i is the training RMSE with i + 1 nodes."""


class _IELM(Baseline):
    def _solve(self, H: Floats, T: Floats) -> None:
        self.intercept_ = T.mean(axis=0) * self.fit_intercept
        self.coef_ = np.zeros((H.shape[1], T.shape[1]))
        self.train_error_path_ = np.empty(H.shape[1])
        residual = T - self.intercept_
        for node, h in enumerate(np.ascontiguousarray(H.T)):
            if (energy := h @ h) > 0:
                self.coef_[node] = h @ residual / energy
            residual -= np.outer(h, self.coef_[node])
            self.train_error_path_[node] = np.sqrt(np.mean(residual**2))


class IELMRegressor(Regressor, _IELM):
    __doc__ = f"Regression by sigmoid nodes, each fitted alone to the residual so far.\n{_DOC}"


class IELMClassifier(Classifier, _IELM):
    __doc__ = f"Classification by sigmoid nodes, each fitted alone to the residual so far.\n{_DOC}"
