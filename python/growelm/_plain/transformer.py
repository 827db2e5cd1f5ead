"""`ELMTransformer`."""

from dataclasses import KW_ONLY
from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from growelm._data.containers import Rows
from growelm._data.sources import Source
from growelm._data.tensors import on_host
from growelm._features.encoding import Encoding
from growelm._fit.estimator import Coding, fitted_of, with_parameters
from growelm._model.layers import Layers, plain_terms
from growelm._model.network import network_from
from growelm._plain.base import ATTRIBUTES, PARAMETERS, PlainELM
from growelm._targets import Reconstruction, Targets


@with_parameters
class ELMTransformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, PlainELM):
    __doc__ = f"""An autoencoder: a network that is grown to give X back.

    `transform` gives the nodes' values, and `inverse_transform` the least-squares reconstruction of
    X from them. With `scale_inputs`, every column counts alike whatever its unit. Errors are RMSEs
    in X's units.
    {PARAMETERS}{ATTRIBUTES}"""

    _: KW_ONLY
    screening: str | None = "auto"

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> "ELMTransformer":
        """Grow the network. `y` is ignored."""
        return super().fit(X, None, sample_weight)

    def partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> "ELMTransformer":
        """Add a batch, as `ELMRegressor.partial_fit` does. `y` is ignored.

        The nodes, and so `transform`, may change until max(200, 2 * max_nodes) rows have come.
        """
        return self._partial_fit(X, None, sample_weight, None)

    def transform(self, X: Any) -> Any:
        """The nodes' values, (N, `n_nodes_`)."""
        hidden = self._answer(X, None, "hidden")
        kind = getattr(self, "_sklearn_output_config", {}).get("transform")
        return (
            hidden if (kind or get_config()["transform_output"]) == "default" else on_host(hidden)
        )

    def inverse_transform(self, X: Any) -> Any:
        """From what `transform` gives to the reconstruction of its rows, (N, d)."""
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
