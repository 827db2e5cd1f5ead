"""The "intervals" section of an automatic regressor's file."""

from typing import Any

import numpy as np

from growelm._file import networks
from growelm._file.fields import Fields
from growelm._model.intervals import Intervals, Spread, no_limits
from growelm._model.layers import Layers


def describe(intervals: Intervals) -> dict[str, Any]:
    spread = intervals.spread
    return {
        "multiples": intervals.multiples,
        "coverages": intervals.coverages,
        "sides": intervals.sides,
        "limits": intervals.limits,
        "spread": spread
        and {
            "features": spread.features.astype(np.uint64),
            "network": networks.describe(spread.layers),
        },
    }


def restore(network: Layers, fields: Fields) -> Intervals:
    m = len(network.intercept)
    multiples = fields.array("multiples", None, m, least=0)
    fields.require(len(multiples) > 0, "multiples", "at least one row long")
    coverages = fields.array("coverages", *multiples.shape, least=0)
    fields.require((coverages <= 1).all(), "coverages", "at most 1")
    sides = np.ones((2, m)) if fields.is_null("sides") else fields.array("sides", 2, m)
    fields.require((sides > 0).all(), "sides", "above 0")
    limits = no_limits(m) if fields.is_null("limits") else fields.array("limits", 2, m)
    fields.require((limits[0] <= limits[1]).all(), "limits", "in rising order")
    spread = (
        None if fields.is_null("spread") else _restore_spread(network, fields.section("spread"))
    )
    return Intervals(multiples, coverages, sides, limits, spread)


def _restore_spread(network: Layers, fields: Fields) -> Spread:
    m, n_features = len(network.intercept), len(network.encoding.features)
    features = fields.array("features", None, dtype="uint64")
    fields.require((features < n_features).all(), "features", f"below {n_features}")
    layers = networks.restore(fields.section("network"))
    found = layers.encoding.n_columns, len(layers.intercept), layers.link
    wanted = f"from {len(features) + m} columns to {2 * m} outputs, with no link"
    fields.require(found == (len(features) + m, 2 * m, "identity"), "network", wanted)
    return Spread(features.astype(np.intp), layers)
