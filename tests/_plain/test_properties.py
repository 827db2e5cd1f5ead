"""What must hold for any input. The examples are the same in every run."""

import numpy as np
import reference as ref
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from growelm import ELMRegressor, GrowingPseudoinverse

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=100)
seeds = st.integers(0, 2**32 - 1)
any_settings = st.fixed_dictionaries(
    {
        "max_nodes": st.integers(1, 60),
        "n_candidates": st.integers(1, 12),
        "solver": st.sampled_from(ref.SOLVERS),
        "activation": st.sampled_from(ref.ACTIVATIONS),
        "sampler": st.sampled_from(ref.SAMPLERS),
        "fit_intercept": st.booleans(),
        "random_state": seeds,
    }
)


@seeded
@given(
    seeds, st.integers(1, 90), st.lists(st.tuples(st.integers(1, 40), st.booleans()), max_size=6)
)
def test_any_well_conditioned_appends_match_the_svd(seed, rows, blocks):
    rng = np.random.default_rng(seed)
    T, H, rank = rng.standard_normal((rows, 2)), np.empty((rows, 0)), 0
    p = GrowingPseudoinverse(T, 240)
    for width, is_dependent in blocks:
        if is_dependent and rank > 0:
            block = H @ rng.standard_normal((H.shape[1], width)) / np.sqrt(H.shape[1])
        else:
            block, rank = rng.standard_normal((rows, width)), min(rank + width, rows)
        H = np.hstack([H, block])
        assume(np.linalg.svd(H, compute_uv=False)[rank - 1] > 1e-2)
        p.append(block)
        expected = np.linalg.pinv(H, 1e-10)
        ref.assert_close(p.pinv, expected)
        ref.assert_close(p.coef, expected @ T)
        ref.assert_close(T - p.residual, H @ expected @ T)


@seeded
@given(any_settings, st.integers(1, 120), st.integers(1, 6), seeds)
def test_without_a_ridge_the_training_error_never_rises(parameters, rows, features, seed):
    X, y = ref.regression(rows, features, seed=seed)
    model = ELMRegressor(alpha=0, **parameters).fit(X, y)
    assert (np.diff(model.train_error_path_) <= 0).all()
    measured = [ref.rmse(stage, y) for stage in model.staged_predict(X)]
    np.testing.assert_allclose(
        measured, model.train_error_path_, rtol=0, atol=1e-4 * ref.rmse(0 * y, y)
    )


@seeded
@given(any_settings, st.sampled_from(["auto", 0.01]), seeds)
def test_a_change_of_units_changes_nothing(parameters, alpha, seed):
    X, y = ref.regression(150, seed=seed)
    rng = np.random.default_rng(seed)
    x_unit, y_unit = 10 ** rng.uniform(-9, 9, 5), 10 ** rng.uniform(-9, 9)
    x_zero, y_zero = rng.uniform(-99, 99, 5), rng.uniform(-99, 99) * parameters["fit_intercept"]
    other_X, other_y = (X - x_zero) * x_unit, (y - y_zero) * y_unit
    plain = ELMRegressor(alpha=alpha, **parameters).fit(X, y)
    other = ELMRegressor(alpha=alpha, **parameters).fit(other_X, other_y)
    ref.assert_close(other.predict(other_X) / y_unit + y_zero, plain.predict(X), 1e-6)
    ref.assert_close(other.train_error_path_ / y_unit, plain.train_error_path_, 1e-6)
