"""Marked strings and numbers are planted in a table, and sought in every file and export."""

import pickle
import re
import warnings

import numpy as np
import onnx
import pandas as pd
import pytest
from scipy import sparse

import growelm
from growelm import (
    AutoELMClassifier,
    AutoELMRegressor,
    ELMClassifier,
    ELMRegressor,
    ELMTransformer,
    export,
)
from growelm._model.network import layers_of

pytestmark = pytest.mark.filterwarnings("ignore::growelm.DataWarning")
LONE = "Jane Doe 555-0100"
SMALL = {"n_networks": 2, "max_nodes": 24, "random_state": 0}


def planted(n=200, seed=0):
    """Every number that stands in only one row is a mark."""
    rng = np.random.default_rng(seed)
    first, z = np.arange(n) == 0, rng.normal(size=n)
    numbers = pd.DataFrame(
        {
            "account": rng.integers(10**8, 10**9, n) * 1.0,
            "income": np.exp(10 + z),
            "wild": np.where(first, 738_291_465.0, rng.normal(50, 10, n)),
            "claim": np.where(rng.random(n) < 0.7, 0, rng.uniform(1e3, 1e5, n)),
            "code": np.where(rng.random(n) < 0.3, -999_999, rng.normal(70, 5, n)),
            "once": first * 48_151.623,
            "dose": np.where(rng.random(n) < 0.4, 7.3, 0.1),
        }
    )
    others = {
        "note": np.where(first, LONE, "ok"),
        "remark": np.where(first, LONE, None),
        "shade": np.where(first, LONE, rng.choice(["pale", "dark"], n)),
        "ticket": [f"secret-{row}" for row in range(n)],
        "seen": pd.to_datetime(rng.integers(16 * 10**8, 17 * 10**8, n), unit="s"),
        "born": pd.to_datetime(rng.integers(100, 15_000, n), unit="D"),
    }
    y = 5e3 + 300 * (z + (numbers.dose > 1) + (others["shade"] == "pale") + rng.normal(0, 0.3, n))
    return numbers, numbers.assign(**others), y.to_numpy()


def marks_of(*tables):
    columns = [each for table in tables for _, each in pd.DataFrame(table).items()]
    columns = [
        (each - pd.Timestamp(0)).dt.total_seconds() if each.dtype.kind == "M" else each
        for each in columns
        if each.dtype.kind in "fM"
    ]
    return np.concatenate([each.drop_duplicates(keep=False) for each in columns])


def departures(model, folder):
    """The bytes of each way out, for the estimator and for its network."""
    for each in model, model.network_:
        growelm.save(each, folder / "model")
        yield (folder / "model").read_bytes()
        yield pickle.dumps(each)
        if not isinstance(each, ELMTransformer):
            with warnings.catch_warnings(action="ignore", category=export.PrecisionWarning):
                yield onnx.printer.to_text(export.to_onnx(each, dtype="float64")).encode()
                yield export.to_onnx(each, dtype="float64").SerializeToString()
                yield export.to_c(each).encode()


def numbers_in(data):
    """Literals, and whatever is a float64 at any offset."""
    literals = re.findall(rb"-?\d+(?:\.\d+)?(?:e[-+]?\d+)?", data)
    doubles = [np.frombuffer(data, "<f8", (len(data) - start) // 8, start) for start in range(8)]
    found = np.concatenate([np.array(literals, float), *doubles])
    return found[np.isfinite(found)]


def found_among(numbers, marks, tolerance=1e-10):
    numbers = np.sort(numbers, axis=None)
    low, high = (numbers.searchsorted(marks + side * tolerance * abs(marks)) for side in (-1, 1))
    return marks[high > low]


def derived(network):
    """What a little arithmetic makes of the stored numbers."""
    encoding = layers_of(network).encoding
    with np.errstate(all="ignore"):
        b, (_, _, center, width, _, _), (_, origin, step, slots, _) = (
            each.T for each in (encoding.bounds, encoding.features, encoding.dials)
        )
        ends = [(2 * b[1] + b[4]) / 3, (b[1] + 2 * b[4]) / 3, origin + step / 2]
        ends.append(origin + step * (slots - 0.5))
        near = [center + k * width for k in (-1, -0.5, 0.5, 1)]
        return np.concatenate([*ends, width, *near, center * 200])


def assert_holds_none(model, marks, folder, words=(LONE, "secret-")):
    """A date or two may be met by chance, as there are only so many."""
    is_date = marks % 86400 == 0
    for data in departures(model, folder):
        assert not [word for word in words if word.encode() in data]
        numbers = np.r_[numbers_in(data), derived(model.network_)]
        assert found_among(numbers, marks[~is_date]).tolist() == []
        assert len(found_among(numbers, marks[is_date])) <= 0.06 * is_date.sum()
        singles = marks[~is_date].astype("<f4")
        assert sum(each.tobytes() in data for each in singles) <= 1


def test_the_search_finds_what_is_there(tmp_path):
    X, _, y = planted(30)
    growelm.save(ELMRegressor(5).partial_fit(X, y), tmp_path / "young", keep_rows=True)
    marks = marks_of(X, y)
    for data in (tmp_path / "young").read_bytes(), str(marks.tolist()).encode():
        assert len(found_among(numbers_in(data), marks)) == len(marks) > 120


@pytest.mark.parametrize("max_bytes", [None, 2048])
@pytest.mark.parametrize("kind", [AutoELMRegressor, AutoELMClassifier])
def test_an_automatic_model_holds_no_mark(kind, max_bytes, tmp_path):
    _, X, y = planted()
    weights = np.where(np.arange(len(y)) == 0, 150, 1) if kind is AutoELMClassifier else None
    model = kind(max_bytes=max_bytes, **SMALL)
    model.fit(X, y if weights is None else y > 5300, weights).explain(X)
    model.predict(X.iloc[0].to_frame().T.infer_objects())  # which fills every cache
    assert_holds_none(model, marks_of(X, y), tmp_path)


@pytest.mark.parametrize("kind", [ELMRegressor, ELMClassifier, ELMTransformer])
def test_a_plain_model_holds_no_mark_after_a_fit_or_after_single_rows(kind, tmp_path):
    X, _, y = planted(280)
    target, marks = y > 5300 if kind is ELMClassifier else y, marks_of(X, y)
    model = kind(8, random_state=0).fit(X[:200], target[:200])
    assert_holds_none(model, marks, tmp_path)
    for row in range(200, 280):
        model.partial_fit(X[row : row + 1], target[row : row + 1])
    assert_holds_none(model, marks, tmp_path)
    # Nor is a row there in rounded form.
    rows, background = X[200:].to_numpy()[:, :3], layers_of(model.network_).background[:, :3]
    are_near = (np.abs(rows[:, None] / background - 1) < 0.02).all(axis=2).any(axis=1)
    assert are_near.mean() < 0.2


@pytest.mark.parametrize("n_rows", [1, 2, 3, 30])
def test_a_young_streams_background_and_bounds_hold_no_cell(n_rows):
    X, _, y = planted()
    model = ELMRegressor(5, random_state=0)
    for row in range(n_rows):
        model.partial_fit(X[row : row + 1], y[row : row + 1])
    layers = layers_of(model.network_)
    stored = np.vstack([layers.background, layers.encoding.bounds.T])
    assert found_among(stored, marks_of(X), 1e-7).tolist() == []


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("n_rows", [3, 8, 200, 3000])
@pytest.mark.parametrize("kind", [ELMRegressor, ELMClassifier, ELMTransformer])
@pytest.mark.sampled(5)
def test_the_scaling_cannot_be_solved_for_a_columns_only_cells(kind, n_rows, container):
    """It is the same for other cells."""
    X = np.c_[np.arange(n_rows), np.zeros((n_rows, 2)), np.full(n_rows, 40_000.0)]
    found = []
    for change in 0, 17.3:
        X[0, 1:], X[1, 2] = 48_151.623 + change, 46_911.4 - change
        model = kind(3, random_state=0).fit(container(X), X[:, 0] % 2)
        found.append(layers_of(model.network_).encoding.features[1:])
    np.testing.assert_array_equal(*found)


def test_nor_can_an_automatic_models_scaling():
    X, found = np.c_[np.arange(200.0), np.zeros(200), np.arange(200) % 2], []
    for change in 0, 17.3:
        X[0, 1:], X[1, 1] = 48_151.623 + change, 30_911.4 - change
        model = AutoELMRegressor(**SMALL).fit(X, X[:, 0])
        found.append(layers_of(model.network_).encoding.features)
    assert {1, 2} <= set(found[0][:, 1])
    np.testing.assert_allclose(*found, 1e-12, 1e-12)


@pytest.mark.parametrize("n_rows", [1, 2, 3])
def test_a_young_streams_scaling_holds_no_row(n_rows):
    X, _, y = planted()
    model = ELMRegressor(5, random_state=0)
    for row in range(n_rows):
        model.partial_fit(X[row : row + 1], y[row : row + 1])
    center = layers_of(model.network_).encoding.features[:, 2]
    numbers = np.r_[center, center * n_rows, derived(model.network_)]
    assert found_among(numbers, marks_of(X), 1e-7).tolist() == []


def test_a_row_that_outweighs_all_others_is_not_the_background():
    X, _, y = planted()
    model = ELMRegressor(5, random_state=0).fit(X, y, np.r_[1e7, np.ones(199)])
    assert found_among(layers_of(model.network_).background, marks_of(X), 1e-7).tolist() == []


@pytest.mark.parametrize(
    "model", [ELMRegressor(5), AutoELMRegressor(**SMALL)], ids=["plain", "auto"]
)
def test_shared_values_stay_exact_and_the_bulk_keeps_its_resolution(model):
    X, _, y = planted()
    background = pd.DataFrame(layers_of(model.fit(X, y).network_).background, columns=X.columns)
    assert set(background.dose) == {0.1, 7.3}
    for name, value in ("claim", 0), ("code", -999_999):
        assert (background[name] == value).mean() == pytest.approx((X[name] == value).mean(), 0.03)
    for name in "wild", "code", "income":
        ours, true = (each[name].quantile([0.4, 0.6, 0.9]) for each in (background, X))
        np.testing.assert_allclose(ours, true, rtol=0.06 if name == "income" else 0.015)


def test_the_backgrounds_times_keep_to_the_hours_and_days_of_training():
    rng = np.random.default_rng(0)
    days = rng.choice(pd.bdate_range("2015-01-01", "2020-01-01"), 300)
    X = pd.DataFrame({"when": days + pd.to_timedelta(rng.integers(9 * 60, 17 * 60, 300), "min")})
    model = AutoELMRegressor(**SMALL).fit(X, X.when.dt.hour)
    when = pd.to_datetime(layers_of(model.network_).background[:, 0], unit="s")
    assert (when.day_of_week < 5).all() and when.hour.isin(range(8, 18)).all()
    assert when.isin(X.when).mean() < 0.02


@pytest.mark.parametrize("why", ["max_bytes", "a constant y"])
def test_an_unused_column_leaves_no_value(why, tmp_path):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.normal(size=4000), "year": rng.choice([1987.25, 1993.75], 4000)})
    X["email"] = [f"secret-{each}@example.com" for each in rng.permutation(4000) // 2]
    X["plan"] = "secret-plan"
    y = np.sin(2 * X.x) if why == "max_bytes" else 0 * X.x
    model = AutoELMRegressor(max_bytes=2048 if why == "max_bytes" else None, **SMALL).fit(X, y)
    assert model.columns_["email"].unused and model.network_.categories[2:] == ((), ())
    years = [1987.25, 1993.75] if why != "max_bytes" else []
    assert_holds_none(model, np.r_[marks_of(X), years], tmp_path)
    with warnings.catch_warnings(action="error"):
        np.testing.assert_array_equal(model.predict(X.assign(email="new")), model.predict(X))


def test_a_small_model_names_only_the_categories_that_it_tells_apart(tmp_path):
    rng = np.random.default_rng(0)
    names = np.array([f"secret-{each}" for each in rng.integers(1500, size=5000)], object)
    names[rng.random(5000) < 0.3] = "staff"
    X, y = pd.DataFrame({"who": names}), (names == "staff") + rng.normal(0, 0.1, 5000)
    model = AutoELMRegressor(max_bytes=1200, **SMALL).fit(X, y)
    assert "staff" in model.network_.categories[0] and len(model.network_.categories[0]) <= 8
    with warnings.catch_warnings(action="error"):
        assert model.score(X, y) > 0.9
    assert model.explain(X).base_values == pytest.approx(y.mean(), abs=0.05)
