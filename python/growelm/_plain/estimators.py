"""`ELMRegressor` and `ELMClassifier`."""

from typing import Any

import numpy as np

from growelm._base.types import Seed
from growelm._fit.estimator import Classifier, Regressor
from growelm._plain.base import ATTRIBUTES, PARAMETERS, PlainELM
from growelm._targets import Classes
from growelm._targets.classes import ClassWeight, check_labels


class ELMRegressor(Regressor, PlainELM):
    __doc__ = f"""Regression, for one output or many, by a network that grows a node at a time.
    {PARAMETERS}{ATTRIBUTES}"""

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> "ELMRegressor":
        """Add a batch: the output weights become those of one solve on all rows so far.

        An earlier `fit` fixes the scaling and the nodes. Without one, both are provisional until
        max(200, 2 * max_nodes) rows have come. A bad batch leaves the model as it was.
        """
        return self._partial_fit(X, y, sample_weight, None)


class ELMClassifier(Classifier, PlainELM):
    __doc__ = f"""Classification by least squares on ±1 codes, with a network that grows.

    Two classes use one output, positive for `classes_[1]`; more use one each.
    {PARAMETERS}    class_weight : dict or "balanced", default=None
        `partial_fit` refuses "balanced".
    {ATTRIBUTES}    classes_ : array
    """

    _most_target_error = 1.0

    def __init__(
        self,
        max_nodes: int = 100,
        *,
        n_candidates: int = 10,
        target_error: float | None = None,
        step: int = 1,
        solver: str = "auto",
        alpha: float | str = "auto",
        activation: str = "sigmoid",
        sampler: str = "auto",
        scale_inputs: bool = True,
        fit_intercept: bool = True,
        dtype: str = "float64",
        warm_start: bool = False,
        random_state: Seed = None,
        n_threads: int | None = None,
        verbose: bool = False,
        forgetting: float = 1.0,
        class_weight: ClassWeight = None,
        screening: str | None = "auto",
    ) -> None:
        self._store_parameters(locals())

    def partial_fit(
        self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None
    ) -> "ELMClassifier":
        """Add a batch: the output weights become those of one solve on all rows so far.

        An earlier `fit` fixes the scaling and the nodes. Without one, both are provisional until
        max(200, 2 * max_nodes) rows have come. A class may first appear in any batch; `classes`
        only announces some early. A bad batch leaves the model as it was.
        """
        if self.class_weight == "balanced":
            raise ValueError(
                "class_weight='balanced' is not supported by partial_fit, which never sees all "
                "rows. Give a dict, for example from sklearn.utils.compute_class_weight."
            )
        announced = None if classes is None else Classes(np.unique(check_labels(classes)))
        return self._partial_fit(X, y, sample_weight, announced)
