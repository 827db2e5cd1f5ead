"""I-ELM (Huang, Chen and Siew, 2006): each new node's weight is fitted, and then frozen."""

import numpy as np

from growelm._base.types import Floats
from growelm.baselines._base import Baseline, Classifier, Regressor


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
    """Incremental ELM (I-ELM): each sigmoid node is fitted alone to the residuals, then frozen.

    It also has the fitted attributes of `BatchELMRegressor`.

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
    train_error_path_ : ndarray of shape (n_nodes_,)
        Entry i is the training RMSE with i + 1 nodes.

    Examples
    --------
    >>> from growelm.baselines import IELMRegressor
    >>> model = IELMRegressor(10, random_state=0).fit([[0], [1], [2], [3]], [0, 1, 4, 9])
    >>> model.predict([[1.5]]).shape
    (1,)
    """


class IELMClassifier(Classifier, _IELM):
    """Classification by `IELMRegressor` on targets of ±1, with its attributes and `classes_`.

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
    >>> from growelm.baselines import IELMClassifier
    >>> model = IELMClassifier(10, random_state=0).fit([[0], [1], [2], [3]], [0, 0, 1, 1])
    >>> model.decision_function([[1.5]]).shape
    (1,)
    """
