"""Pruning: a network without the nodes, features and tables that change no output."""

from collections.abc import Iterable

import numpy as np

from growelm._base.types import Array
from growelm._model.layers import Layers
from growelm._model.terms import Term


def pruned(network: Layers) -> Layers:
    """It has a feature even if nothing reads one, since the core needs that."""
    nodes, intercept = network.nodes, network.intercept
    factors = nodes.biases[None] if nodes.activation == "gaussian" else nodes.weights
    varies = np.asarray(factors.any(axis=0))
    if not varies.all():
        constant = network.changed(terms=[nodes.only(~varies)]).unlinked
        intercept = constant.run("predict", network.synthetic_rows(1))[0]
    terms = [
        nodes.only(varies & nodes.coef.any(axis=1)) if term is nodes else term
        for term in network.terms
        if term is nodes or term.coef.any()
    ]
    is_read = features_read(terms, network.n_features)
    places = np.flatnonzero(is_read) if is_read.any() else np.arange(1)
    terms = [term.on_features(places, np.ones(len(places))) for term in terms]
    return network.changed(encoding=network.encoding.only(places), terms=terms, intercept=intercept)


def features_read(terms: Iterable[Term], n_features: int) -> Array:
    """A mask."""
    each = [term.importances(np.ones(len(term)), n_features) for term in terms]
    return np.asarray(np.any(each, axis=0))
