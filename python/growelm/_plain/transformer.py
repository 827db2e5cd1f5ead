"""`ELMTransformer`."""

from dataclasses import KW_ONLY
from typing import Any, overload

import numpy as np
from sklearn import get_config
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from growelm._base.types import DaskCollection, Floats, Tensor
from growelm._data.containers import Rows
from growelm._data.sources import Source
from growelm._data.tensors import on_host
from growelm._features.encoding import Encoding
from growelm._fit.estimator import Coding, fitted_of, with_parameters
from growelm._model.layers import Layers, plain_terms
from growelm._model.network import network_from
from growelm._plain.base import PlainELM
from growelm._targets import Reconstruction, Targets


@with_parameters
class ELMTransformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, PlainELM):
    """Extreme learning machine autoencoder, whose hidden layer is grown to reconstruct X.

    It has the fitted attributes of `ELMRegressor`, and its errors are RMSEs in the units of X.
    Unless `scale_inputs=False`, all columns count equally in the choice of nodes.

    Parameters
    ----------
    max_nodes : int, default=100
        The maximum number of hidden nodes, not counting the intercept.
    n_candidates : int, default=10
        Each new node is the best of this many random ones (up to a million). 1 is the classic ELM.
    target_error : float, default=None
        Stop at this training RMSE, in the target's units, or at this weighted misclassification
        rate.
    step : int, default=1
        `target_error` is checked at multiples of this many nodes, and at the end.
    solver : {"auto", "cholesky", "qr", "greville", "schur"}, default="auto"
        How the least-squares solution is updated. "auto" uses the fastest that stays accurate.
    alpha : float or "auto", default="auto"
        The L2 penalty on the output weights, as in `Ridge`. "auto" chooses it after growth, by
        generalised cross-validation.
    activation : {"sigmoid", "tanh", "relu", "sine", "gaussian"}, default="sigmoid"
        The activation function. "gaussian" is the radial basis function exp(−b·‖x − w‖²).
    sampler : {"auto", "uniform", "data"}, default="auto"
        How nodes are drawn: scaled to the number of features, from U[−1, 1], or guided by the data.
    scale_inputs : "auto" or bool, default="auto"
        True standardises every column, and False none. "auto" standardises too, but compresses long
        tails and outliers, and avoids inflating columns that are mostly zero.
    fit_intercept : bool, default=True
        Whether to fit an intercept. It is never penalised.
    dtype : {"float64", "float32", "int16"}, default="float64"
        The precision of the hidden layer; "int16" applies only while fitting. Results are float64.
    warm_start : bool, default=False
        If True, `fit` keeps the scaling, nodes and seed, solves on the new data, and adds nodes.
    random_state : int or RandomState, default=None
        Seeds the random draws. Pass an integer for a reproducible fit.
    n_threads : int, default=None
        None follows `OMP_NUM_THREADS`, threadpoolctl's OpenMP limit and the CPUs allowed at the
        time of each call. -1 uses all of those CPUs.
    verbose : bool, default=False
        Show a progress bar with the nodes tried and the error so far. It does not change the model.
    forgetting : float, default=1.0
        Each `partial_fit` first multiplies the weight of all earlier rows by this factor, in (0,
        1].
    screening : "auto" or None, default="auto"
        "auto" may rank candidates by a fast estimate of their error reduction; None computes it
        exactly. The output weights are exact least squares either way.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from growelm import ELMTransformer
    >>> X, y = load_iris(return_X_y=True)
    >>> model = ELMTransformer(max_nodes=3, random_state=0).fit(X)
    >>> model.transform(X).shape, model.inverse_transform(model.transform(X)).shape
    ((150, 3), (150, 4))
    """

    _: KW_ONLY
    screening: str | None = "auto"

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> "ELMTransformer":
        """Grow the hidden layer, as `ELMRegressor.fit` does, with X as the target.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Finite numbers, in any container that `ELMRegressor.fit` accepts.
        y : object, default=None
            Ignored.
        sample_weight : array-like of shape (n_samples,), default=None
            Non-negative weights. An integer weight has the effect of repeating the row.

        Returns
        -------
        self : object
            The fitted estimator.

        Examples
        --------
        >>> from growelm import ELMTransformer
        >>> ELMTransformer(3, random_state=0).fit([[x, x % 7] for x in range(50)]).n_nodes_
        3
        """
        return super().fit(X, None, sample_weight)

    def partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> "ELMTransformer":
        """Learn from one more batch, as `ELMRegressor.partial_fit` does, with X as the target.

        Without an earlier `fit`, `transform` may change until max(200, 2·`max_nodes`) rows arrive.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Finite numbers, in any container that `ELMRegressor.fit` accepts.
        y : object, default=None
            Ignored.
        sample_weight : array-like of shape (n_samples,), default=None
            Non-negative weights. An integer weight has the effect of repeating the row.

        Returns
        -------
        self : object
            The fitted estimator.

        Examples
        --------
        >>> from growelm import ELMTransformer
        >>> X = [[x, x % 7] for x in range(50)]
        >>> ELMTransformer(3, random_state=0).partial_fit(X[:25]).partial_fit(X[25:]).n_nodes_
        3
        """
        return self._partial_fit(X, None, sample_weight, None)

    @overload
    def transform(self, X: Tensor | DaskCollection) -> Any: ...
    @overload
    def transform(self, X: object) -> Floats: ...
    def transform(self, X: Any) -> Floats | Any:
        """Compute the activations of the hidden nodes.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The rows to encode. A tensor gives a tensor, and a Dask collection gives a lazy Dask
            array.

        Returns
        -------
        hidden : ndarray of shape (n_samples, n_nodes_)
            With `set_output`, a DataFrame whose columns are `get_feature_names_out()`.

        Examples
        --------
        >>> from growelm import ELMTransformer
        >>> X = [[x, x % 7] for x in range(50)]
        >>> ELMTransformer(3, random_state=0).fit(X).transform(X).shape
        (50, 3)
        """
        hidden = self._answer(X, None, "hidden")
        kind = getattr(self, "_sklearn_output_config", {}).get("transform")
        return (
            hidden if (kind or get_config()["transform_output"]) == "default" else on_host(hidden)
        )

    @overload
    def inverse_transform(self, X: Tensor) -> Any: ...
    @overload
    def inverse_transform(self, X: object) -> Floats: ...
    def inverse_transform(self, X: Any) -> Floats | Any:
        """Reconstruct rows from the activations of the hidden nodes.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_nodes_)
            The result of `transform`.

        Returns
        -------
        rows : ndarray of shape (n_samples, n_features)
            The least-squares reconstruction, in the original units.

        Examples
        --------
        >>> from growelm import ELMTransformer
        >>> model = ELMTransformer(20, random_state=0).fit([[x, x % 7] for x in range(50)])
        >>> model.inverse_transform(model.transform([[10, 3]])).round().tolist()
        [[10.0, 3.0]]
        """
        layers = fitted_of(self).layers
        if (width := len(layers.coef)) == 0:
            return np.tile(layers.intercept, (len(X), 1))
        if np.shape(X)[1:] != (width,):
            raise ValueError(
                f"X must have a column for each of the {width} nodes; got shape {np.shape(X)}."
            )
        names = tuple(self.get_feature_names_out()) if hasattr(X, "columns") else None
        is_named = names and set(names) & set(map(str, X.columns))
        encoding = Encoding.as_given(width, names if is_named else None)
        terms = plain_terms("sigmoid", np.empty((width + 1, 0)), layers.coef)
        decoder = Layers(encoding, terms, layers.intercept)
        return network_from(decoder).predict(X)

    @property
    def _n_features_out(self) -> int:
        return len(fitted_of(self).layers.coef)

    @classmethod
    def _targets_for(cls, X: Rows, y: Any) -> Rows:
        return X

    def _find_targets(self, source: Source, known: list[Any] | None) -> tuple[Targets, Coding]:
        return known[0] if known else Reconstruction(source.y_shape), lambda chunk: chunk
