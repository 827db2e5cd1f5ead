"""A column is judged on all its rows, and what only a few of them have is learned."""

import numpy as np
import pandas as pd
import pytest

from growelm import AutoELMClassifier, AutoELMRegressor
from growelm._features import mixed
from growelm._features.encoding import Kind

N = 400_000


@pytest.mark.parametrize(
    ("usual", "rare", "kinds"),
    [
        ([0], 1, {Kind.LINEAR}),
        ([0], np.nan, {Kind.MISSING}),
        ([np.nan], 1, {Kind.MISSING}),
        ([0, 1], 1e6, {Kind.ASINH}),
        (range(100), 1e6, {Kind.ASINH}),
        (range(100), np.nan, {Kind.MISSING, Kind.LINEAR}),
    ],
)
def test_the_last_two_rows_count(usual, rare, kinds):
    x = np.r_[np.random.default_rng(0).choice(usual, N - 2), rare, rare].astype(float)
    features = mixed.FeatureList(1, np.ones(N), np.zeros((N, 1)), np.zeros(N), True)
    mixed.add_numeric(features, 0, x, None)
    assert {row[0] for row in features.rows} == kinds


def test_a_flag_a_gap_and_a_category_on_8_of_400_000_rows_are_learned():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.normal(size=N), "flag": 0.0, "gap": rng.random(N)})
    X["kind"] = pd.Categorical.from_codes(rng.integers(2, size=N), ["a", "b", "rare"])
    rare, y = rng.choice(N, (3, 8), replace=False), X.x.to_numpy() + rng.normal(0, 0.3, N)
    X.loc[rare[0], "flag"], X.loc[rare[1], "gap"], X.loc[rare[2], "kind"] = 1, np.nan, "rare"
    y[rare] += 5
    model = AutoELMRegressor(max_nodes=96, random_state=0).fit(X, y)
    assert [each.unused for each in model.columns_] == [None] * 4
    for rows in rare:
        assert np.mean(model.predict(X.iloc[rows]) - X.x[rows]) == pytest.approx(5, rel=0.25)


@pytest.mark.parametrize("seed", range(3))
def test_a_rare_flag_of_a_long_table_needs_no_node(seed):
    rng = np.random.default_rng(seed)
    X = np.c_[rng.normal(size=70_000), np.arange(70_000) < 8]
    y = X @ [1, 5] + rng.normal(0, 0.3, len(X))
    exact = X[:8] @ np.linalg.lstsq(X, y, rcond=None)[0]
    model = AutoELMRegressor(1, max_nodes=1, random_state=seed).fit(X, y)
    assert np.abs(model.predict(X[:8]) - exact).max() < 0.75


def test_rare_flags_that_mean_nothing_get_little_weight():
    rng = np.random.default_rng(0)
    x, flags = rng.normal(size=60_000), np.arange(60_000)[:, None] // 4 == np.arange(40)
    y = x + rng.logistic(size=len(x)) > 0
    model = AutoELMClassifier(1, max_nodes=1, random_state=0).fit(np.c_[x, flags], y)
    logits = model.decision_function(np.c_[np.zeros(41), np.eye(41, 40)])
    assert np.abs(logits - logits[-1]).max() < 0.5


@pytest.mark.parametrize("values", [(0, 1), (0.1, 7.3), ("no", "yes")])
def test_a_flag_on_two_rows_is_learned(values):
    rng, flag = np.random.default_rng(0), np.arange(300) < 2
    X = pd.DataFrame({"x": rng.normal(size=300), "flag": np.array(values)[1 * flag]})
    model = AutoELMRegressor(random_state=0).fit(X, X.x + 10 * flag + rng.normal(0, 0.1, 300))
    assert np.mean(model.predict(X[flag]) - X.x[flag]) > 7
