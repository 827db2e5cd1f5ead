"""Learning from batches gives what one solve on all rows would."""

import itertools
import pickle

import numpy as np
import pytest
import reference as ref
from reference import SOLVERS, assert_close, assert_is_one_solve, assert_same_model
from sklearn.metrics import log_loss

from growelm import ELMClassifier, ELMRegressor


def batches(*edges):
    return itertools.starmap(slice, itertools.pairwise(edges))


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("alpha", [0, 0.3, "auto"])
@pytest.mark.parametrize("intercept", [True, False])
def test_each_batch_gives_one_solve_on_all_rows(solver, alpha, intercept):
    X, Y = ref.regression(900, outputs=2)
    w = ref.row_weights(900)
    w[300:310] = 0
    model = ELMRegressor(25, solver=solver, alpha=alpha, fit_intercept=intercept, random_state=0)
    H = model.fit(X[:200], Y[:200], w[:200]).network_.hidden(X)
    for rows in batches(200, 201, 208, 700, 900):
        model.partial_fit(X[rows], Y[rows], w[rows])
        seen = slice(rows.stop)
        assert_is_one_solve(model, X[seen], Y[seen], w[seen])
    np.testing.assert_array_equal(model.network_.hidden(X), H)
    growing = 1e-10 * w.sum() if alpha == "auto" else alpha
    path = [
        ref.rmse(ref.fitted_values(H[:, :n], Y, growing, w, intercept), Y, w) for n in range(1, 26)
    ]
    assert_close(model.train_error_path_, path)


def test_a_stream_may_start_with_one_row_and_is_provisional_until_enough_have_come():
    X, y = ref.regression(260)
    stream = ELMRegressor(20, random_state=0)
    assert_close(stream.partial_fit(X[:1], y[:1]).predict(X[:3]), np.full(3, y[0]))
    for rows in batches(1, 2, 3, 50, 199, 200):
        stream.partial_fit(X[rows], y[rows])
        direct = ELMRegressor(20, random_state=0).fit(X[: rows.stop], y[: rows.stop])
        assert_same_model(stream, direct, X)
    stream.partial_fit(X[200:], y[200:])
    assert_close(stream.network_.hidden(X), direct.network_.hidden(X))
    assert_is_one_solve(stream, X, y)


def test_a_large_network_waits_for_twice_its_nodes_in_rows():
    X, y = ref.regression(260)
    stream = ELMRegressor(120, n_candidates=1, random_state=0)
    for rows in batches(0, 239, 240, 260):
        stream.partial_fit(X[rows], y[rows])
    assert_close(stream.network_.encode(X), (X - X[:240].mean(0)) / X[:240].std(0))


def test_the_caller_may_reuse_its_batch_arrays():
    X, y = ref.regression(150)
    w, stream = ref.row_weights(150), ELMRegressor(10, random_state=0)
    batch = np.empty((50, 5)), np.empty(50), np.empty(50)
    for rows in batches(0, 50, 100, 150):
        for room, data in zip(batch, (X, y, w), strict=True):
            room[:] = data[rows]
        stream.partial_fit(*batch)
    assert_same_model(stream, ELMRegressor(10, random_state=0).fit(X, y, w), X)


@pytest.mark.parametrize("alpha", [0, 0.3, "auto"])
def test_forgetting_scales_the_earlier_rows_and_not_the_ridge(alpha):
    X, y = ref.regression(700)
    model, w = ELMRegressor(20, alpha=alpha, forgetting=0.6, random_state=0), np.ones(700)
    for rows in batches(0, 80, 160, 400, 650, 651, 655, 700):
        model.partial_fit(X[rows], y[rows])
        w[: rows.start] *= 0.6
        assert_is_one_solve(model, X[: rows.stop], y[: rows.stop], w[: rows.stop])
    assert alpha in ("auto", model.alpha_)


def test_forgetting_follows_a_drift():
    X, y = ref.regression(3000)
    scores = []
    for forgetting in (1, 0.5):
        model = ELMRegressor(60, forgetting=forgetting, random_state=0).fit(X[:1500], y[:1500])
        for rows in batches(*range(1500, 2800, 100)):
            model.partial_fit(X[rows], -y[rows])
        scores.append(model.score(X[2700:], -y[2700:]))
    assert scores[0] < 0 and scores[1] > 0.7


@pytest.mark.parametrize("alpha", [0, 1e-3, "auto"])
def test_a_long_run_of_one_row_with_strong_forgetting_leaves_a_usable_model(alpha):
    X, y = ref.regression(600)
    model = ELMRegressor(15, alpha=alpha, forgetting=0.01, random_state=0).fit(X[:300], y[:300])
    for _ in range(200):
        model.partial_fit(X[:1], y[:1])
    assert_close(model.predict(X[:1]), y[:1], 1e-6)
    assert np.abs(model.predict(X)).max() < 10 * np.abs(y).max()
    assert_is_one_solve(model.set_params(forgetting=1e-12).partial_fit(X, y), X, y)


@pytest.mark.parametrize(("before", "after"), [(0.01, 5), (5, 0.01), (5, 0), ("auto", 0)])
def test_alpha_may_change_between_batches(before, after):
    X, y = ref.regression(500)
    model = ELMRegressor(20, alpha=before, random_state=0).fit(X[:300], y[:300])
    model.set_params(alpha=after).partial_fit(X[300:], y[300:])
    assert model.alpha_ == after
    assert_is_one_solve(model, X, y)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("size", [4, 100])
def test_ill_conditioned_batches_stay_accurate(solver, size):
    X, y = (part[np.random.default_rng(0).permutation(600)] for part in ref.sine_wave(600))
    model = ELMRegressor(50, alpha=0, solver=solver, random_state=0).fit(X[:300], y[:300])
    for rows in batches(*range(300, 601, size)):
        model.partial_fit(X[rows], y[rows])
    assert_is_one_solve(model, X, y, tolerance=1e-6)


def test_float32_batches():
    X, y = ref.regression(1500)
    model = ELMRegressor(30, dtype="float32", random_state=0)
    for rows in batches(0, 500, 1000, 1001, 1500):
        model.partial_fit(X[rows], y[rows])
    assert_is_one_solve(model, X, y, tolerance=1e-3)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("order", ["abcd", "dcba", "bdac"])
@pytest.mark.parametrize("start", ["fit", "partial_fit"])
def test_classes_may_come_one_at_a_time(intercept, order, start):
    X, index = ref.classification(480, classes=4)
    y = np.array(["a", "bb", "ccc", "dddd"])[index]
    model = ELMClassifier(15, alpha=0.1, fit_intercept=intercept, random_state=0)
    seen = np.zeros(480, bool)
    for letter in order:
        rows = np.char.startswith(y, letter)
        getattr(model, "partial_fit" if seen.any() else start)(X[rows], y[rows].tolist())
        seen |= rows
        assert model.classes_.tolist() == sorted(set(y[seen]))
        if len(model.classes_) > 1:
            assert_is_one_solve(model, X[seen], ref.codes(y[seen], model.classes_))
        assert (model.classes_[model.predict_proba(X).argmax(1)] == model.predict(X)).all()


def test_announced_classes_and_class_weights():
    X, y = ref.classification(600)
    model = ELMClassifier(15, alpha=0.1, class_weight={0: 3, 7: 2}, random_state=0)
    model.partial_fit(X[:100], y[:100], classes=[0, 1, 2, 7])
    for rows in batches(100, 300, 600):
        model.partial_fit(X[rows], y[rows])
    assert model.classes_.tolist() == [0, 1, 2, 7]
    assert_is_one_solve(model, X, ref.codes(y, [0, 1, 2, 7]), np.where(y == 0, 3.0, 1))
    with pytest.raises(ValueError, match="balanced"):
        ELMClassifier(class_weight="balanced").partial_fit(X, y)


@pytest.mark.parametrize("size", [2, 300])
def test_streamed_probabilities_are_as_good_as_those_of_one_fit(size):
    X, y = ref.classification(4000)
    stream = ELMClassifier(30, random_state=0).fit(X[:300], y[:300])
    direct = pickle.loads(pickle.dumps(stream)).set_params(warm_start=True).fit(X[:900], y[:900])
    for rows in batches(*range(300, 901, size)):
        stream.partial_fit(X[rows], y[rows])
    ours, theirs = (log_loss(y[900:], model.predict_proba(X[900:])) for model in (stream, direct))
    assert ours < 1.03 * theirs


@pytest.mark.parametrize("kind", [ELMRegressor, ELMClassifier])
@pytest.mark.parametrize("rows_so_far", [50, 250])
@pytest.mark.parametrize("size", [1, 50])
def test_a_batch_of_no_weight_changes_nothing(kind, rows_so_far, size):
    X, y = ref.classification()
    model, expected = (
        kind(10, random_state=0).partial_fit(X[:rows_so_far], y[:rows_so_far]) for _ in range(2)
    )
    assert_same_model(model.partial_fit(-X[:size], y[:size], sample_weight=0), expected, X)
    with pytest.raises(ValueError, match="weight is zero"):
        kind().partial_fit(X, y, sample_weight=0)


@pytest.mark.parametrize("size", [1, 300])
def test_a_batch_whose_squares_overflow_is_refused(size):
    X, y = ref.regression()
    with pytest.raises(ValueError, match="too large"):
        ELMRegressor(10).fit(X, y).partial_fit(X[:size], 1e200 * y[:size])


BAD_BATCHES = {
    "NaN": lambda X, y: (np.where(X > 4, np.nan, X), y, None),
    "infinity": lambda X, y: (X, np.where(y > 0, np.inf, y), None),
    "features": lambda X, y: (X[:, :3], y, None),
    "inconsistent": lambda X, y: (X, y[:-1], None),
    "0 sample": lambda X, y: (X[:0], y[:0], None),
    "Negative": lambda X, y: (X, y, -np.ones(len(y))),
    "outputs|several columns": lambda X, y: (X, np.column_stack([y, y]), None),
    "text|string": lambda X, y: (X, np.full(len(y), "new"), None),
}


@pytest.mark.parametrize("cause", BAD_BATCHES)
@pytest.mark.parametrize("kind", [ELMRegressor, ELMClassifier])
@pytest.mark.parametrize("rows_so_far", [50, 250])
def test_a_bad_batch_leaves_the_model_intact(cause, kind, rows_so_far):
    X, y = ref.classification()
    model = kind(10, forgetting=0.9, random_state=0).partial_fit(X[:rows_so_far], y[:rows_so_far])
    before = pickle.dumps(model)
    bad_X, bad_y, weights = BAD_BATCHES[cause](X, y + 1)
    with pytest.raises(ValueError, match=cause):
        model.partial_fit(bad_X, bad_y, sample_weight=weights)
    assert_same_model(model.partial_fit(X, y), pickle.loads(before).partial_fit(X, y), X, 0)


@pytest.mark.parametrize("change", [{"activation": "relu"}, {"fit_intercept": False}])
def test_what_the_earlier_rows_rest_on_cannot_change(change):
    X, y = ref.regression()
    with pytest.raises(ValueError, match=f"{next(iter(change))} must stay"):
        ELMRegressor(5).fit(X, y).set_params(**change).partial_fit(X, y)


@pytest.mark.parametrize("nodes", [0, 7])
@pytest.mark.parametrize("intercept", [True, False])
def test_a_truncated_model_learns_on(nodes, intercept):
    X, y = ref.regression(500)
    model = ELMRegressor(20, fit_intercept=intercept, random_state=0).fit(X[:300], y[:300])
    smaller = model.truncate(nodes).partial_fit(X[300:], y[300:])
    assert smaller.n_nodes_ == nodes
    assert_is_one_solve(smaller, X, y)


def test_a_stream_keeps_nothing_that_grows_with_the_rows():
    X, y = ref.regression(5000)
    model = ELMRegressor(10, random_state=0).partial_fit(X[:200], y[:200])
    early = len(pickle.dumps(model))
    assert abs(len(pickle.dumps(model.partial_fit(X, y))) - early) < 200


def test_a_changed_dtype_is_used():
    X, y = ref.regression(900)
    model = ELMRegressor(20, random_state=0).fit(X[:300], y[:300])
    model.set_params(dtype="float32").partial_fit(X[300:600], y[300:600])
    H = model.network_.hidden(X)
    assert model.network_.dtype == "float32"
    np.testing.assert_array_equal(H, H.astype(np.float32))
    assert (
        model.set_params(dtype="float64").partial_fit(X[600:], y[600:]).network_.dtype == "float64"
    )
    assert_is_one_solve(model, X, y, tolerance=1e-4)


@pytest.mark.parametrize("kind", [ELMRegressor, ELMClassifier])
def test_a_lower_max_nodes_is_used_and_a_higher_one_refused(kind):
    X, y = ref.classification(600)
    model = kind(20, random_state=0).partial_fit(X[:300], y[:300])
    expected = model.truncate(8).partial_fit(X[300:], y[300:])
    with pytest.raises(ValueError, match=r"max_nodes must stay at most 20.*warm_start"):
        model.set_params(max_nodes=21).partial_fit(X[300:], y[300:])
    model.set_params(max_nodes=8).partial_fit(X[300:], y[300:])
    assert model.n_nodes_ == 8
    assert_same_model(model, expected, X)


def test_solver_names_what_solved_the_last_batch():
    X, y = ref.regression(900)
    model = ELMRegressor(20, solver="greville", random_state=0).fit(X[:300], y[:300])
    assert model.solver_ == "greville"
    assert model.partial_fit(X[300:600], y[300:600]).solver_ == "qr"
    assert model.set_params(solver="auto").partial_fit(X[600:], y[600:]).solver_ == "cholesky"
    assert model.partial_fit(X[:1], y[:1]).solver_ == "qr"


def test_alpha_is_the_ridge_that_dependent_nodes_called_for_and_falls_again():
    X, y = ref.regression()
    model = ELMRegressor(30, alpha=0, warm_start=True, random_state=0).fit(X, y).fit(X[:6], y[:6])
    assert 0 < model.alpha_ < 1e-9
    coef, _ = ref.least_squares(ref.hidden(model.network_, X[:6]), y[:6], model.alpha_)
    assert_close(model.network_.coef, coef, 1e-6)
    assert model.partial_fit(X[6:], y[6:]).alpha_ == 0
    assert_is_one_solve(model, X, y, tolerance=1e-6)
