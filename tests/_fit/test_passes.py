"""Each pass, over rows in uneven chunks, is the sum that dense algebra gives."""

import dask.array as da
import numpy as np
import pytest
import reference as ref
from reference import assert_close
from scipy.special import expit

from growelm._data.dask import DaskSource
from growelm._data.sources import Chunk, LocalSource
from growelm._features.encoding import Encoding
from growelm._fit.passes import ChunkPasses
from growelm._model.problem import Problem
from growelm._targets import Classes

X, INDEX = ref.classification(2000)
W, RNG = ref.row_weights(2000), np.random.default_rng(0)
PARAMETERS, SHIFTS = RNG.normal(size=(6, 70)) / 3, RNG.random(70)
NODES = "sigmoid", PARAMETERS, SHIFTS, "float64"
ROOT = np.sqrt(W)[:, None]
A = ROOT * np.c_[np.ones(2000), expit(X @ PARAMETERS[:-1] + PARAMETERS[-1]) - SHIFTS]
T = ROOT * ref.codes(INDEX, range(3))


@pytest.fixture(params=["one chunk, three threads", "uneven chunks"])
def passes(request):
    source = LocalSource(Chunk(X, INDEX, W), 3)
    if request.param == "uneven chunks":
        source = DaskSource.of(da.from_array(X, chunks=((1, 0, 900, 1099), 5)), INDEX, W, Chunk)
    problem = Problem(Encoding.as_given(5), Classes(np.arange(3)), np.zeros(3), np.ones(3))
    return ChunkPasses(source, problem)


def test_products(passes):
    products, squares = passes.products(NODES, 9)
    wanted = np.tri(9, 74, 65, dtype=bool).T  # down to the diagonal
    assert_close(products[wanted], (np.c_[T, A].T @ A[:, -9:])[wanted], 1e-12)
    assert_close(squares, np.square(T).sum(0), 1e-12)


@pytest.mark.parametrize("n_nodes", [0, 70])
def test_overlaps(passes, n_nodes):
    nodes = "sigmoid", PARAMETERS[:, :n_nodes], SHIFTS[:n_nodes], "float64"
    B, candidates = RNG.normal(size=(min(1 + n_nodes, 60), 3)), RNG.normal(size=(6, 101))
    E, C = T - A[:, : len(B)] @ B, ROOT * expit(X @ candidates[:-1] + candidates[-1])
    of_nodes, of_candidates = np.split(passes.overlaps(nodes, B, candidates)[0], [1 + n_nodes])
    assert_close(of_nodes, A[:, : 1 + n_nodes].T @ E, 1e-12)
    assert_close(of_candidates, C.T @ E, 1e-6)


def test_extremes(passes):
    largest, n_rows = passes.extremes(("sigmoid", PARAMETERS[:, :0], SHIFTS[:0], "float64"))
    assert_close(largest, np.full(4, ROOT.max()), 1e-15)
    assert n_rows.tolist() == [2000]


def test_integer_products(passes):
    """Few levels, so that float32 and float64 round nearly every value of H alike."""
    scales = np.array([1000, 900, 800, 700, 20.0])
    scaled = np.c_[T, ROOT].astype(np.float32) * scales[:4]
    coarse = np.rint(scaled)
    split = np.stack([coarse, np.rint((scaled - coarse) * 4094)], axis=2).reshape(2000, 8)
    H = np.rint(20 * A[:, 1:])
    wanted = np.tri(9, 78, 69, dtype=bool).T
    found = passes.integer_products((*NODES[:3], "int16"), scales, 9)[0][wanted]
    assert np.mean(found == (np.c_[split, H].T @ H[:, -9:])[wanted]) > 0.95

    ones, squares = passes.integer_products(("sigmoid", A[:6, :0], SHIFTS[:0], "int16"), scales, 2)
    np.testing.assert_array_equal(ones, split.T @ split[:, 6:])
    coarse, fine = split[:, :6:2], split[:, 1:6:2]
    np.testing.assert_array_equal(squares, np.sum([coarse**2, coarse * fine, fine**2], axis=1))


def test_reduce(passes):
    R, Z, rss = passes.reduce(NODES)
    assert_close(np.triu(R).T @ np.c_[np.triu(R), Z], A.T @ np.c_[A, T], 1e-12)
    assert_close(rss, np.linalg.lstsq(A, T, rcond=None)[1], 1e-10)


def test_errors(passes):
    B, S, steps = (RNG.normal(size=shape) for shape in [(71, 3), (71, 2), (2, 3)])
    stages = (A @ (B + S[:, :stage] @ steps[:stage]) for stage in range(3))
    expected = [W[Y.argmax(1) != INDEX].sum() for Y in stages]
    np.testing.assert_allclose(passes.errors(NODES, np.c_[B, S], steps)[0], expected, 1e-12)
