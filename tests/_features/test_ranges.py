"""Values far outside those of training are told, and ordinary new rows are not."""

import numpy as np
import pandas as pd
import pytest
from telling import small, told

import growelm
from growelm import ELMClassifier, ELMRegressor

pytestmark = pytest.mark.filterwarnings("error")
X = pd.DataFrame(np.random.default_rng(0).normal(15, 8, (400, 2)), columns=["wind", "heat"])
Y = X.heat > 15
MODELS = {
    "plain": lambda: ELMRegressor(10),
    "unscaled": lambda: ELMRegressor(10, scale_inputs=False),
    "classes": lambda: ELMClassifier(10),
    "automatic": small,
}


@pytest.mark.parametrize("kind", MODELS)
def test_another_unit_or_one_wild_cell_is_told(kind, tmp_path):
    growelm.save(MODELS[kind]().fit(X, Y), tmp_path / "model")
    model, wild = growelm.load(tmp_path / "model"), X.copy()
    wild.loc[399, "heat"] = -9999
    for rows in X.assign(heat=X.heat + 273.15), wild:
        network = model.network_
        for answer in model.predict, network.predict, network.hidden, network.predict_codes:
            with told("heat", "far outside"):
                answer(rows)
        for row in rows[-1:].to_numpy(), rows.iloc[-1].to_dict():
            with told("heat", f"{rows.heat[399]:.6g} (1 of 1 rows)"):
                network.predict(row)


@pytest.mark.parametrize("kind", ["plain", "automatic"])
@pytest.mark.parametrize("n", [12, 200, 3000])
def test_ordinary_rows_are_silent_and_long_tails_do_not_hide_a_shift(kind, n):
    rng = np.random.default_rng(n)
    light = [rng.normal(size=9000), rng.random(9000), rng.poisson(3, 9000), rng.random(9000) < 1e-3]
    heavy = [rng.lognormal(size=9000), rng.standard_t(4, 9000), rng.exponential(size=9000)]
    table = np.column_stack(light + heavy * (n > 12))
    model = MODELS[kind]().fit(table[:n], table[:n, 0])
    model.predict(table[n:])
    if n > 12:
        table[:, 4] += 3 * table[:n, 4].max()
        with told(4, "far outside"):
            model.predict(table[n:])


def test_rows_of_no_weight_do_not_widen_the_range():
    both = pd.concat([X, X.assign(heat=X.heat * 100)])
    model = ELMRegressor(10).fit(both, np.r_[Y, Y], np.repeat([1, 0], 400))
    with told("heat", f"to {np.ceil(X.heat.max()):.6g} "):
        model.predict(both)


def test_a_stream_that_drifts_is_told():
    model = ELMRegressor(10).partial_fit(X, Y).partial_fit(X + 5, Y)
    model.partial_fit(X + 500, Y, np.zeros(400))
    with told("heat", "far outside"):
        model.partial_fit(X.assign(heat=X.heat + 500), Y)
    with told("heat", "far outside"):
        model.set_params(warm_start=True).fit(X.assign(heat=X.heat + 500), Y)


def sorted_batches(n_classes):
    rows = np.random.default_rng(0).normal(size=(1500, 2))
    labels = np.digitize(rows.prod(axis=1), [-0.1, 0.2][: n_classes - 1])
    return (
        [(rows[labels == each], labels[labels == each]) for each in range(n_classes)],
        rows,
        labels,
    )


@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_stream_that_starts_with_one_class_learns(n_classes):
    batches, rows, labels = sorted_batches(n_classes)
    model = ELMClassifier(40, target_error=0.05, random_state=0)
    for batch in batches:
        model.partial_fit(*batch)
    assert model.score(rows, labels) > 0.9


def test_a_stream_that_target_error_has_fixed_too_early_says_so():
    rows = np.random.default_rng(0).uniform(-1, 1, (600, 2))
    early = rows[:, 0] > 0
    for model, first, later in (
        (ELMClassifier(40, target_error=0.05), 1 * early, 2 * (rows.prod(axis=1) > 0)),
        (ELMRegressor(40, target_error=0.1), rows[:, 0] / 100, np.sin(4 * rows[:, 1])),
    ):
        model.set_params(random_state=0).partial_fit(rows[:300], first[:300])
        model.partial_fit(rows[300:], first[300:])
        with pytest.warns(growelm.DataWarning, match="y has changed.*target_error"):
            model.partial_fit(rows, later)
