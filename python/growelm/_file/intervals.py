"""The "intervals" section of an automatic regressor's file."""

from typing import Any

import numpy as np

from growelm._file import networks
from growelm._file.fields import Fields
from growelm._model.intervals import Intervals, Spread
from growelm._model.layers import Layers
from growelm._model.novelty import Drift
from growelm._targets.link import Link


def describe(intervals: Intervals) -> dict[str, Any]:
    spread, drift = intervals.spread, intervals.drift
    return {
        "multiples": intervals.multiples,
        "coverages": intervals.coverages,
        "sides": intervals.sides,
        "limits": np.nan_to_num(intervals.limits),
        "power": intervals.power,
        "ranges": intervals.ranges,
        "reaches": intervals.reaches,
        "drift": drift and vars(drift) | {"columns": drift.columns.astype(np.uint64)},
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
    limits = Link().bounds(m) if fields.is_null("limits") else networks.restore_limits(fields, m)
    power = fields.number("power")
    fields.require(
        power <= 2 * network.link.is_log, "power", "at most 2 under a log link, or else 0"
    )
    spread = (
        None if fields.is_null("spread") else _restore_spread(network, fields.section("spread"))
    )
    drift = None if fields.is_null("drift") else _restore_drift(network, fields.section("drift"))
    ranges = (
        None if fields.is_null("ranges") else fields.array("ranges", 2, network.encoding.n_filled)
    )
    fields.require(ranges is None or (ranges[0] <= ranges[1]).all(), "ranges", "in rising order")
    shape = len(multiples), 2 * m
    reaches = None if fields.is_null("reaches") else fields.array("reaches", *shape, least=0)
    return Intervals(multiples, coverages, sides, limits, power, spread, drift, ranges, reaches)


def _restore_drift(network: Layers, fields: Fields) -> Drift:
    columns, distances = (
        fields.array("columns", None, dtype="uint64"),
        fields.array("distances", None),
    )
    are_times = len(columns) > 0 and network.encoding.clocks.keys() >= set(columns.tolist())
    fields.require(are_times, "columns", "some that hold times")
    are_rising = len(distances) > 0 and (np.diff(distances, prepend=0) > 0).all()
    fields.require(are_rising, "distances", "above 0, and in rising order")
    factors = fields.array("factors", len(distances), len(network.intercept), least=1)
    return Drift(columns.astype(np.intp), fields.number("origin"), distances, factors)


def _restore_spread(network: Layers, fields: Fields) -> Spread:
    m, n_features = len(network.intercept), len(network.encoding.features)
    features = fields.array("features", None, dtype="uint64")
    fields.require((features < n_features).all(), "features", f"below {n_features}")
    layers = networks.restore(fields.section("network"))
    found = layers.encoding.n_columns, len(layers.intercept), layers.link.is_trivial
    wanted = f"from {len(features) + m} columns to {2 * m} outputs, with no link"
    fields.require(found == (len(features) + m, 2 * m, True), "network", wanted)
    return Spread(features.astype(np.intp), layers)
