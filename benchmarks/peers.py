"""The same work as other libraries and plain NumPy do it."""

import hpelm
import numpy as np
import skelm
from scipy.linalg import blas, solve

ALPHA = 1e-3


def fit_hpelm(X, y, nodes, batch, alpha=ALPHA):
    model = hpelm.ELM(X.shape[1], 1 if y.ndim == 1 else y.shape[1], norm=alpha, batch=batch)
    model.add_neurons(nodes, "sigm")
    model.train(X, y, "r")
    return model


def scikit_elm(nodes, batch=None):
    return skelm.ELMRegressor(alpha=ALPHA, n_neurons=nodes, ufunc="sigm", batch_size=batch)


def _random_nodes(X, count, rng):
    """(count, N) sigmoids, computed in place."""
    H = rng.uniform(-1, 1, (count, X.shape[1])) @ X.T
    H += rng.uniform(-1, 1, (count, 1))
    np.exp(H, out=H)
    H += 1
    return np.reciprocal(H, out=H)


def fit_numpy(X, y, nodes):
    H = _random_nodes(X, nodes, np.random.default_rng(0))
    return solve(H @ H.T + ALPHA * np.eye(nodes), H @ y, assume_a="pos")


def numpy_greville(X, y, nodes, k, *, rank_one_blas):
    """Greville's update on preallocated arrays, scoring the k candidates in one product.

    NumPy has no rank-one update in place; with `rank_one_blas`, SciPy's is used.
    """
    rng = np.random.default_rng(0)
    Ht, pinv = np.empty((2, nodes, len(X)))
    residual = y.copy()
    for size in range(nodes):
        candidates = _random_nodes(X, k, rng)
        D = candidates @ pinv[:size].T
        C = candidates - D @ Ht[:size]
        norms = np.einsum("ij,ij->i", C, C)
        chosen = np.argmax((C @ residual) ** 2 / norms)
        g = C[chosen] / norms[chosen]
        if rank_one_blas and size > 0:
            blas.dger(-1.0, g, D[chosen], a=pinv[:size].T, overwrite_a=True)
        else:
            pinv[:size] -= np.outer(D[chosen], g)
        Ht[size], pinv[size] = candidates[chosen], g
        residual -= C[chosen] * (g @ residual)
    return pinv @ y
