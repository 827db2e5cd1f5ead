"""`ELMRegressor`."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils import Tags, assert_all_finite

from growelm._checks import numeric_array
from growelm._dask import in_memory
from growelm._growth import Grown
from growelm._plain import ATTRIBUTES, PARAMETERS, PlainELM
from growelm._problem import Chunk
from growelm._sources import Source
from growelm._types import Array, Floats


def check_values(y: Any) -> Array:
    values = numeric_array(y, "y", ensure_2d=False)
    assert_all_finite(values, input_name="y")
    return values


def shaped_like_y(is_flat: bool, outputs: Floats) -> Floats:
    return outputs[:, 0] if is_flat else outputs


class ELMRegressor(RegressorMixin, PlainELM):
    __doc__ = f"""Regression, for one output or many, by a network that grows a node at a time.
    {PARAMETERS}{ATTRIBUTES}"""

    _check_y = staticmethod(check_values)

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> "ELMRegressor":
        """Add a batch: the output weights become those of one solve on all rows so far.

        An earlier `fit` fixes the scaling and the nodes. Without one, both are provisional until
        max(200, 2 * max_nodes) rows have come. A bad batch leaves the model as it was.
        """
        self._partial_fit(X, y, sample_weight, None)
        return self

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R², as in scikit-learn. Of a Dask X, only the predictions come into memory."""
        y, predicted, weights = map(in_memory, (y, self.predict(X), sample_weight))
        return float(r2_score(y, predicted, sample_weight=weights))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def _prediction(self) -> Callable[[Floats], Array]:
        return partial(shaped_like_y, self._y_is_flat)

    def _code_targets(self, source: Source, classes: Array | None) -> tuple[Source, None]:
        self._y_is_flat = source.y_ndim == 1
        return source, None

    def _code_batch(self, chunk: Chunk, classes: Array | None) -> tuple[Chunk, Grown]:
        given, expected = np.size(chunk.y[0]), self._grown.problem.n_outputs
        if given != expected:
            raise ValueError(f"y has {given} outputs, but the earlier rows had {expected}.")
        return chunk, self._grown
