"""Output weights on a grid, for nodes that were rounded."""

import numpy as np
from scipy.linalg import cho_solve, cholesky
from sklearn.utils import gen_batches

from growelm._base.types import Floats
from growelm._model.layers import NO_BOXES, Layers

_CLOSE_ENOUGH = 5e-4  # of an output's deviation: plain rounding will do
_NODES_AT_ONCE, _RIDGE = 1024, 1e-4


def with_outputs_solved(
    network: Layers, nodes: Floats, links: Floats, rows: Floats, steps: Floats, most: int
) -> Layers:
    """With these nodes and links, it gives about the same on `rows`. `coef` is whole `steps`."""
    wanted = network.changed(link="identity").run("predict", rows, 1)

    def shortfall(coef: Floats) -> Floats:
        given = network.changed(nodes=nodes, coef=coef, links=links, link="identity")
        return wanted - given.run("predict", rows, 1)

    def with_coef(coef: Floats) -> Layers:
        intercept = network.intercept + shortfall(coef).mean(axis=0)
        return network.changed(nodes=nodes, coef=coef, links=links, intercept=intercept)

    def typical_miss(rounded: Layers) -> float:
        ours, exact = (
            each.changed(link="identity").run("predict", network.typical_rows, 1)
            for each in (rounded, network)
        )
        return float(np.square((ours - exact) / unit).sum())

    coef, n_smooth = np.rint(network.coef / steps) * steps, nodes.shape[1]
    unit = np.maximum(np.abs(wanted).max(axis=0), np.finfo(float).tiny)
    missed, spread = (shortfall(coef) / unit).std(axis=0), (wanted / unit).std(axis=0)
    plain = with_coef(coef)
    if n_smooth == 0 or (missed <= _CLOSE_ENOUGH * spread + 1e-12).all():
        return plain
    coef[:n_smooth] = network.coef[:n_smooth]
    for some in gen_batches(n_smooth, _NODES_AT_ONCE):
        part = network.changed(nodes=nodes[:, some], coef=coef[some], boxes=NO_BOXES, links=None)
        # A step is one factor for its node times one for its output.
        hidden = part.run("hidden", rows, 1) * (steps[some, 0] / steps[0, 0])
        whole = _nearest(hidden, shortfall(coef) / steps[0], coef[some] / steps[some], most)
        coef[some] = whole * steps[some]
    # Rows that were made up may lie elsewhere than the data, and then mislead the solve.
    return min(with_coef(coef), plain, key=typical_miss)


def _nearest(hidden: Floats, shortfall: Floats, start: Floats, most: int) -> Floats:
    """Least squares from `start`, and then Babai's nearest plane.

    The weights are rounded in turn, and those still free make up for each error.
    """
    hidden = hidden - hidden.mean(axis=0)
    gram = hidden.T @ hidden
    R = cholesky(gram + np.diag(_RIDGE * (gram.diagonal() + gram.diagonal().mean()) + 1e-30))
    best = start + cho_solve((R, False), hidden.T @ shortfall)
    whole = np.empty_like(best)
    for k in reversed(range(len(R))):
        owed = R[k, k + 1 :] @ (whole[k + 1 :] - best[k + 1 :]) / R[k, k]
        whole[k] = np.rint(best[k] - owed).clip(-most, most)
    return np.asarray(whole)
