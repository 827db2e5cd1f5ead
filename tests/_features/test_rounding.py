"""The grids that keep cells out of a model."""

import numpy as np
import pytest

from growelm._features.rounding import coarsened, local_steps


@pytest.mark.parametrize("window", [2, 3, 8, 20])
def test_a_step_is_a_quarter_of_the_shortest_run(window):
    x = np.sort(np.random.default_rng(0).lognormal(size=20))
    runs = [range(first, first + window) for first in range(21 - window)]
    shortest = [min(np.ptp(x[run]) for run in runs if i in run) for i in range(20)]
    steps = local_steps(np.r_[x, np.nan, np.nan], window)[:20]
    np.testing.assert_allclose(4 * steps, shortest)


@pytest.mark.parametrize("n_zeros", [0, 100])
@pytest.mark.parametrize("n", [1, 2, 3, 7, 200])
def test_no_cell_stays_but_a_shared_one_and_none_moves_far(n, n_zeros):
    x = np.sort(np.r_[np.zeros(n_zeros), np.random.default_rng(n).uniform(1e8, 1e9, n)])
    moved = coarsened(x)
    assert not moved[:n_zeros].any()
    assert not np.isclose(moved[:, None], x[n_zeros:], rtol=1e-8).any()
    np.testing.assert_allclose(moved, x, atol=x.max() / max(8, n / 4))
