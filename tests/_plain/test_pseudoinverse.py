"""`GrowingPseudoinverse` against the SVD."""

import gc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import reference as ref
from reference import assert_close, assert_is_pseudoinverse

from growelm import GrowingPseudoinverse


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def with_condition(rng, rows, columns, condition):
    U, V = (np.linalg.qr(rng.standard_normal((n, columns)))[0] for n in (rows, columns))
    return U * np.geomspace(1, 1 / condition, columns) @ V


def squared_error(H, T):
    return np.square(T - H @ np.linalg.lstsq(H, T, rcond=None)[0]).sum()


@pytest.mark.parametrize("condition", [1, 1e3, 1e7])
def test_every_step_equals_the_svd(rng, condition):
    H, T = with_condition(rng, 90, 40, condition), rng.standard_normal((90, 3))
    p = GrowingPseudoinverse(T, 40)
    for size in range(1, 41):
        p.append(H[:, size - 1])
        part = H[:, :size]
        np.testing.assert_array_equal(p.H, part)
        assert_is_pseudoinverse(p.pinv, part)
        tolerance = 100 * ref.EPS * np.linalg.cond(part)
        coef = np.linalg.lstsq(part, T, rcond=None)[0]
        assert_close(p.coef, coef, tolerance)
        assert_close(p.residual, T - part @ coef, tolerance)


@pytest.mark.parametrize("block", [2, 31, 33, 100])
def test_blocks_equal_one_column_at_a_time(rng, block):
    H, T = with_condition(rng, 803, 100, 1e4), rng.standard_normal(803)
    singly, blocked = GrowingPseudoinverse(T, 100), GrowingPseudoinverse(T, 100)
    for column in H.T:
        singly.append(column)
    for first in range(0, 100, block):
        blocked.append(H[:, first : first + block])
    assert_is_pseudoinverse(blocked.pinv, H)
    for name in ("pinv", "coef", "residual"):
        assert_close(getattr(blocked, name), getattr(singly, name), 1e-10)


@pytest.mark.parametrize("at_once", [False, True])
def test_zero_and_dependent_columns_keep_the_penrose_conditions(rng, at_once):
    a, b, c, d, T = rng.standard_normal((5, 30))
    H = np.column_stack([0 * a, a, a, b, 2 * a - b, 0 * a, c, a + b + c, d])
    p = GrowingPseudoinverse(T, 9)
    for size in [9] if at_once else range(2, 10):
        p.append(H[:, p.H.shape[1] : size])
        assert_is_pseudoinverse(p.pinv, p.H, np.linalg.matrix_rank(p.H))
        assert_close(p.coef, np.linalg.pinv(p.H, 1e-10) @ T[:, None], 1e-12)
        assert_close(p.residual, T[:, None] - p.H @ p.coef, 1e-12)


@pytest.mark.parametrize("rows", [1, 6, 40])
def test_more_columns_than_rows(rng, rows):
    H, T = rng.standard_normal((rows, 70)), rng.standard_normal((rows, 2))
    p = GrowingPseudoinverse(T, 70)
    p.append(H)
    assert_close(p.pinv, np.linalg.pinv(H), 1e-11)
    assert_close(H @ p.coef, T, 1e-11)


def test_gains_and_the_best_are_those_of_refitting_with_each_candidate(rng):
    T = rng.standard_normal((60, 2))
    p = GrowingPseudoinverse(T, 8)
    for _ in range(8):
        candidates, H = rng.random((60, 40)), p.H.copy()
        errors = [squared_error(np.column_stack([H, h]), T) for h in candidates.T]
        assert_close(p.gains(candidates), np.square(p.residual).sum() - np.array(errors))
        assert p.append_best(candidates) == np.argmin(errors)
        np.testing.assert_array_equal(p.H, np.column_stack([H, candidates[:, np.argmin(errors)]]))
    assert p.gains(np.column_stack([p.H @ rng.random(8), np.zeros(60)])).tolist() == [0, 0]


def test_the_scale_of_a_candidate_does_not_matter(rng):
    p = GrowingPseudoinverse(rng.standard_normal(60), 12)
    for _ in range(12):
        candidates = rng.random((60, 13))
        scaled = candidates * rng.permutation(np.logspace(-6, 6, 13))
        gains = p.gains(candidates)
        assert_close(p.gains(scaled), gains)
        assert p.append_best(scaled) == gains.argmax()


def test_views_are_read_only_share_the_buffers_and_outlive_their_owner(rng):
    H, T = rng.standard_normal((5000, 6)), rng.standard_normal((5000, 1))
    p = GrowingPseudoinverse(T, 6)
    assert (p.H.shape, p.pinv.shape, p.coef.shape) == ((5000, 0), (0, 5000), (0, 1))
    p.append(H[:, :2])
    views = {name: getattr(p, name) for name in ("H", "pinv", "coef", "residual")}
    p.append(H[:, 2:])
    for name, view in views.items():
        assert view.ctypes.data == getattr(p, name).ctypes.data
        with pytest.raises(ValueError, match="read-only"):
            view[0, 0] = 1
        with pytest.raises(ValueError, match="WRITEABLE"):
            view.flags.writeable = True
    del p
    gc.collect()
    GrowingPseudoinverse(-T, 6).append(-H)  # would reuse freed buffers
    np.testing.assert_array_equal(views["H"], H[:, :2])
    assert_close(views["pinv"], np.linalg.pinv(H)[:2])
    assert_close(views["residual"], T - H @ np.linalg.pinv(H) @ T)


@pytest.mark.parametrize("name", ["H", "residual", "pinv"])
def test_its_own_views_may_be_appended(rng, name):
    T = rng.standard_normal((50, 2))
    p = GrowingPseudoinverse(T, 80)
    p.append(rng.standard_normal((50, 3)))
    view = p.pinv.T if name == "pinv" else getattr(p, name)
    expected = np.column_stack([p.H, view])
    p.append(view)
    np.testing.assert_array_equal(p.H, expected)
    assert_close(p.pinv, np.linalg.pinv(expected, 1e-10))


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        (np.eye(10, 3), "capacity"),
        (np.ones(9), "9 rows"),
        (np.column_stack([np.arange(10), np.full(10, np.nan)]), "NaN"),
        (np.full(10, np.inf), "infinity"),
        (np.full(10, 1e200), "too large"),
        (np.full(10, 1e-200), "too small"),
        (np.ones((10, 1, 1)), "dim 3"),
        (np.full(10, 1j), "Complex"),
    ],
)
def test_a_refused_append_changes_nothing(rng, columns, cause):
    p = GrowingPseudoinverse(rng.standard_normal(10), 4)
    p.append(rng.standard_normal((10, 2)))
    before = p.pinv.copy()
    with pytest.raises(ValueError, match=cause):
        p.append(columns)
    np.testing.assert_array_equal(p.pinv, before)


def test_other_refusals():
    with pytest.raises(ValueError, match="targets contains NaN"):
        GrowingPseudoinverse([1, np.nan], 1)
    with pytest.raises(ValueError, match="capacity"):
        GrowingPseudoinverse([1, 2], -1)
    with pytest.raises(ValueError, match="capacity"):
        GrowingPseudoinverse([1, 2], 0).append_best(np.eye(2))
    with pytest.raises(ValueError, match="no candidates"):
        GrowingPseudoinverse([1, 2], 1).append_best(np.empty((2, 0)))


@pytest.mark.parametrize("capacity", [10**9, 2**56])
def test_a_capacity_that_cannot_fit_is_refused_with_advice(capacity):
    with pytest.raises(MemoryError, match=r"GiB.*cholesky"):
        GrowingPseudoinverse(np.ones(100_000), capacity)


def test_threads_that_append_to_one_object_take_turns(rng):
    H = rng.standard_normal((1000, 80))
    p = GrowingPseudoinverse(rng.standard_normal(1000), 80)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(p.append, H.T))
    assert sorted(p.H[0]) == sorted(H[0])
    assert_is_pseudoinverse(p.pinv, p.H)
