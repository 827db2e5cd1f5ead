"""A finished network: all that prediction needs."""

from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np

from growelm._base.types import Floats
from growelm._data.notices import Notices
from growelm._model.explanation import Explanation
from growelm._model.layers import Layers, What
from growelm._model.terms.term import frozen


class Network:
    """An immutable one-hidden-layer network, from an estimator's `network_` or from `load`.

    X is always raw, and `predict(X) == hidden(X) @ coef + intercept`, in y's units. For a
    classifier these are the decision scores. Under the link "log", `predict` is exp of that sum.
    Then `limits` are applied, and several quantiles are sorted so that they never cross. A row with
    a gap or a category that training never had gets an average of such answers.
    `encode`, `weights` and `biases` describe the features and the smooth nodes.

    Attributes
    ----------
    weights : array of shape (encoded features, smooth nodes)
        For "gaussian" nodes, their centres.
    biases : array of shape (smooth nodes,)
        For "gaussian" nodes, the b of exp(-b * ||x - w||**2).
    coef : array of shape (columns of `hidden`, m)
    intercept : array of shape (m,)
    activation : str
    link : {"identity", "log"}
    limits : array of shape (2, m)
        The floor and the ceiling of each prediction, or infinity.
    dtype : str
        The precision of the hidden layer. Results are float64 either way.
    """

    biases: Floats
    coef: Floats
    intercept: Floats
    activation: str
    link: str
    limits: Floats
    dtype: str
    _layers: Layers
    _predict_few: Callable[[object], Floats | None]

    def __init__(self) -> None:
        raise TypeError("A Network comes from a fitted estimator's network_, or from growelm.load.")

    @property
    def weights(self) -> Floats:
        return self._layers.nodes.weights

    def predict(self, X: Any) -> Any:
        """The outputs, (N, m). X may also be a dict by column name, or a list of such.

        A few rows in a float array, or one as a dict, take microseconds.
        """
        outputs = self._predict_few(X)
        if outputs is None and type(X) is dict:
            outputs = self._layers.compiled.predict_few(self._layers.encoding.reader.row_numbers(X))
        return self._run("predict", X) if outputs is None else outputs

    def predict_codes(self, codes: Any) -> Any:
        """`predict` for what `codes(X)` gives, as exported code takes it."""
        numbers = self._layers.encoding.reader.checked_codes(codes)
        with Notices() as notices:
            return self._layers.answer("predict", numbers, None, notices)

    def explain(self, X: Any) -> Explanation:
        """How far each column moves each row's outputs from their mean, as the estimator says."""
        with Notices() as notices:
            numbers = self._layers.encoding.reader.numbers(X, notices)
            return self._layers.explain(numbers, None, notices)

    def hidden(self, X: Any) -> Any:
        """The features if they are linked to the outputs, then the smooth nodes, then the boxes.

        Weights for categories, words or a sparse X add a column for each output: their sum. So do
        deep trees, before them, and a trend, after them.
        """
        return self._run("hidden", X)

    def encode(self, X: Any) -> Any:
        """The scaled and encoded features, (N, encoded features)."""
        return self._run("encode", X)

    def codes(self, X: Any) -> Floats:
        """X as the numbers that exported code takes, (N, d).

        A text cell becomes its index in `categories`: -1 if it is not there, NaN if missing. A
        time becomes seconds since 1970 on the clock of its column's zone.
        """
        with Notices() as notices:
            return np.array(self._layers.encoding.reader.numbers(X, notices), np.float64, order="C")

    @property
    def categories(self) -> tuple[tuple[str, ...] | None, ...]:
        """For each input column, the categories that the network knows; None for other kinds."""
        return self._layers.encoding.categories

    def _run(self, what: What, X: Any) -> Any:
        with Notices() as notices:
            return self._layers.answer(
                what, self._layers.encoding.reader.numbers(X, notices), None, notices
            )

    def __reduce__(self) -> tuple[Any, ...]:
        return network_from, (self._layers,)

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError("A Network is immutable.")

    def __delattr__(self, name: str) -> NoReturn:
        raise AttributeError("A Network is immutable.")

    def __repr__(self) -> str:
        d, m = self._layers.encoding.n_columns, len(self.intercept)
        return f"<Network: {d} inputs, {self._layers.summary()}, {m} outputs>"


def network_from(layers: Layers) -> Network:
    network = object.__new__(Network)
    vars(network).update(
        {name: getattr(layers, name) for name in ("coef", "intercept", "dtype")},
        link=layers.link.name,
        limits=frozen(layers.link.bounds(len(layers.intercept))),
        biases=layers.nodes.biases,
        activation=layers.nodes.activation,
        _layers=layers,
        # Otherwise numbers may be the names of categories, which must be looked up first.
        _predict_few=layers.compiled.predict_few
        if layers.encoding.reader.takes_numbers_as_they_are
        else (lambda X: None),
    )
    return network


def layers_of(network: Network) -> Layers:
    return network._layers  # noqa: SLF001
