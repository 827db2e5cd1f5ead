"""Random networks that need every mixture of the exported code's parts."""

from dataclasses import replace

import numpy as np
from model_zoo import ACTIVATIONS

from growelm._features.columns import Reading
from growelm._features.encoding import Encoding, Kind
from growelm._model.layers import Layers
from growelm._model.network import network_from
from growelm._model.terms import Linear, Nodes, Trees
from growelm._targets.link import Link

DIALS = np.array([[0, -150, 3600, 24, 1], [0, 345450, 86400, 7, 1], [0, 1.6e9, 6, 2**24, 0]])


def by_hand(nodes, coef, activation="sigmoid"):
    encoding = Encoding.linear(np.zeros(len(nodes) - 1), np.full(len(nodes) - 1, 1.5), None)
    return network_from(Layers(encoding, [Nodes(coef, nodes, activation)], np.zeros(coef.shape[1])))


def random_network(seed):
    """With rows of codes that float32 holds exactly."""
    rng = np.random.default_rng(seed)
    pick, is_automatic = rng.choice, rng.random() < 0.75
    d, m, n_nodes = pick([2, 5, 20, 300]), pick([1, 1, 3, 40]), pick([0, 1, 2, 30, 30, 300])
    activation = pick([*ACTIVATIONS, "relu", "relu", "sigmoid"])
    X = rng.normal(size=(40, d)).astype(np.float32).astype(float)
    if is_automatic:
        encoding = _mixed_encoding(rng, X)
    else:
        encoding = Encoding.linear(rng.normal(size=d), rng.uniform(1, 2, d), None)
    n = len(encoding.features)
    nodes = rng.normal(size=(n + 1, n_nodes)) / np.sqrt(n)
    nodes[:-1] *= rng.random((n, n_nodes)) < pick(pick([1, 1, 0.3], 2), n_nodes)
    if activation == "gaussian":
        nodes[-1] = rng.uniform(0.1, 1, n_nodes) / n
    boxes = np.empty((0, 5))
    if activation == "sigmoid" and rng.random() < 0.6:
        places = np.tile([1, 2, 3], 4)
        tests = rng.integers(n, size=12), rng.normal(size=12), rng.integers(2, size=12)
        boxes = np.column_stack([places, rng.integers(places), *tests])
    coef = rng.normal(size=(n_nodes + len(boxes), m)) / np.sqrt(n_nodes + 1)
    if rng.random() < 0.5:  # so that 8 bits will do
        nodes, coef = (np.rint(each * 64).clip(-127, 127) / 64 for each in (nodes, coef))
    link = Link(str(pick(["identity", "identity", "log"])))
    terms = [Nodes(coef[:n_nodes], nodes, str(activation)), Trees(coef[n_nodes:], *boxes.T)]
    layers = Layers(encoding, terms, rng.normal(size=m), "float64", link)
    if not is_automatic and rng.random() < 0.5:
        layers = layers.changed(terms=[Linear(rng.normal(size=(n, m)) / np.sqrt(n)), *terms])
    if is_automatic and rng.random() < 0.5:  # only some features have links
        is_linked = rng.random((n, 1)) < pick([0.05, 0.3, 1])
        links = Linear(rng.normal(size=(n, m)) / np.sqrt(n) * is_linked)
        layers = layers.changed(terms=[links, *terms])
    if not is_automatic and rng.random() < 0.5:  # long tails
        features = encoding.features.copy()
        features[:, 0] = rng.choice([Kind.LINEAR, Kind.ASINH], n)
        layers = layers.changed(encoding=replace(encoding, features=features))
    limits = np.where(rng.random((2, 1)) < 0.3, [[0.1], [2.3]], [[-np.inf], [np.inf]])
    link = link.within(limits + pick([0, 1]) * rng.random(m) * np.ones((2, m)))
    if m > 1 and rng.random() < 0.4:
        link = replace(link, rising=tuple(rng.permutation(m).tolist()))
    return network_from(layers.changed(link=link)), X


def _mixed_encoding(rng, X):
    """Column 0 becomes times or stays numbers, and column 1 becomes codes."""
    d, n = X.shape[1], rng.choice([1, 3, 12, 60, 60, 300])
    kind = rng.choice(rng.choice(5, rng.integers(1, 8)), n)
    on_codes = kind >= Kind.EQUALS
    column = np.where(on_codes, 1, rng.integers(1, d, n))
    center = np.where(on_codes, rng.integers(4, size=n), rng.normal(size=n))
    width = np.where(on_codes, rng.integers(4, 7, n), rng.uniform(0.5, 2, n))
    offset, gain, lookup = rng.normal(0, 0.3, n), rng.uniform(0.5, 1, n), rng.normal(size=10)
    if rng.random() < 0.6:
        offset, gain, lookup = (np.rint(each * 16) / 16 for each in (offset, gain, lookup))
    X[:, 1] = rng.integers(-1, 5, len(X))
    if rng.random() < 0.2:  # far from zero
        X[:, -1] = np.rint(4 * X[:, -1]) + 1e6
        center[(column == d - 1) & ~on_codes] += 1e6
    readings, dials = [Reading()] * d, DIALS[:0]
    if rng.random() < 0.3:
        readings[0], dials = Reading("time", "times"), DIALS
        X[:, 0] = 1.6e9 + 128 * rng.integers(-(10**5), 10**6, len(X))
        is_moved = (rng.random(n) < 0.4) & (np.abs(center) < 1e3)
        column = np.where(is_moved, d + rng.integers(3, size=n), column)
        width[(column == d + 2) & ~on_codes] *= 1e7
    X[rng.random(X.shape) < 0.05] = np.nan
    features = np.column_stack([kind, column, center, width, offset, gain])
    limit = rng.choice([8, np.inf])
    return Encoding(d, features, None, tuple(readings), lookup, dials, None, limit)
