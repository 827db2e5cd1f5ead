"""`max_bytes`: small models that are still good, and that say honestly how good."""

import re

import numpy as np
import pytest
from host_compiler import quietly_to_c, run_in_c
from model_zoo import MAKERS, fitted, messy_table, timed_table
from sklearn.datasets import make_classification, make_friedman1
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import log_loss, root_mean_squared_error

import growelm
from growelm import AutoELMClassifier, AutoELMRegressor
from growelm._auto.student import distilled

X, y = make_friedman1(5000, 12, noise=0.5, random_state=0)
TRAINING, TEST = slice(1000), slice(1000, None)


def flash(model):
    return int(re.search(r"flash: (\d+)", quietly_to_c(model, dtype="int16"))[1])


def small(max_bytes, y=y, **parameters):
    model = AutoELMRegressor(2, max_bytes=max_bytes, random_state=0, **parameters)
    return model.fit(X[TRAINING], y[TRAINING])


def error_of(model):
    return root_mean_squared_error(y[TEST], model.predict(X[TEST]))


def test_more_bytes_buy_less_error_and_the_held_back_figures_follow():
    models = small(690), small(1000), small(2500)
    errors = list(map(error_of, models))
    assert errors[0] > 2 * max(errors[1:])
    assert errors[1] < 0.5 * error_of(LinearRegression().fit(X[TRAINING], y[TRAINING]))
    assert errors[2] < 1.2 * error_of(small(None))
    for model, error in zip(models, errors, strict=True):
        assert 0.85 * model.max_bytes < flash(model) <= model.max_bytes
        assert 0.93 * error < model.validation_error_ < 1.3 * error
        low, high = model.predict_interval(X[TEST]).T
        assert 0.87 < np.mean((low <= y[TEST]) & (y[TEST] <= high)) < 0.97


def test_long_tails_do_not_crowd_out_the_nodes_of_a_tiny_model():
    tailed = np.sinh(np.random.default_rng(0).normal(size=(2000, 4)))
    target = np.abs(tailed.clip(-2, 2)).sum(axis=1)
    model = AutoELMRegressor(2, max_bytes=900, random_state=0).fit(tailed[:1000], target[:1000])
    assert model.score(tailed[1000:], target[1000:]) > 0.9 and flash(model) <= 900


def test_bytes_go_to_the_columns_that_matter():
    columns = small(760 + 16).columns_  # y's floor of zero takes those 16
    assert [each.unused is None for each in columns] == [True] * 5 + [False] * 7
    assert "max_bytes" in columns[-1].unused


@pytest.mark.parametrize("n_classes", [2, 5])
def test_a_small_classifier_beats_a_linear_one_and_is_calibrated(n_classes):
    X, y = make_classification(4000, 8, n_informative=6, n_classes=n_classes, random_state=0)
    model = AutoELMClassifier(2, max_bytes=2000, random_state=0).fit(X[:1500], y[:1500])
    linear = LogisticRegression().fit(X[:1500], y[:1500])
    found, to_beat = (log_loss(y[1500:], each.predict_proba(X[1500:])) for each in (model, linear))
    assert found < 0.8 * to_beat and flash(model) <= 2000
    sureness = model.predict_proba(X[1500:]).max(axis=1).mean()
    assert sureness == pytest.approx(model.score(X[1500:], y[1500:]), abs=0.05)


def test_a_small_classifier_learns_from_all_rows_and_is_judged_on_unseen_ones(monkeypatch):
    weights = []

    def distil(teacher, head, table, *others):
        weights.append(table.weights)
        return distilled(teacher, head, table, *others)

    monkeypatch.setattr("growelm._auto.finish.distilled", distil)
    rng = np.random.default_rng(0)
    X = rng.normal(size=(12_000, 4))
    y = np.sin(3 * X[:, 0]) * X[:, 1] + rng.normal(0, 0.2, len(X)) > 0
    model = AutoELMClassifier(2, max_bytes=2000, random_state=0).fit(X[:4000], y[:4000])
    assert [np.count_nonzero(each > 0.5) for each in weights] == [3500, 4000]
    to_expect = log_loss(y[4000:], model.predict_proba(X[4000:]))
    assert model.validation_loss_ == pytest.approx(to_expect, rel=0.25)


@pytest.mark.parametrize("time_limit", [None, 1000])
def test_a_class_of_one_group_is_not_denied_to_a_small_model(time_limit):
    """An eighth of the groups is drawn, and so some of these 24."""
    rng, rows = np.random.default_rng(0), np.arange(1000)
    y, groups = np.minimum(rows // 12, 24), np.where(rows < 288, rows // 12, rows)
    X = 8 * np.c_[y // 5, y % 5] + rng.normal(size=(1000, 2))
    model = AutoELMClassifier(max_bytes=4000, time_limit=time_limit, random_state=0)
    is_right = model.fit(X, y, groups=groups).predict(X) == y
    assert (np.bincount(y, is_right) > np.bincount(y) / 2).all()


def test_a_small_classifier_takes_weights_as_repeats():
    X, y = make_classification(500, 4, random_state=0)
    model = AutoELMClassifier(1, max_bytes=1000, random_state=0)
    weighted = model.fit(X, y, sample_weight=np.full(500, 61)).predict_proba(X)
    np.testing.assert_allclose(model.fit(X.repeat(61, 0), y.repeat(61)).predict_proba(X), weighted)


def test_other_losses_keep_their_meaning():
    upper = small(700, loss="quantile", quantile=0.9)  # so coarse that it needs a shift of its own
    assert np.mean(y[TEST] <= upper.predict(X[TEST])) == pytest.approx(0.9, abs=0.05)
    counts = np.random.default_rng(0).poisson(np.exp(y / 6 - 2))
    rates = small(1200, counts, loss="poisson").predict(X)
    assert rates[TRAINING].sum() == pytest.approx(counts[TRAINING].sum(), rel=1e-3)
    assert np.corrcoef(np.log(rates), y)[0, 1] > 0.9


@pytest.mark.parametrize(
    "table", [messy_table()[:2], timed_table(), (X[:200], np.c_[y, y**2][:200])]
)
def test_too_few_bytes_are_refused_with_the_least_and_any_more_are_kept_to(table):
    model = AutoELMRegressor(1, max_bytes=100, random_state=0)
    with pytest.raises(ValueError, match="max_bytes is too small") as caught:
        model.fit(*table)
    least = int(re.search(r"least is (\d+)", str(caught.value))[1])
    with pytest.raises(ValueError, match=f"least is {least}"):
        model.set_params(max_bytes=least - 1).fit(*table)
    assert not hasattr(model, "network_")
    for more in 0, 30, 170, 450:
        assert flash(model.set_params(max_bytes=least + more).fit(*table)) <= least + more
        assert model.n_nodes_ > 0


@pytest.mark.parametrize("value", [0, -1, 4096.5, "4k", True])
def test_it_must_be_a_count(value):
    with pytest.raises(ValueError, match="max_bytes"):
        small(value)


@pytest.mark.filterwarnings("ignore::growelm.DataWarning")
def test_predict_is_the_firmware_far_outside_training_too(tmp_path):
    model = small(1500)
    far = (X[:300] * np.random.default_rng(0).choice([1, 30, -1e3, 1e30], (300, 12))).astype("f4")
    expected = model.predict(far)
    outputs = run_in_c(model, far, tmp_path, "int16")[:, 0]
    np.testing.assert_allclose(outputs, expected, atol=1e-5 * np.ptp(expected))


def test_the_same_code_comes_from_a_file_a_bare_network_and_any_threads(tmp_path):
    model = small(3000, n_threads=2)
    growelm.save(model, tmp_path / "small.elm")
    others = growelm.load(tmp_path / "small.elm"), model.network_, small(3000, n_threads=1)
    source = quietly_to_c(model, dtype="int16")
    assert "int8_t model_weights" in source
    assert all(quietly_to_c(other, dtype="int16") == source for other in others)


def test_an_ample_budget_keeps_the_whole_average_but_for_sparse_weights(monkeypatch):
    ample, frame = fitted("budget-ample")
    monkeypatch.setattr("growelm._auto.table.choose_inputs", lambda *_: [])
    whole, _ = MAKERS["auto-two-outputs"]()
    assert ample.n_nodes_ == whole.n_nodes_
    np.testing.assert_allclose(ample.predict(frame), whole.predict(frame), atol=0.02)


def test_it_combines_with_the_other_ways_of_fitting():
    assert small(4000, max_nodes=400, time_limit=30).n_nodes_ <= 400
    assert small(900, max_nodes=12).n_nodes_ <= 12
    model = AutoELMRegressor(2, max_bytes=1000, random_state=0)
    model.fit(X[TRAINING], y[TRAINING], X_val=X[TEST], y_val=y[TEST])
    assert model.validation_error_ == pytest.approx(error_of(model), rel=1e-3)


@pytest.mark.parametrize("scale", [1e-12, 1e15])
def test_units_change_nothing_of_note(scale):
    model = AutoELMRegressor(2, max_bytes=1500, random_state=0)
    model.fit(X[TRAINING] / scale, y[TRAINING] * scale)
    assert model.score(X[TEST] / scale, y[TEST] * scale) > 0.97


def test_tables_with_nothing_to_learn():
    few = X[:30]
    constant = AutoELMRegressor(max_bytes=900).fit(few, np.full(30, 7.5))
    np.testing.assert_allclose(constant.predict(X[:99]), 7.5)
    assert (AutoELMClassifier(max_bytes=900).fit(few, ["a"] * 30).predict(few) == "a").all()
    flat = AutoELMRegressor(max_bytes=900).fit(np.ones((30, 2)), y[:30])
    assert flat.predict(np.ones((1, 2))) == pytest.approx(y[:30].mean(), rel=0.1)
    assert flash(AutoELMRegressor(max_bytes=900).fit(X[:2], y[:2])) <= 900


def test_a_class_that_is_absent_from_the_judging_rows_overflows_nothing(monkeypatch):
    monkeypatch.setattr("growelm._auto.recipe.MAX_ROWS_FOR_INTERVALS", 120)
    X = np.random.default_rng(0).standard_normal((900, 3))
    y = np.where(np.arange(900) < 2, 2, X[:, 0] > 0)
    with np.errstate(over="raise"):
        model = AutoELMClassifier(2, max_bytes=1200, random_state=0).fit(X, y)
    assert model.validation_error_ < 0.1
