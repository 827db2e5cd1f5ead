"""Deep trees: their steps against plain NumPy, and what they add to short tables."""

import numpy as np
import pytest
from model_zoo import fitted, grid_table
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import log_loss, root_mean_squared_error
from sklearn.tree import DecisionTreeRegressor

import growelm
from growelm import AutoELMClassifier, AutoELMRegressor
from growelm._auto import recipe, short_depth
from growelm._core import core
from growelm._deep.pieces import Binning, narrow
from growelm._model.terms import Forest


def forest_of(model):
    return next((term for term in model.network_._layers.terms if isinstance(term, Forest)), None)


def leaves_by_hand(feature, threshold, x):
    """Each leaf's rows, as a mask. A tree's nodes wait in a queue."""
    queue, thresholds, leaves = [], iter(threshold), []
    for each in feature.astype(int):
        rows = queue.pop(0) if queue else np.ones(len(x), bool)
        if each < 0:
            leaves.append(rows)
        else:
            is_above = x[:, each] > next(thresholds)
            queue += [rows & ~is_above, rows & is_above]
    return np.array(leaves).T


def binned(n=3000, seed=0):
    rng = np.random.default_rng(seed)
    x = np.c_[rng.normal(size=(n, 2)), rng.integers(5, size=n)].astype(np.float32)
    y = (x[:, 0] > 0.3) * x[:, 2] + np.sin(3 * x[:, 1]) + rng.normal(0, 0.2, n)
    binning = Binning.of(x, range(3), 100)
    sums = narrow(np.array([np.ones(n), np.ones(n), y**2, -y]))
    return x, y, binning, binning.bins(x), sums


def test_bins_count_the_thresholds_below():
    x, _, binning, bins, _ = binned()
    assert_array_equal(bins, (x[:, None, :] > binning.thresholds).sum(axis=1))
    assert bins.max(axis=0).tolist() == [99, 99, 4]


def test_the_first_greedy_split_is_that_of_a_regression_tree():
    _, y, binning, bins, sums = binned()
    feature, threshold = core.grow_greedy(np.asfortranarray(bins.T), sums, binning.thresholds, 1e-6)
    peer = DecisionTreeRegressor(max_depth=1).fit(bins, y).tree_
    assert (feature[0], threshold[0]) == (peer.feature[0], np.floor(peer.threshold[0]))


@pytest.mark.parametrize("seed", [None, 1, 2])
def test_a_leaf_has_three_rows_and_its_step_is_their_mean(seed):
    _, y, binning, bins, sums = binned()
    given = np.asfortranarray(bins.T), sums, binning.thresholds, 1e-6
    tree = core.grow_greedy(*given) if seed is None else core.grow_randomised(*given, seed)
    inside, leaves = leaves_by_hand(*tree, bins), core.find_leaves(tree, bins)
    assert_array_equal(leaves, inside.argmax(axis=1))
    assert inside.shape[1] > 100 and inside.sum(axis=0).min() >= 3
    totals = core.sum_by_leaf(leaves, inside.shape[1], narrow(-y[:, None]), narrow(sums[:1].T))
    steps, _, _ = core.newton_steps(tree, totals, 1e-9, 0)
    assert_allclose(steps[0], (y @ inside / inside.sum(axis=0)).clip(-4, 4), atol=1e-5)
    steps, pruned, values = core.newton_steps(tree, totals, 1e-9, 8)
    assert values.shape[1] < inside.shape[1]
    assert_allclose(leaves_by_hand(*pruned, bins) @ values[0], steps[0, leaves])


def test_a_trees_sample_is_unbiased():
    _, y, _, bins, _ = binned(40_000)
    gradient, curvature = narrow(np.exp(y)[:, None]), narrow(1.0 * (bins[:, 2:] > 0))
    gradient *= curvature
    plans = [([0, 2], [0])] * 2
    for own, sums in core.draw_samples(bins, gradient, curvature, plans, 0.25, 0):
        assert 0.2 < own.shape[1] / curvature.sum() < 0.26  # no chance is above 1
        assert own[1].all()
        assert_allclose(sums[[1, 3]].sum(axis=1), [curvature.sum(), gradient.sum()], rtol=0.03)


@pytest.mark.parametrize("name", ["auto-deep", "auto-deep-poisson"])
def test_the_hidden_layer_ends_with_the_sums_of_the_leaves(name):
    model, X = fitted(name)
    network, forest = model.network_, forest_of(model)
    inside, hidden = (
        leaves_by_hand(forest.feature, forest.threshold, network.encode(X)),
        network.hidden(X),
    )
    assert_allclose(hidden[:, -len(forest) :], inside @ forest.values, atol=1e-12)
    sums = hidden @ network.coef + network.intercept
    linked = np.exp(sums) if network.link == "log" else sums
    assert_allclose(network.predict(X), linked.clip(*network.limits), atol=1e-10)
    assert inside.sum(axis=0).min() >= 3
    assert model.n_nodes_ > len(network.biases) + len(forest.threshold) - 1 > 500
    assert_array_equal(
        [network.predict(X[i : i + 1])[0] for i in range(20)], network.predict(X)[:20]
    )


def neighbours(n, seed=0):
    """Clusters of close rows, each with a level of its own."""
    rng = np.random.default_rng(seed)
    centres, levels, own = (
        rng.normal(size=(n // 8, 8)),
        rng.normal(size=n // 8),
        rng.integers(n // 8, size=n),
    )
    return centres[own] + rng.normal(0, 0.1, (n, 8)), levels[own] + rng.normal(0, 0.3, n)


@pytest.mark.extended
@pytest.mark.parametrize("kind", ["values", "classes", "X_val"])
def test_randomised_trees_learn_from_close_rows(kind, monkeypatch):
    monkeypatch.setattr("growelm._auto.table.twins_among", lambda *_: None)
    X, y = neighbours(5000)
    y, given = (y > 0, {}) if kind == "classes" else (y, {})
    if kind == "X_val":
        given = {"X_val": X[3000:4000], "y_val": y[3000:4000]}

    def losses():
        model = (AutoELMClassifier if kind == "classes" else AutoELMRegressor)(random_state=0)
        model.fit(X[:3000], y[:3000], **given)
        if kind == "classes":
            return log_loss(y[4000:], model.predict_proba(X[4000:])), model.validation_loss_
        return root_mean_squared_error(y[4000:], model.predict(X[4000:])), model.validation_loss_

    loss, validated = losses()
    monkeypatch.setattr(short_depth, "_MIN_ROWS_FOR_RANDOMISED", np.inf)
    assert loss < 0.98 * losses()[0] and validated > 0.93 * loss


@pytest.mark.sampled(2)
@pytest.mark.parametrize("signal", [1, 0])
def test_a_smooth_target_or_noise_gets_no_deep_trees(signal):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, 5))
    y = signal * (np.sin(X[:, 0]) + X[:, 1] * X[:, 2]) + rng.normal(0, 0.3, 2000)
    model = AutoELMRegressor(random_state=0).fit(X, y)
    assert forest_of(model) is None and model.stop_reason_ == "validation"


@pytest.mark.extended
def test_deep_trees_go_on_where_the_boxes_end_and_a_cap_is_named(monkeypatch, tmp_path):
    X, y, truth = grid_table(30_000, 24, noise=0.3)

    def fit(**parameters):
        model = AutoELMRegressor(random_state=0, **parameters).fit(X[:25_000], y[:25_000])
        return model, root_mean_squared_error(truth[25_000:], model.predict(X[25_000:]))

    (free, error), (capped, worse) = fit(), fit(max_nodes=15_000)
    assert (free.stop_reason_, capped.stop_reason_) == ("validation", "max_nodes")
    assert capped.n_nodes_ <= 15_000 < free.n_nodes_ and error < 0.97 * worse
    monkeypatch.setattr(recipe, "MAX_BYTES_OF_TREES", 240_000)
    small = fit()[0]
    assert small.stop_reason_ == "size_limit" and 0 < len(forest_of(small).threshold) <= 15_000
    growelm.save(small, tmp_path / "model")
    assert growelm.load(tmp_path / "model").stop_reason_ == "size_limit"


def test_the_cap_on_sigmoid_nodes_is_named(monkeypatch):
    monkeypatch.setattr(recipe, "MAX_NODES", 16)
    X = np.random.default_rng(0).normal(size=(400, 3))
    model = AutoELMRegressor(1, random_state=0).fit(X, np.sin(X.sum(axis=1) * 2))
    assert model.stop_reason_ == "size_limit"


@pytest.mark.parametrize(
    ("feature", "threshold", "n_leaves"),
    [
        ([0, -1], [0], 1),
        ([0, -1, -1], [], 2),
        ([9, -1, -1], [0], 2),
        ([0, -1, -1], [0], 3),
        ([-1], [0], 1),
    ],
)
def test_a_tree_that_is_not_whole_is_refused(feature, threshold, n_leaves):
    layers = fitted("auto-regressor")[0].network_._layers
    feature = np.where(np.equal(feature, 9), layers.n_features, feature)
    forest = Forest(np.eye(1), feature, np.array(threshold), np.zeros((n_leaves, 1)))
    with pytest.raises(ValueError, match=r"not well formed|do not match"):
        layers.changed(terms=[*layers.terms, forest])
