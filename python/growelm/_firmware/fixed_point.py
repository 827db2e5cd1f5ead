"""A network in integers.

Only the weights are coarse. Features and nodes have 30 bits and sums 64, so the integers compute an
ordinary network to about float32's precision.
"""

from dataclasses import replace

import numpy as np
from scipy.linalg import cho_solve, cholesky
from sklearn.utils import gen_batches

from growelm._base.fixed_point import largest, power_above
from growelm._base.types import Array, Floats
from growelm._features import ranges
from growelm._features.encoding import GAIN
from growelm._model.layers import Layers
from growelm._model.terms.term import Grid, Quantised

# Of 16-bit weights on 31-bit values, so many cannot overflow 64 bits.
_MAX_ADDENDS = 2**16 - 1
_REACH = 64, 2**14  # the min and the max at which a feature saturates, in its usual sizes
_CLOSE_ENOUGH = 5e-4  # of an output's deviation: plain rounding will do
_NODES_AT_ONCE, _RIDGE = 1024, 1e-4


def in_fixed_point(
    network: Layers, rows: Floats, weight_bits: int | None = None, coef_bits: int | None = None
) -> tuple[Layers, list[Quantised]]:
    """What the integers compute, and each term's. `rows` are typical ones."""
    if max(network.n_features, len(network.coef)) > _MAX_ADDENDS:
        raise ValueError(
            f"dtype='int16' takes at most {_MAX_ADDENDS} nodes and as many features, so that no "
            "sum can overflow. Export this model in float32."
        )
    network = _saturating(network, rows).changed(dtype="float64")
    grid = Grid(
        network.encoding.limit, network.run("encode", rows, 1).mean(axis=0), weight_bits, coef_bits
    )
    quantised = [term.quantised(grid) for term in network.terms]
    rounded = _refitted(network, quantised, rows)
    return rounded, [
        each._replace(term=term) for each, term in zip(quantised, rounded.terms, strict=True)
    ]


def _saturating(network: Layers, rows: Floats) -> Layers:
    """With features of about unit size, and a limit for them well beyond all that training saw."""
    encoding, units = network.encoding, np.ones(network.n_features)
    if np.isfinite(encoding.limit):
        return network
    if not encoding.takes_missing:  # it may have been fitted with scale_inputs=False
        units = power_above(np.abs(network.run("encode", network.typical_rows, 1)).mean(axis=0))
    if network.nodes.activation == "gaussian":
        units[:] = units.max()
    if encoding.bounds is not None:
        seen = encoding.bounds[:, ranges.SEEN].T
        rows = np.vstack([rows, np.where(np.abs(seen) < np.finfo(float).max, seen, rows[0])])
    farthest = np.abs(network.run("encode", rows, 1) / units).max()
    features = encoding.features.copy()
    features[:, GAIN] /= units
    limit = float(np.clip(power_above(4 * farthest), *_REACH))
    terms = [term.on_features(np.arange(len(units)), units) for term in network.terms]
    return network.changed(encoding=replace(encoding, features=features, limit=limit), terms=terms)


def _refitted(exact: Layers, quantised: list[Quantised], rows: Floats) -> Layers:
    """The smooth nodes' output weights and the intercept make up for the rounding, on `rows`."""

    def outputs(network: Layers, rows: Floats) -> Floats:
        return network.unlinked.run("predict", rows, 1)

    def centred(network: Layers) -> Layers:
        shift = (wanted - outputs(network, rows)).mean(axis=0)
        return network.changed(intercept=network.intercept + shift)

    def typical_error(network: Layers) -> float:
        errors = outputs(network, exact.typical_rows) - outputs(exact, exact.typical_rows)
        return float(np.square(errors / unit).sum())

    rounded, wanted = exact.changed(terms=[each.term for each in quantised]), outputs(exact, rows)
    unit = np.maximum(np.abs(wanted).max(axis=0), np.finfo(float).tiny)
    missed = ((wanted - outputs(rounded, rows)) / unit).std(axis=0)
    if (
        len(exact.nodes) == 0
        or (missed <= _CLOSE_ENOUGH * (wanted / unit).std(axis=0) + 1e-12).all()
    ):
        return centred(rounded)
    nodes, coef = quantised[exact.terms.index(exact.nodes)], exact.nodes.coef.copy()
    steps = nodes.steps  # each is one factor for its node times one for its output
    for some in gen_batches(len(coef), _NODES_AT_ONCE):
        part = rounded.changed(terms=[rounded.nodes.only(some)])
        hidden = part.run("hidden", rows, 1) * (steps[some, 0] / steps[0, 0])
        residual = (wanted - outputs(rounded.with_nodes(coef=coef), rows)) / steps[0]
        start = coef[some] / steps[some]
        # An automatic network may be monotone, and stays so if no weight changes its sign.
        allowed = np.array([start < 0, start > 0]) | (not exact.encoding.takes_missing)
        low, high = allowed * largest(nodes.bits)
        coef[some] = _nearest(hidden, residual, start, -low, high) * steps[some]
    # Synthetic rows may lie elsewhere than the data, and then mislead the solve.
    return min(centred(rounded.with_nodes(coef=coef)), centred(rounded), key=typical_error)


def _nearest(hidden: Floats, residual: Floats, start: Floats, low: Array, high: Array) -> Floats:
    """Least squares from `start`, and then Babai's nearest plane.

    The weights are rounded in turn, and those still free make up for each error.
    """
    hidden = hidden - hidden.mean(axis=0)
    gram = hidden.T @ hidden
    R = cholesky(gram + np.diag(_RIDGE * (gram.diagonal() + gram.diagonal().mean()) + 1e-30))
    best = start + cho_solve((R, False), hidden.T @ residual)
    whole = np.empty_like(best)
    for k in reversed(range(len(R))):
        owed = R[k, k + 1 :] @ (whole[k + 1 :] - best[k + 1 :]) / R[k, k]
        whole[k] = np.rint(best[k] - owed).clip(low[k], high[k])
    return np.asarray(whole)
