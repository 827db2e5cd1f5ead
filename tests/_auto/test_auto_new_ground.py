"""Answers and intervals for rows unlike those of training, and what a model says of itself."""

import model_zoo
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import norm

from growelm import AutoELMClassifier, AutoELMRegressor, ELMClassifier

pytestmark = pytest.mark.filterwarnings("ignore::growelm.DataWarning")

RNG = np.random.default_rng(0)
X, NEW, NOISE = RNG.normal(size=(2000, 3)), RNG.normal(size=(2000, 3)), RNG.normal(size=2000)
GAPS = NEW * [np.nan, 1, 1]


def fitted(X, y, **parameters):
    return AutoELMRegressor(random_state=0, **parameters).fit(X, y)


def coverage(model, X, y, level=0.9):
    low, high = model.predict_interval(X, level).T
    return np.mean((low <= y) & (y <= high))


@pytest.mark.parametrize(
    "shape",
    [lambda x: x / 9, lambda x: (x / 30) ** 2, lambda x: 3 * np.sin(x / 10), lambda x: -np.sqrt(x)],
    ids=["line", "square", "wave", "root"],
)
def test_the_interval_widens_beyond_the_range(shape):
    inside, beyond = (
        np.c_[norm.cdf(X[:, 0]) * 90, X[:, 1:]],
        np.c_[np.linspace(115, 150, 2000), NEW[:, 1:]],
    )
    model = fitted(inside, shape(inside[:, 0]) + X[:, 1] + 0.1 * NOISE)
    assert coverage(model, beyond, shape(beyond[:, 0]) + NEW[:, 1] + 0.1 * NOISE) > 0.7
    aside = inside + 6 * np.eye(3)[2]  # the last column does nothing
    assert (
        np.diff(model.predict_interval(aside)).mean()
        < np.diff(model.predict_interval(beyond)).mean() / 5
    )


@pytest.mark.parametrize(
    ("function", "mean"),
    [
        (lambda x: 2 * x[:, 0] + x[:, 1], NEW[:, 1]),
        (lambda x: x[:, 0] ** 2 * x[:, 1], NEW[:, 1]),
        (lambda x: np.exp(x[:, 0] / 2 + x[:, 1] / 2), np.exp(1 / 8 + NEW[:, 1] / 2)),
    ],
    ids=["sum", "product", "amount"],
)
def test_a_new_gap_gets_the_average_answer_and_an_interval_to_match(function, mean):
    model = fitted(X, function(X) * (1 + 0.05 * NOISE))
    assert np.abs(model.predict(GAPS) - mean).mean() < 0.1
    assert 0.85 < coverage(model, GAPS, function(NEW) * (1 + 0.05 * NOISE)) < 0.96
    found = model.explain(GAPS[:50])
    assert_allclose(found.base_values + found.values.sum(axis=1), model.predict(GAPS[:50])[:, None])


@pytest.mark.parametrize("edges", [[0], [-1, 1]])
def test_a_new_gap_gets_the_average_probability(edges):
    model = AutoELMClassifier(random_state=0).fit(X, np.digitize(X[:, 0] + X[:, 1], edges))
    expected = np.diff(norm.cdf(np.r_[-np.inf, edges, np.inf] - NEW[:, 1:2]))
    assert np.abs(model.predict_proba(GAPS) - expected).mean() < 0.03
    assert_array_equal(model.predict_proba(GAPS[:1]), model.predict_proba(GAPS)[:1])


@pytest.mark.parametrize("count", [4, 100])
def test_an_unseen_category_gets_a_wider_interval(count):
    effects, codes = norm.ppf((np.arange(count) + 0.5) / count), np.arange(2000) % count
    frame, y = pd.DataFrame({"x": X[:, 0], "kind": pd.Categorical(codes)}), X[:, 0] + effects[codes]
    model = fitted(frame, y + 0.2 * NOISE)
    assert 0.85 < coverage(model, frame.assign(kind=-7), y - 0.2 * NOISE) < 0.99


@pytest.mark.parametrize("level", [0.5, 0.9])
def test_the_interval_is_that_of_the_average_where_y_has_no_noise(level):
    def function(x):
        return np.sin(2 * x[:, 0]) + x[:, 1] * x[:, 2]

    assert abs(coverage(fitted(X, function(X)), NEW, function(NEW), level) - level) < 0.08


def test_the_interval_follows_a_target_that_is_mostly_zeros():
    def amounts(x, seed):
        rng = np.random.default_rng(seed)
        return (rng.random(2000) < np.where(x[:, 0] > 0.5, 0.5, 0.01)) * rng.exponential(100, 2000)

    model, y, is_risky = fitted(X, amounts(X, 1)), amounts(NEW, 2), NEW[:, 0] > 0.6
    assert coverage(model, NEW, y) > 0.87
    assert coverage(model, NEW[is_risky], y[is_risky]) > 0.8
    widths = np.diff(model.predict_interval(NEW))[:, 0]
    assert np.median(widths[NEW[:, 0] < 0]) < 0.2 * np.median(widths[is_risky])


def test_a_small_model_is_judged_on_rows_that_it_never_saw(monkeypatch):
    """To change those rows' targets changes its intervals and its loss, and no prediction."""
    rows, y = np.arange(0, 2000, 8), X[:, 0] + X[:, 1] ** 2 + NOISE / 2
    monkeypatch.setattr("growelm._auto.table._denied", lambda *_: rows)
    monkeypatch.setattr(
        "growelm._auto.table.training_rows", lambda *_: (np.arange(2000), np.ones(2000))
    )
    model = fitted(X, y, max_bytes=1500)
    assert_allclose(model.validation_loss_, np.sqrt(np.mean((model.predict(X) - y)[rows] ** 2)))
    assert coverage(model, X[rows], y[rows]) == pytest.approx(0.9, abs=0.01)
    y[rows] = np.roll(y[rows], 1)
    misled = fitted(X, y, max_bytes=1500)
    assert misled.validation_loss_ > 3 * model.validation_loss_
    assert misled.score(NEW, model.predict(NEW)) > 0.98


@pytest.mark.parametrize("cause", ["gaps", "category"])
def test_importances_count_what_happens_in_few_rows(cause):
    rng = np.random.default_rng(0)
    frame, is_rare = pd.DataFrame(rng.normal(size=(8000, 3))).add_prefix("x"), np.arange(8000) < 12
    y = frame.x1 + 100 * is_rare + rng.normal(0, 0.1, 8000)
    kinds = pd.Categorical(np.where(is_rare, 99, rng.integers(30, size=8000)))
    frame["x0"] = frame.x0.mask(is_rare) if cause == "gaps" else kinds
    model = fitted(frame, y, n_networks=2)
    variances = model.explain(frame).values[..., 0].var(axis=0)
    assert_allclose(model.feature_importances_, variances / variances.sum(), atol=0.03)
    assert model.feature_importances_[0] > 0.85


@pytest.mark.parametrize("kind", [AutoELMClassifier, ELMClassifier])
def test_a_stray_label_does_not_upset_balanced_weights(kind):
    def accuracy(y):
        return kind(class_weight="balanced", random_state=0).fit(X, y).score(NEW, NEW[:, 0] > 0.5)

    y = (X[:, 0] + NOISE / 4 > 0.5) * 1
    assert accuracy(np.r_[2, y[1:]]) > accuracy(y) - 0.02


@pytest.mark.parametrize(
    "name", ["auto-regressor", "auto-classifier", "auto-class-new-gaps", "auto-labels"]
)
def test_a_row_as_a_dict_gets_the_answers_of_a_frame(name):
    model, frame = model_zoo.fitted(name)
    for method in {"predict", "predict_proba", "decision_function"} & set(dir(model)):
        rows = [getattr(model, method)(row) for row in frame[:30].to_dict("records")]
        assert_array_equal(np.concatenate(rows), getattr(model, method)(frame[:30]), strict=True)


@pytest.mark.parametrize("count", [1, 5, 30])
def test_a_few_gaps_in_training_do_not_make_later_ones_certain(count):
    table, y = X.copy(), 2 * X[:, 0] + X[:, 1] + NOISE / 2
    table[:count, 0] = np.nan
    assert coverage(fitted(table, y), GAPS, 2 * NEW[:, 0] + NEW[:, 1] + NOISE / 2) > 0.84


def test_one_wild_cell_does_not_extend_the_range():
    x, beyond = norm.cdf(X[:, :1]) * 90, np.linspace(115, 150, 2000)[:, None]
    y = x[:, 0] ** 2 / 100 + NOISE
    x[5] = 999
    assert coverage(fitted(x, y), beyond, beyond[:, 0] ** 2 / 100 + NOISE) > 0.5


def test_quantiles_keep_their_levels_on_a_new_gap():
    model = fitted(X, 2 * X[:, 0] + X[:, 1] + NOISE / 2, loss="quantile", quantile=[0.1, 0.5, 0.9])
    y = 2 * NEW[:, 0] + NEW[:, 1] + NOISE / 2
    assert_allclose(np.mean(y[:, None] < model.predict(GAPS), axis=0), [0.1, 0.5, 0.9], atol=0.04)
