"""`ELMClassifier`."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils.validation import check_is_fitted

from growelm import _labels
from growelm._checks import check_real
from growelm._dask import in_memory
from growelm._growth import Grown, Settings
from growelm._plain import ATTRIBUTES, PARAMETERS, PlainELM
from growelm._problem import Chunk
from growelm._sources import Source
from growelm._types import Array, Floats, Seed


class ELMClassifier(ClassifierMixin, PlainELM):
    __doc__ = f"""Classification by least squares on ±1 codes, with a network that grows.

    Two classes use one output, positive for `classes_[1]`; more use one each.
    {PARAMETERS}    class_weight : dict or "balanced", default=None
        `partial_fit` refuses "balanced".
    {ATTRIBUTES}    classes_ : array
    """

    _check_y = staticmethod(_labels.check_labels)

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
        class_weight: _labels.ClassWeight = None,
    ) -> None:
        super().__init__(
            max_nodes,
            n_candidates=n_candidates,
            target_error=target_error,
            step=step,
            solver=solver,
            alpha=alpha,
            activation=activation,
            sampler=sampler,
            scale_inputs=scale_inputs,
            fit_intercept=fit_intercept,
            dtype=dtype,
            warm_start=warm_start,
            random_state=random_state,
            n_threads=n_threads,
            verbose=verbose,
            forgetting=forgetting,
        )
        self.class_weight = class_weight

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
        announced = None if classes is None else np.unique(_labels.check_labels(classes))
        self._partial_fit(X, y, sample_weight, announced)
        return self

    def decision_function(self, X: Any) -> Any:
        """The network's outputs: (N,) for two classes, and (N, classes) for more."""
        check_is_fitted(self)
        return self._outputs(X, _labels.decision)

    def predict_proba(self, X: Any) -> Any:
        """A softmax of the outputs, with its sharpness fitted to leave-one-out predictions."""
        check_is_fitted(self)
        return self._outputs(X, partial(_labels.probabilities_from, self.classes_, self._sharpness))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy. Of a Dask X, only the predictions come into memory."""
        y, predicted, weights = map(in_memory, (y, self.predict(X), sample_weight))
        return float(accuracy_score(y, predicted, sample_weight=weights))

    @property
    def _sharpness(self) -> float:
        return float(self._grown.sharpness[-1, 0])

    def _settings(self) -> Settings:
        _labels.check_class_weight(self.class_weight)
        if self.target_error is not None:
            check_real(self.target_error, "target_error", most=1)
        return super()._settings()

    def _prediction(self) -> Callable[[Floats], Array]:
        return partial(_labels.labels_from, self.classes_)

    def _batch_classes(self, chunk: Chunk, announced: Array | None) -> Array:
        seen = _labels.class_totals(chunk)[0]
        return seen if announced is None else _labels.all_classes(seen, announced)

    def _code_targets(self, source: Source, classes: Array | None) -> tuple[Source, int]:
        totals = source.reduce(_labels.class_totals, _labels.merge_class_totals)
        if classes is not None:
            totals = _labels.merge_class_totals(totals, (classes, np.zeros(len(classes))))
        self.classes_: Array = totals[0]
        if classes is None:
            factors = _labels.class_factors(self.class_weight, *totals)
        else:
            factors = self._stream_factors()
        indexed = source.map(partial(_labels.index_labels, self.classes_, factors))
        return indexed, _labels.output_count(self.classes_)

    def _code_batch(self, chunk: Chunk, classes: Array | None) -> tuple[Chunk, Grown]:
        old, grown = self.classes_, self._grown
        assert classes is not None
        self.classes_ = _labels.all_classes(old, classes)
        if len(self.classes_) > len(old):
            problem = grown.problem
            grown = replace(
                grown,
                problem=replace(
                    problem, target_offset=np.zeros(_labels.output_count(self.classes_))
                ),
                reduced=grown.reduced.with_classes(old, self.classes_, problem.intercept),
                sharpness=grown.sharpness * [1, 0.1],
            )
        return _labels.index_labels(self.classes_, self._stream_factors(), chunk), grown

    def _stream_factors(self) -> Floats | None:
        """In a stream, `class_weight` may name classes that are yet to come."""
        if not isinstance(self.class_weight, dict):
            return None
        return _labels.given_factors(self.class_weight, self.classes_)
