"""Pruning: a network without the nodes, features and tables that change no output."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from growelm._base.types import Array
from growelm._features.encoding import Encoding, Kind
from growelm._model.layers import Layers
from growelm._model.terms import Term


def pruned(network: Layers) -> Layers:
    """It has a feature even if nothing reads one, since the core needs that."""
    nodes, intercept = network.nodes, network.intercept
    factors = nodes.biases[None] if nodes.activation == "gaussian" else nodes.weights
    varies = np.asarray(factors.any(axis=0))
    if not varies.all():
        constant = network.changed(terms=[nodes.only(~varies)], link="identity")
        intercept = constant.run("predict", network.synthetic_rows(1))[0]
    terms = [
        nodes.only(varies & nodes.coef.any(axis=1)) if term is nodes else term
        for term in network.terms
        if term is nodes or term.coef.any()
    ]
    is_read = features_read(terms, network.n_features)
    places = np.flatnonzero(is_read) if is_read.any() else np.arange(1)
    terms = [term.on_features(places, np.ones(len(places))) for term in terms]
    return network.changed(
        encoding=with_features(network.encoding, places), terms=terms, intercept=intercept
    )


def features_read(terms: Iterable[Term], n_features: int) -> Array:
    """A mask."""
    each = [term.importances(np.ones(len(term)), n_features) for term in terms]
    return np.asarray(np.any(each, axis=0))


def with_features(encoding: Encoding, places: Array) -> Encoding:
    """Only these features, and only the lookup tables and dials that they read."""
    features, tables, start = encoding.features[places], [np.empty(0)], 0
    for feature in features:
        if feature[0] == Kind.LOOKUP:
            tables.append(encoding.lookup[int(feature[2]) :][: int(np.ceil(feature[3]))])
            feature[2], start = start, start + len(tables[-1])
    on_dial = features[:, 1] >= encoding.n_columns
    dials, numbers = np.unique(features[on_dial, 1].astype(np.intp), return_inverse=True)
    features[on_dial, 1] = encoding.n_columns + numbers
    return replace(
        encoding,
        features=features,
        lookup=np.concatenate(tables),
        dials=encoding.dials[dials - encoding.n_columns],
    )
