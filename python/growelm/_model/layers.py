"""A network as the package sees it. `Network` is the face that users see."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, Literal

import numpy as np
from sklearn.utils import gen_batches

from growelm._base.types import Array, Floats
from growelm._core import core
from growelm._core.threads import thread_count
from growelm._data.arrays import is_mapped
from growelm._data.containers import Rows, like, with_columns
from growelm._data.notices import Notices
from growelm._data.tensors import TensorRows, on_host
from growelm._features.encoding import Encoding
from growelm._model.background import MOST_ROWS
from growelm._model.explanation import Explanation
from growelm._model.made_up import made_up_rows
from growelm._model.on_device import run_network

What = Literal["predict", "hidden", "encode"]

# A row a box: place, parent, feature, threshold, above. See cpp/growelm/model/boxes.hpp.
NO_BOXES = np.empty((0, 5))
_CELLS_AT_ONCE = 2**21
_PARTS = (
    *("encoding", "activation", "nodes", "coef", "intercept"),
    *("dtype", "boxes", "link", "background", "links"),
)


def frozen(values: Floats) -> Floats:
    """A copy on a bytes object, whose flag cannot be set back to writeable.

    Nor can that of a read-only array which the core has given away, so it needs no copy.
    """
    if type(values.base).__name__ == "PyCapsule" and not values.flags.writeable:
        return values
    return np.frombuffer(np.asarray(values, np.float64).tobytes()).reshape(values.shape)


class Layers:
    def __init__(
        self,
        encoding: Encoding,
        activation: str,
        nodes: Floats,
        coef: Floats,
        intercept: Floats,
        dtype: str = "float64",
        boxes: Floats = NO_BOXES,
        link: str = "identity",
        background: Floats | None = None,
        links: Floats | None = None,
    ) -> None:
        """`nodes` is [weights; biases] of the smooth nodes. In `coef` the boxes follow them.

        `links` is the output weights of the features themselves, (features, m).
        """
        self.encoding, self.activation, self.dtype, self.link = encoding, activation, dtype, link
        self.nodes, self.boxes, self.coef, self.intercept = map(
            frozen, (nodes, boxes, coef, intercept)
        )
        self.background = None if background is None else frozen(background)
        self.links = frozen(coef[:0] if links is None or len(links) == 0 else links)
        self.all_coef = frozen(np.vstack([self.links, coef])) if len(self.links) else self.coef
        self.weights, self.biases = self.nodes[:-1], self.nodes[-1]
        self.compiled = core.Network(
            *self._for_core(), getattr(core.Link, link), getattr(core.Precision, dtype)
        )

    def _for_core(self) -> tuple[core.Encoding, str, Floats, Floats, Floats, Floats]:
        arrays = self.nodes, self.boxes, self.all_coef, self.intercept
        return self.encoding.to_core(), self.activation, *arrays

    def run(
        self,
        what: What,
        numbers: Rows,
        n_threads: int | None = None,
        notices: Notices | None = None,
    ) -> Floats:
        """`numbers` are what the encoding makes of X. `notices` hears of far values."""
        return np.asarray(on_host(self.answer(what, numbers, n_threads, notices)))

    def answer(
        self,
        what: What,
        numbers: Rows,
        n_threads: int | None,
        notices: Notices | None,
        convert: Callable[[Floats], Array] | None = None,
    ) -> Any:
        """As `run`, and then converted. A tensor gets a tensor."""
        if numbers.shape[1] == self.encoding.n_filled < self.encoding.n_columns:  # made-up rows
            return self.compact.answer(what, numbers, n_threads, None, convert)
        is_tensor = isinstance(numbers, TensorRows) and self.encoding.is_plain
        if is_tensor and len(self.boxes) == 0 and self.link == "identity":
            result = self._run_on_device(what, numbers, notices)
        else:
            result = self._run(getattr(self.compiled, what), numbers, n_threads, notices)
        return like(numbers, convert(on_host(result)) if convert else result)

    def _run_on_device(self, what: What, X: TensorRows, notices: Notices | None) -> Any:
        parts = self.activation, self.nodes, self.all_coef, self.intercept, self.dtype
        result, is_unusable = run_network(what, X, self.encoding, *parts)
        if is_unusable.any():  # the core words the refusal
            self.run(what, on_host(X.tensor[is_unusable][:1]))
            raise ValueError("A result overflows: X has values far too large for this model.")
        if notices:
            self.encoding.reader.tell_if_far(X, notices)
        return result

    def _run(
        self, method: Any, numbers: Rows, n_threads: int | None, notices: Notices | None
    ) -> Floats:
        numbers = np.asarray(numbers) if isinstance(numbers, TensorRows) else numbers
        threads = thread_count(n_threads) if self.compiled.repays_threads(len(numbers)) else 1
        result, is_unusual = method(numbers, is_mapped(numbers), threads)
        if is_unusual and notices:
            self.encoding.reader.tell_if_far(numbers, notices)
        return np.asarray(result)

    def explain(
        self, numbers: Array, n_threads: int | None = None, notices: Notices | None = None
    ) -> Explanation:
        if (filled := self.encoding.filled) is not None:
            self.run("predict", numbers, n_threads, notices)  # checks the empty columns too
            found = self.compact.explain(with_columns(numbers, filled), n_threads)
            values = np.zeros((*numbers.shape, len(self.intercept)))
            values[:, filled] = found.values
            return Explanation(values, found.base_values, self.encoding.column_names)
        d, base = self.encoding.n_columns, np.array(self._explainer.base)
        values = self._run(self._explainer.explain, numbers, n_threads, notices)
        values = values.reshape(len(numbers), d, len(base))
        if self.dtype == "float32":  # the shares are exact, and take on the prediction's rounding
            rounding = self.run("predict", numbers, n_threads) - base - values.sum(axis=1)
            largest = np.abs(values).argmax(axis=1)
            rows, outputs = np.indices(largest.shape)
            values[rows, largest, outputs] += rounding * values.any(axis=1)
        return Explanation(values, base, self.encoding.column_names)

    @property
    def compact(self) -> "Layers":
        """The same network, for rows that have only the filled columns, as made-up ones do."""
        return self if self.encoding.filled is None else self._compact

    @cached_property
    def _compact(self) -> "Layers":
        return self.changed(encoding=self.encoding.compact())

    @cached_property
    def typical_rows(self) -> Floats:
        """A file of format 1 has no background."""
        return self.made_up_rows(MOST_ROWS) if self.background is None else self.background

    @cached_property
    def _explainer(self) -> core.Explainer:
        return core.Explainer(*self._for_core(), self.typical_rows)

    def made_up_rows(self, n_rows: int, spread: float = 1.0) -> Floats:
        return made_up_rows(self.encoding.compact(), self.activation, self.nodes, n_rows, spread)

    def summary(self) -> str:
        boxes = f" and {len(self.boxes)} boxes" if len(self.boxes) else ""
        links = " with direct links" * (len(self.links) > 0)
        return f"{len(self.biases)} {self.activation} nodes{boxes}{links}"

    def changed(self, **parts: Any) -> "Layers":
        return Layers(**{name: getattr(self, name) for name in _PARTS} | parts)

    def __reduce__(self) -> tuple[Any, ...]:
        # NumPy state only, so that any SIMD build can read it.
        return Layers, tuple(getattr(self, name) for name in _PARTS)


def encode(encoding: Encoding, numbers: Any, notices: Notices | None, threads: int = 1) -> Array:
    """The features in float32. `numbers` needs only a length and slices."""
    width = len(encoding.features)
    encoder = Layers(encoding, "sigmoid", np.empty((width + 1, 0)), np.empty((0, 1)), np.zeros(1))
    encoded = np.empty((len(numbers), width), np.float32)
    for part in batches(len(numbers), width):
        encoded[part] = encoder.run("encode", numbers[part], threads, notices)
    return encoded


def on_features(network: Layers, dtype: str = "float64") -> Layers:
    """From encoded features to the outputs before the link."""
    given = Encoding.as_given(len(network.weights))
    return network.changed(encoding=given, dtype=dtype, link="identity", background=None)


def batches(n_rows: int, width: int) -> list[slice]:
    return list(gen_batches(n_rows or 1, max(_CELLS_AT_ONCE // width, 1000)))
