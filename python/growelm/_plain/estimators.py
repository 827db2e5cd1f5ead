"""`ELMRegressor` and `ELMClassifier`."""

from collections.abc import Iterator
from dataclasses import KW_ONLY
from typing import Any

import numpy as np

from growelm._data.containers import as_array, like
from growelm._data.sources import Source
from growelm._fit.estimator import Coding, fitted_with_numbers, with_parameters
from growelm._fit.predictors import Classifier, Predictor, Regressor
from growelm._model.stages import staged_outputs
from growelm._plain.base import ATTRIBUTES, PARAMETERS, PlainELM
from growelm._targets import Classes, Labels, Targets
from growelm._targets.classes import ClassWeight, check_labels

_PARAMETERS = f"""{PARAMETERS}    direct_links : bool, default=False
        Also feed the scaled features to the output layer, as in an RVFL network. They are no nodes.
"""
_ATTRIBUTES = f"""{ATTRIBUTES}    feature_importances_ : array of shape (d,)
"""


class PlainPredictor(PlainELM, Predictor):
    def staged_predict(self, X: Any) -> Iterator[Any]:
        """Yield the prediction of `truncate(n)` for n = 1, 2, ..., `n_nodes_`."""
        fitted, numbers = fitted_with_numbers(self, X)
        stages = staged_outputs(fitted, numbers, self.n_threads)
        return (like(numbers, fitted.head.targets.predictions(stage)) for stage in stages)


@with_parameters
class ELMRegressor(Regressor, PlainPredictor):
    __doc__ = f"""Regression, for one output or many, by a network that grows a node at a time.
    {_PARAMETERS}{_ATTRIBUTES}"""

    _: KW_ONLY
    screening: str | None = "auto"
    direct_links: bool = False

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> "ELMRegressor":
        """Add a batch: the output weights become those of one solve on all rows so far.

        An earlier `fit` fixes the scaling and the nodes. Without one, both are provisional until
        max(200, 2 * max_nodes) rows have come. A bad batch leaves the model as it was.
        """
        return self._partial_fit(X, y, sample_weight, None)


@with_parameters
class ELMClassifier(Classifier, PlainPredictor):
    __doc__ = f"""Classification by least squares on ±1 codes, with a network that grows.

    Two classes use one output, positive for `classes_[1]`; more use one each. So do labels, if y
    is a matrix of 0 and 1. If a class or label is rare and `alpha` is "auto", each output then gets
    a scale and a bias that make it a logit.
    {_PARAMETERS}    class_weight : dict or "balanced", default=None
        `partial_fit` refuses "balanced", and a matrix of labels takes none.
    {_ATTRIBUTES}    classes_ : array
    """

    _: KW_ONLY
    class_weight: ClassWeight = None
    screening: str | None = "auto"
    direct_links: bool = False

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
