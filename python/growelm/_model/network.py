"""A finished network: all that prediction needs."""

from collections.abc import Callable
from typing import Any, NoReturn, overload

import numpy as np

from growelm._base.types import Floats, Tensor
from growelm._data.notices import Notices
from growelm._model.explanation import Explanation
from growelm._model.layers import Layers, What
from growelm._model.terms.term import frozen


class Network:
    """An immutable fitted network, obtained from an estimator's `network_` or from `load`.

    It holds everything that prediction needs, including the preprocessing, so its methods take raw
    rows. It skips scikit-learn's input checks, so one row as a float array or a dict takes
    microseconds. A DataFrame takes about 0.1 ms for each column.

    Attributes
    ----------
    biases : ndarray of shape (n_smooth_nodes,)
        The biases of the nodes that use `activation`; for "gaussian", the b in exp(−b·‖x − w‖²).
    coef : ndarray of shape (n_hidden, n_outputs)
        The output weights, with one row for each column of `hidden(X)`.
    intercept : ndarray of shape (n_outputs,)
        The intercept of each output.
    activation : str
        The name of the activation function.
    link : {"identity", "log"}
        The link function.
    limits : ndarray of shape (2, n_outputs)
        The lower and upper limits to which each output is clipped. They may be infinite.
    dtype : str
        The precision of the hidden layer. Results are always float64.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from growelm import ELMRegressor
    >>> X, y = load_diabetes(return_X_y=True)
    >>> network = ELMRegressor(20, random_state=0).fit(X, y).network_
    >>> network.encode(X).shape, network.weights.shape, network.hidden(X).shape
    ((442, 10), (10, 20), (442, 20))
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
        """The input weights, or "gaussian" centres, of shape (n_encoded, n_smooth_nodes)."""
        return self._layers.nodes.weights

    @overload
    def predict(self, X: Tensor) -> Any: ...
    @overload
    def predict(self, X: object) -> Floats: ...
    def predict(self, X: Any) -> Floats | Any:
        """Compute the predictions in the units of y, or a classifier's decision scores.

        They are `hidden(X) @ coef + intercept`, exponentiated if `link` is "log", and clipped to
        `limits`. Several quantiles are sorted so that they never cross. A row with a missing value
        or a category that training did not prepare for gets an average over typical values.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Raw rows. A dict by column name, or a list of dicts, is accepted too, and its other keys
            are ignored. The network of a plain estimator returns a tensor for a tensor.

        Returns
        -------
        outputs : ndarray of shape (n_samples, n_outputs)
            The result is two-dimensional even for one output.

        Examples
        --------
        >>> from growelm import ELMRegressor
        >>> X, y = [[x] for x in range(50)], [2 * x for x in range(50)]
        >>> ELMRegressor(20, random_state=0).fit(X, y).network_.predict([[10]]).round().tolist()
        [[20.0]]
        """
        outputs = self._predict_few(X)
        if outputs is None and type(X) is dict:
            outputs = self._layers.compiled.predict_few(self._layers.encoding.reader.row_numbers(X))
        return self._run("predict", X) if outputs is None else outputs

    @overload
    def predict_codes(self, codes: Tensor) -> Any: ...
    @overload
    def predict_codes(self, codes: object) -> Floats: ...
    def predict_codes(self, codes: Any) -> Floats | Any:
        """Predict from numeric codes, as exported C and ONNX models do.

        Parameters
        ----------
        codes : array-like of shape (n_samples, n_features)
            The result of `codes(X)`. `predict` would mistake it for raw values, and warns if it
            notices.

        Returns
        -------
        outputs : ndarray of shape (n_samples, n_outputs)
            The outputs, as from `predict`.

        Examples
        --------
        >>> from growelm import AutoELMRegressor
        >>> X, y = [{"city": "Oslo"}, {"city": "Rome"}] * 25, [9, 5] * 25
        >>> network = AutoELMRegressor(1, random_state=0).fit(X, y).network_
        >>> network.predict_codes(network.codes(X[:2])).round().tolist()
        [[9.0], [5.0]]
        """
        numbers = self._layers.encoding.reader.checked_codes(codes)
        with Notices() as notices:
            return self._layers.answer("predict", numbers, None, notices)

    def explain(self, X: Any) -> Explanation:
        """Split each row's outputs into additive contributions, as `ELMRegressor.explain` does.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Raw rows, as in `predict`.

        Returns
        -------
        explanation : Explanation
            A record of `values` (n_samples, n_features, n_outputs), `base_values` (n_outputs,) and
            `feature_names`. The outputs equal `base_values + values.sum(axis=1)`.

        Examples
        --------
        >>> from growelm import ELMRegressor
        >>> X, y = [[x] for x in range(50)], [2 * x for x in range(50)]
        >>> ELMRegressor(20, random_state=0).fit(X, y).network_.explain(X).values.shape
        (50, 1, 1)
        """
        with Notices() as notices:
            numbers = self._layers.encoding.reader.numbers(X, notices)
            return self._layers.explain(numbers, None, notices)

    @overload
    def hidden(self, X: Tensor) -> Any: ...
    @overload
    def hidden(self, X: object) -> Floats: ...
    def hidden(self, X: Any) -> Floats | Any:
        """Compute the hidden layer, which is the input of the linear output layer.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Raw rows, as in `predict`.

        Returns
        -------
        hidden : ndarray of shape (n_samples, n_hidden)
            In order, as far as the model has them: the encoded features (direct links), the smooth
            nodes, and the rule nodes (boxes), which are 0 or 1. Then come one column per output for
            each of the deep trees, the weights of categories, words or a sparse X, and the trend.

        Examples
        --------
        >>> from growelm import ELMRegressor
        >>> X, y = [[x] for x in range(50)], [2 * x for x in range(50)]
        >>> ELMRegressor(3, random_state=0).fit(X, y).network_.hidden(X).shape
        (50, 3)
        """
        return self._run("hidden", X)

    @overload
    def encode(self, X: Tensor) -> Any: ...
    @overload
    def encode(self, X: object) -> Floats: ...
    def encode(self, X: Any) -> Floats | Any:
        """Compute the scaled and encoded features that the hidden nodes read.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Raw rows, as in `predict`.

        Returns
        -------
        features : ndarray of shape (n_samples, n_encoded)
            A column of X may have several features, or none if it is unused or was all zero.

        Examples
        --------
        >>> from growelm import ELMRegressor
        >>> ELMRegressor(1).fit([[10], [20]] * 20, [0, 1] * 20).network_.encode([[15]]).shape
        (1, 1)
        """
        return self._run("encode", X)

    def codes(self, X: Any) -> Floats:
        """Convert raw rows to the numbers that exported C and ONNX models take.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Raw rows, as in `predict`.

        Returns
        -------
        codes : ndarray of shape (n_samples, n_features)
            A category becomes its index in `categories`, or -1 if it is unknown. A time becomes
            seconds since 1970 in its column's local time. A missing value becomes NaN.

        Examples
        --------
        >>> from growelm import AutoELMRegressor
        >>> X, y = [{"city": "Oslo"}, {"city": "Rome"}] * 25, [9, 5] * 25
        >>> network = AutoELMRegressor(1, random_state=0).fit(X, y).network_
        >>> network.categories, network.codes([{"city": "Rome"}]).tolist()
        ((('Oslo', 'Rome'),), [[1.0]])
        """
        with Notices() as notices:
            return np.array(self._layers.encoding.reader.numbers(X, notices), np.float64, order="C")

    @property
    def categories(self) -> tuple[tuple[str, ...] | None, ...]:
        """The known categories of each column of X, or None for a column of another kind."""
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
