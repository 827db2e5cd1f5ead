"""A network without the nodes, features and tables that change no output."""

from dataclasses import replace

import numpy as np

from growelm._base.types import Array
from growelm._features.encoding import Encoding, Kind
from growelm._model.layers import Layers


def essentials(network: Layers) -> Layers:
    """It has a feature even if nothing reads one, since the core needs that."""
    n_smooth, is_radial = len(network.biases), network.activation == "gaussian"
    speaks = network.coef[:n_smooth].any(axis=1)
    varies = network.biases != 0 if is_radial else network.weights.any(axis=0)
    intercept = network.intercept
    if (constant := np.flatnonzero(speaks & ~varies)).size:
        values = network.run("hidden", network.made_up_rows(1))[0, len(network.links) :]
        intercept = intercept + values[constant] @ network.coef[constant]

    nodes, boxes = network.nodes[:, speaks & varies], network.boxes.copy()
    is_read = np.asarray(nodes[:-1].any(axis=1) | (is_radial and nodes.size > 0))
    is_read[boxes[:, 2].astype(np.intp)] = True
    links = network.links if network.links.any() else None
    is_read |= links is not None and links.any(axis=1)
    is_read[:1] |= not is_read.any()
    boxes[:, 2] = (np.cumsum(is_read) - 1)[boxes[:, 2].astype(np.intp)]
    return network.changed(
        encoding=with_features(network.encoding, np.flatnonzero(is_read)),
        nodes=nodes[np.append(is_read, True)],
        coef=network.coef[np.append(speaks & varies, np.ones(len(boxes), bool))],
        intercept=intercept,
        boxes=boxes,
        links=None if links is None else links[is_read],
    )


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
