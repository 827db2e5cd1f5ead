"""Takes out of a fitted network all that it knows of the features and columns it does not read."""

from dataclasses import replace

import numpy as np

from growelm._base.types import Floats
from growelm._features import ranges
from growelm._features.encoding import Encoding, Kind
from growelm._firmware.pruning import features_read
from growelm._model.layers import Layers


def pruned(layers: Layers, were_tried: set[int], reason: str) -> Layers:
    """No output changes. A feature that nothing reads keeps its place, and is always 0.

    `reason` is given for the columns that `were_tried`, and are left unused.
    """
    is_read = features_read(layers.terms, layers.n_features)
    features = np.where(is_read[:, None], layers.encoding.features, [Kind.LINEAR, 0, 0, 1, 0, 0])
    encoding = replace(layers.encoding, features=features).only(np.arange(len(features)))
    used, readings = encoding.used_columns(), list(encoding.readings or ())
    features = encoding.features.copy()
    kind, column, center = features.T[:3]
    is_used = np.isin(np.arange(encoding.n_columns), list(used))
    background = np.where(is_used, layers.typical_rows, 0)
    for j, reading in enumerate(readings):
        reads_all = reading.flags or ((column == j) & (kind == Kind.LOOKUP)).any()
        if reading.categories and not reads_all:
            # The features tell only these from an unknown category. They are numbered anew.
            flags = (column == j) & (kind == Kind.EQUALS)
            kept, center[flags] = np.unique(center[flags].astype(np.intp), return_inverse=True)
            codes = background[:, j]
            codes[:] = np.where(np.isin(codes, kept), kept.searchsorted(codes), 0 * codes - 1)
            if len(kept) < len(reading.categories):
                names = tuple(reading.categories[code] for code in kept)
                readings[j] = replace(reading, categories=names, unknown=1.0)
        if j in were_tried and j not in used and not reading.unused:
            readings[j] = replace(readings[j], unused=reason)
    assert encoding.bounds is not None
    bounds = np.where(is_used[:, None], encoding.bounds, ranges.UNWATCHED)
    encoding = replace(encoding, features=features, readings=tuple(readings), bounds=bounds)
    return layers.changed(encoding=encoding, background=background)


def recoded(numbers: Floats, before: Encoding, after: Encoding) -> Floats:
    """In place: from the codes of the categories before pruning to those after it."""
    for x, old, new in zip(numbers.T, before.categories, after.categories, strict=True):
        if old and old != new:
            places, is_known = {name: k for k, name in enumerate(new or ())}, x >= 0
            x[is_known] = [places.get(old[int(code)], -1) for code in x[is_known]]
    return numbers
