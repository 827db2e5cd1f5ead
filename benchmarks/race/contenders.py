"""The shapes, and who is timed on them."""

from functools import partial

import numpy as np

import growelm
from benchmarks import peers
from benchmarks.timing import synthetic_table

SHAPES = (3500, 8, 300), (20000, 32, 512), (20000, 32, 2000), (20000, 500, 512)
SMALL_SHAPES = (1200, 19, 100), (3200, 36, 150)  # those of two of the papers' tables
HPELM_BATCHES = (250, 500, 1000, 4000)


def label(shape):
    return "{:,} × {}, {}".format(*shape)


def defaults(nodes, **changes):
    return growelm.ELMRegressor(nodes, **{"n_threads": 1, "random_state": 0} | changes)


def like_peers(nodes, **changes):
    """The work that the peers do: no choice among candidates, and a given ridge."""
    settings = {"n_candidates": 1, "sampler": "uniform", "alpha": peers.ALPHA}
    return defaults(nodes, **settings | changes)


def hpelm_fits(X, y, nodes):
    return {f"hpelm {b}": partial(peers.fit_hpelm, X, y, nodes, b) for b in HPELM_BATCHES}


def rounds_for(shape, rounds):
    """`rounds` of a fit with 20,000 rows and 512 nodes; more if smaller, fewer if larger."""
    rows, features, nodes = shape
    work = rows * nodes * (nodes + 2 * features) / (20000 * 512 * 576)
    return int(np.clip(rounds / work, max(rounds // 3, 1), 5 * rounds))


def rmse_on_new_rows(model):
    X, y = synthetic_table(10000, model.n_features_in_, seed=1)
    return np.sqrt(np.mean(np.square(model.predict(X) - y)))
