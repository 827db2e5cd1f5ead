"""Batch ELM (Huang, Zhu and Siew, 2006): one pseudoinverse, for one size."""

from growelm._base.types import Floats
from growelm.baselines._base import SHARED_DOC, Baseline, Classifier, Regressor, least_squares


class _Batch(Baseline):
    def _solve(self, H: Floats, T: Floats) -> None:
        self.coef_, self.intercept_ = least_squares(H, T, self.fit_intercept)


class BatchELMRegressor(Regressor, _Batch):
    __doc__ = f"Regression by least squares on random sigmoid nodes, with no ridge.\n{SHARED_DOC}"


class BatchELMClassifier(Classifier, _Batch):
    __doc__ = f"Least squares on ±1 codes, on random sigmoid nodes, with no ridge.\n{SHARED_DOC}"
