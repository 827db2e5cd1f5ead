"""A column that was empty when the nodes were drawn gets its feature once a row fills it.

The feature is 0 in all earlier rows, so their hidden layer and their factor stay as they are.
"""

from dataclasses import replace

import numpy as np

from growelm._data.sources import ColumnMoments, Moments
from growelm._model.fitted import Fitted
from growelm._model.layers import plain_terms
from growelm._plain.scaling import bounds_of, late_features


def with_late_columns(fitted: Fitted, moments: Moments, scale_inputs: bool | str) -> Fitted:
    layers, growth, encoding = fitted.layers, fitted.growth, fitted.layers.encoding
    if encoding.filled is None:
        return fitted
    is_late = (moments.x.low != 0) | (moments.x.high != 0)
    is_late[encoding.filled] = False
    if len(late := np.flatnonzero(is_late)) == 0:
        return fitted
    places, x = np.searchsorted(encoding.filled, late), moments.x.of_columns(late)
    n_earlier = growth.unforgotten_weight
    zeros = ColumnMoments(n_earlier * growth.problem.weight_unit, *np.zeros((4, len(late))))
    bounds = bounds_of(
        x.merged(zeros), moments.n_rows + n_earlier, len(encoding.filled) + len(late)
    )
    encoding = replace(
        encoding,
        features=np.insert(encoding.features, places, late_features(scale_inputs, late, x), axis=0),
        bounds=None if encoding.bounds is None else np.insert(encoding.bounds, places, bounds, 0),
        filled=np.insert(encoding.filled, places, late),
    )

    # Each node takes weights as large as those that it has. A radial node's centre stays at 0.
    nodes, weights = layers.nodes, np.zeros((len(late), layers.n_nodes))
    if nodes.activation != "gaussian":
        sizes = np.sqrt(np.einsum("ij,ij->j", nodes.weights, nodes.weights) / layers.n_features)
        for row, column in zip(weights, late.tolist(), strict=True):
            row[:] = sizes * np.random.default_rng([growth.seed, column]).standard_normal(len(row))
    factor, coef = growth.factor, layers.coef
    if growth.problem.links:
        factor = factor.with_zero_columns(places + growth.problem.intercept)
        coef = np.insert(coef, places, 0, axis=0)
    layers = layers.changed(
        encoding=encoding,
        terms=plain_terms(nodes.activation, np.insert(nodes.parameters, places, weights, 0), coef),
        background=np.insert(layers.typical_rows, places, 0, axis=1),
    )
    growth = replace(growth, problem=replace(growth.problem, encoding=encoding), factor=factor)
    return replace(fitted, layers=layers, history=growth)
