"""A finished network: all that prediction needs."""

from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np

from growelm._checks import is_mapped
from growelm._encoding import Encoding
from growelm._native import core
from growelm._threads import thread_count
from growelm._types import Array, Floats


def _frozen(values: Array) -> Floats:
    """A copy on a bytes object, whose flag cannot be set back to writeable."""
    return np.frombuffer(np.asarray(values, np.float64).tobytes()).reshape(values.shape)


class Network:
    """An immutable one-hidden-layer network, from an estimator's `network_` or from `load`.

    X is always raw, and `predict(X) == hidden(X) @ coef + intercept`, in y's units. For a
    classifier these are the decision scores.

    Attributes
    ----------
    weights : array of shape (encoded features, L)
        For "gaussian" nodes, their centres.
    biases : array of shape (L,)
        For "gaussian" nodes, the b of exp(-b * ||x - w||**2).
    coef : array of shape (L, m)
    intercept : array of shape (m,)
    activation : str
    dtype : str
        The precision of the hidden layer. Results are float64 either way.
    """

    weights: Floats
    biases: Floats
    coef: Floats
    intercept: Floats
    activation: str
    dtype: str
    _encoding: Encoding
    _nodes: Floats
    _core: core.Network
    _predict_few: Callable[[object], Floats | None]

    def __init__(self) -> None:
        raise TypeError("A Network comes from a fitted estimator's network_, or from growelm.load.")

    @classmethod
    def _build(
        cls,
        encoding: Encoding,
        activation: str,
        nodes: Floats,
        coef: Floats,
        intercept: Floats,
        dtype: str = "float64",
    ) -> "Network":
        """`nodes` is [weights; biases]."""
        network = object.__new__(cls)
        nodes, coef, intercept = _frozen(nodes), _frozen(coef), _frozen(intercept)
        compiled = core.Network(
            encoding.to_core(), activation, nodes, coef, intercept, dtype == "float32"
        )
        vars(network).update(
            weights=nodes[:-1],
            biases=nodes[-1],
            coef=coef,
            intercept=intercept,
            activation=activation,
            dtype=dtype,
            _encoding=encoding,
            _nodes=nodes,
            _core=compiled,
            # Numbers in a text column are categories, which must be looked up first.
            _predict_few=(lambda X: None) if encoding.has_text else compiled.predict_few,
        )
        return network

    def predict(self, X: Any) -> Floats:
        """The outputs, (N, m). A few rows in a float array take microseconds."""
        outputs = self._predict_few(X)
        return self._run(self._core.predict, X) if outputs is None else outputs

    def hidden(self, X: Any) -> Floats:
        """The nodes' values, (N, L)."""
        return self._run(self._core.hidden, X)

    def encode(self, X: Any) -> Floats:
        """The scaled and encoded features, (N, encoded features)."""
        return self._run(self._core.encode, X)

    def codes(self, X: Any) -> Floats:
        """X as the numbers that exported code takes, (N, d).

        A text cell becomes its index in `categories`: -1 if it is not there, NaN if missing.
        """
        return np.array(self._encoding.numbers(X), dtype=np.float64, order="C")

    @property
    def categories(self) -> tuple[tuple[str, ...] | None, ...]:
        """For each input column, the categories that the network knows; None if it is numeric."""
        return self._encoding.categories or (None,) * self._encoding.n_columns

    def _run(self, method: Callable[[Array, bool, int], Floats], X: Any) -> Floats:
        table = self._encoding.numbers(X)
        return method(table, is_mapped(table), thread_count())

    def _predict_numbers(self, table: Array, n_threads: int | None) -> Floats:
        return self._core.predict(table, is_mapped(table), thread_count(n_threads))

    def __reduce__(self) -> tuple[Any, ...]:
        # NumPy state only, so that any SIMD build can read it.
        parts = self._encoding, self.activation, self._nodes, self.coef, self.intercept, self.dtype
        return Network._build, parts

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError("A Network is immutable.")

    def __delattr__(self, name: str) -> NoReturn:
        raise AttributeError("A Network is immutable.")

    def __repr__(self) -> str:
        return (
            f"<Network: {self._encoding.n_columns} inputs, {len(self.coef)} {self.activation} "
            f"nodes, {len(self.intercept)} outputs>"
        )
