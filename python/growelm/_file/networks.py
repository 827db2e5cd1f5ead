"""The "network" section of a file: all that prediction needs."""

from dataclasses import replace
from typing import Any

import numpy as np

from growelm._base.types import Floats
from growelm._features.encoding import Encoding, Kind
from growelm._file import columns
from growelm._file.fields import Fields
from growelm._model.background import MAX_ROWS
from growelm._model.imputation import AVERAGES, DRAWS, Imputation
from growelm._model.layers import Layers
from growelm._model.terms import KINDS
from growelm._targets.link import Link

_KINDS = {kind.name.lower(): kind for kind in Kind}


def describe(network: Layers) -> dict[str, Any]:
    encoding, link, imputed = network.encoding, network.link, network.imputation
    kind, column, center, width, offset, gain = encoding.features.T
    return {
        "columns": columns.describe(encoding),
        "features": {
            "kind": [Kind(int(number)).name.lower() for number in kind],
            "column": column.astype(np.uint64),
            "center": center,
            "width": width,
            "offset": offset,
            "gain": gain,
            "lookup": encoding.lookup,
            "dials": encoding.dials if len(encoding.dials) else None,
            "limit": encoding.limit if np.isfinite(encoding.limit) else None,
        },
        "dtype": network.dtype,
        **{name: value for term in network.terms for name, value in term.describe().items()},
        "coef": np.vstack([term.coef for term in network.terms if term.are_nodes]),
        "intercept": network.intercept,
        "link": link.name,
        "limits": None if link.limits is None else np.nan_to_num(link.limits),
        "rising": np.array(link.rising, np.uint64) if link.rising else None,
        "explains_logs": link.explains_logs,
        "background": None if network.background is None else _describe_rows(network.background),
        "imputation": imputed
        and vars(imputed)
        | {name: vars(imputed)[name].astype(np.uint64) for name in ("columns", "sizes")},
    }


def _describe_rows(rows: Floats) -> dict[str, Any]:
    is_gap = np.isnan(rows)
    return {"rows": np.where(is_gap, 0, rows), "gaps": np.flatnonzero(is_gap).astype(np.uint64)}


def _restore_rows(fields: Fields, encoding: Encoding) -> Floats:
    rows = fields.array("rows", None, encoding.n_filled)
    fields.require(1 <= len(rows) <= MAX_ROWS, "rows", f"from 1 to {MAX_ROWS} long")
    gaps = fields.array("gaps", None, dtype="uint64")
    fields.require(
        (gaps < rows.size * encoding.takes_missing).all(), "gaps", "where X may have any"
    )
    rows.flat[gaps.astype(np.intp)] = np.nan
    return rows


def restore(fields: Fields) -> Layers:
    encoding = _restore_encoding(fields.section("columns"), fields.section("features"))
    intercept = fields.array("intercept", None)
    fields.require(len(intercept) > 0, "intercept", "at least one long")
    coef, terms = fields.array("coef", None, len(intercept)), []
    for kind in KINDS:
        if (term := kind.restore(fields, coef, len(encoding.features))) is not None:
            terms.append(term)
            coef = coef[len(term) * term.are_nodes :]
    fields.require(len(coef) == 0, "coef", "of shape [nodes, outputs]")
    dtype = fields.choice("dtype", ("float64", "float32"))
    link, background = _restore_link(fields, len(intercept)), None
    if not fields.is_null("background"):
        background = _restore_rows(fields.section("background"), encoding)
    imputation = None
    if not fields.is_null("imputation"):
        imputation = _restore_imputation(fields.section("imputation"), encoding, len(intercept))
    return Layers(encoding, terms, intercept, dtype, link, background, imputation)


def _restore_imputation(fields: Fields, encoding: Encoding, n_outputs: int) -> Imputation:
    columns = fields.array("columns", None, dtype="uint64").astype(np.intp)
    are_watched = bool(encoding.readings) and encoding.bounds is not None
    are_read = len(columns) > 0 and encoding.featured_columns().issuperset(columns.tolist())
    fields.require(are_watched and are_read, "columns", "some that features read")
    sizes = fields.array("sizes", len(columns), dtype="uint64").astype(np.intp)
    wanted = [len(encoding.categories[j] or ()) for j in columns]
    fields.require(sizes.tolist() == wanted, "sizes", "the columns' numbers of categories")
    values = fields.array("values", DRAWS, len(columns))
    shifts = fields.array("shifts", len(columns), n_outputs)
    return Imputation(columns, sizes, values, shifts, fields.choice("average", AVERAGES))


def restore_limits(fields: Fields, n_outputs: int) -> Floats:
    """A file holds the largest float for infinity."""
    limits = fields.array("limits", 2, n_outputs)
    fields.require((limits[0] <= limits[1]).all(), "limits", "in rising order")
    return np.where(np.abs(limits) < np.finfo(float).max, limits, np.copysign(np.inf, limits))


def _restore_link(fields: Fields, n_outputs: int) -> Link:
    name, explains_logs = fields.choice("link", ("identity", "log")), fields.flag("explains_logs")
    fields.require(name == "log" or not explains_logs, "explains_logs", "false")
    limits, rising = None if fields.is_null("limits") else restore_limits(fields, n_outputs), []
    if not fields.is_null("rising"):
        rising = fields.array("rising", n_outputs, dtype="uint64").tolist()
        fields.require(
            sorted(rising) == list(range(n_outputs)), "rising", "an order of the outputs"
        )
    return Link(name, limits, tuple(rising), explains_logs)


def _restore_encoding(of_columns: Fields, features: Fields) -> Encoding:
    bare = columns.restore(of_columns)
    lookup = features.array("lookup", None)
    dials = np.empty((0, 5)) if features.is_null("dials") else features.array("dials", None, 5)
    times = [j for j, reading in enumerate(bare.readings or ()) if reading.kind == "time"]
    column, _, step, slots, wraps = dials.T
    are_valid = np.isin(column, times) & (step > 0) & np.isin(wraps, [0, 1])
    are_valid &= (slots >= 1) & (slots <= 2**24) & (slots % 1 == 0)
    features.require(are_valid.all(), "dials", "on time columns, with a step and whole slots")
    table = _restore_features(features, bare.n_columns + len(dials), len(lookup))
    are_filled = bare.filled is None or np.isin(table[:, 1], bare.filled).all()
    features.require(are_filled, "column", "among the filled columns")
    limit = np.inf if features.is_null("limit") else features.number("limit")
    features.require(limit in (np.inf, *2.0 ** np.arange(15)), "limit", "a power of two to 16384")
    return replace(bare, features=table, lookup=lookup, dials=dials, limit=limit)


def _restore_features(fields: Fields, n_columns: int, lookup_size: int) -> Floats:
    names = fields.texts("kind")
    fields.require(set(names) <= set(_KINDS), "kind", f"among {', '.join(_KINDS)}")
    kind = np.array([_KINDS[name] for name in names], dtype=np.float64)
    column = fields.array("column", len(kind), dtype="uint64")
    fields.require((column < n_columns).all(), "column", f"below {n_columns}")
    center, width, offset, gain = (
        fields.array(name, len(kind)) for name in ("center", "width", "offset", "gain")
    )
    fields.require((width > 0).all(), "width", "above 0")
    first, length = center[kind == Kind.LOOKUP], width[kind == Kind.LOOKUP]
    are_inside = (first >= 0) & (first % 1 == 0) & (length <= lookup_size - np.abs(first))
    fields.require(are_inside.all(), "lookup", "long enough for every feature that reads it")
    return np.column_stack([kind, column, center, width, offset, gain])
