"""Categories keep their identity, and what is not among them is average, or told."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from telling import small, through_csv, told

from growelm import AutoELMRegressor

pytestmark = pytest.mark.filterwarnings("error")
EFFECTS = np.tile([0.0, 5, 1, 9], 30)
HOLDERS = {
    "pandas": lambda cells: pd.DataFrame({"code": cells}),
    "pandas categorical": lambda cells: pd.DataFrame({"code": pd.Categorical(cells)}),
    "polars": lambda cells: pl.DataFrame({"code": cells}),
    "arrow": lambda cells: pa.table({"code": cells}),
    "arrow dictionary": lambda cells: pa.table({"code": pa.array(cells).dictionary_encode()}),
    "array": lambda cells: np.array(cells)[:, None],
    "lists": lambda cells: [[cell] for cell in cells],
}


@pytest.mark.parametrize("holder", HOLDERS)
@pytest.mark.parametrize(
    "codes",
    [
        ["01234", "1234", "001234", "99501"],
        ["10115", "10117", "80331", "20095"],
        [str(2**70 + i) for i in range(4)],
        ["1.1", "1.10", "1.100", "2"],
    ],
    ids=["zeros", "postcodes", "long", "versions"],
)
def test_text_that_looks_like_numbers_stays_categories(codes, holder):
    X = HOLDERS[holder](codes * 30)
    model = small().fit(X, EFFECTS)
    assert model.network_.categories == (tuple(sorted(codes)),)
    assert_allclose(model.predict(X), EFFECTS, atol=0.05)


@pytest.mark.parametrize("holder", HOLDERS)
def test_large_integers_stay_apart(holder):
    codes = [2**62 + i for i in range(4)]
    model = small(column_kinds={0: "category"}).fit(HOLDERS[holder](codes * 30), EFFECTS)
    assert model.network_.categories == (tuple(map(str, codes)),)
    with_a_gap = [*codes, None]
    for X in (
        pd.DataFrame({"code": pd.array(with_a_gap, "Int64")}),
        pd.DataFrame({"code": pd.Categorical(with_a_gap)}),
        pl.DataFrame({"code": with_a_gap}),
        pa.table({"code": with_a_gap}),
        [[None if code is None else str(code)] for code in with_a_gap],
    ):
        assert_array_equal(model.network_.codes(X)[:, 0], [0, 1, 2, 3, np.nan])
    with told(model.columns_[0].name, "cannot hold all their digits"):
        model.network_.codes(np.array([codes], float).T)


@pytest.mark.parametrize("cells", [["a", "b", None, "c"], [5, 6, None, 7]], ids=str)
def test_a_gap_in_an_arrow_dictionary_is_missing(cells):
    X = HOLDERS["arrow dictionary"](cells * 30)
    assert_array_equal(small().fit(X, EFFECTS).network_.codes(X)[:4, 0], [0, 1, np.nan, 2])


def test_durations_as_categories_have_one_spelling():
    waits = pd.to_timedelta([-1.5, 0, 1e-7, 49] * 30, "h")
    X = pd.DataFrame({"wait": pd.Categorical(waits)})
    model = small().fit(X, EFFECTS)
    assert model.network_.categories == (tuple(sorted(set(map(str, waits)))),)
    for same in X.to_dict("records"), pl.DataFrame({"wait": waits.to_pytimedelta().tolist()}):
        assert_array_equal(model.predict(same), model.predict(X))


def test_a_declared_fraction_is_the_same_in_either_precision():
    X = pd.DataFrame({"dose": [0.1, 0.2, 0.3, 2] * 30})
    for first, second in (X, X.astype("float32")), (X.astype("float32"), X):
        model = small(column_kinds={"dose": "category"}).fit(first, EFFECTS)
        assert_allclose(model.predict(second), EFFECTS, atol=0.05)


def test_a_reader_that_has_merged_two_spellings_is_told():
    text = "code\n" + "007\n7\n8\nother\n" * 30
    model = small().fit(through_csv(text), EFFECTS)
    with told("code", "'007' or '7'", "dtype=str"):
        model.predict(through_csv("code\n007\n8\n"))


@pytest.fixture(scope="module")
def towns():
    X = pd.DataFrame({"town": ["Ely", "Bath", "Köln", "York"] * 30})
    return small().fit(X, EFFECTS), X


@pytest.mark.parametrize("cell", ["ELY", "ely", "Ely ", "Ko\u0308ln"])
def test_one_near_miss_is_told(towns, cell):
    model, X = towns
    with told("town", repr(cell), "where fit saw"):
        model.predict(pd.DataFrame({"town": [cell, *X.town]}))
    with told("town", repr(cell)):
        model.network_.predict({"town": cell})


def test_mostly_unknown_cells_are_told_and_a_few_are_not(towns):
    model, X = towns
    model.predict(pd.DataFrame({"town": ["Hull"] * 10 + list(X.town)}))
    for cells in ["Hull", "Leeds", "Ely"], ["Hull"], [17.5, 3.5]:
        with told("town", "mostly unknown"):
            model.predict(pd.DataFrame({"town": cells}))


def test_a_new_value_is_ordinary_where_training_had_many_rare_ones():
    cells = [f"c{i}" for i in np.random.default_rng(0).zipf(1.5, 2000)]
    model = small().fit(pd.DataFrame({"c": cells[:1500]}), np.arange(1500.0))
    assert -1 in model.network_.codes(pd.DataFrame({"c": cells[1500:]}))
    for cell in cells[1500:]:
        model.network_.predict({"c": cell})


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("values", [("a", "b"), (False, True)])
def test_an_unknown_or_missing_value_lies_between_the_known_ones(seed, values):
    X, y = pd.DataFrame({"c": values * 100}), [0.0, 10.0] * 100
    model = AutoELMRegressor(random_state=seed).fit(X, y)
    new = [*values, None] + ["z"] * isinstance(values[0], str)
    predicted = model.predict(pd.DataFrame({"c": new}))
    assert_allclose(predicted[:2], [0, 10], atol=0.01)
    assert_allclose(predicted[2:], 5, atol=1.25)


@pytest.mark.parametrize("codes", [list("wxyz"), [1, 2, 3, 4], list(range(12))], ids=str)
def test_codes_go_to_predict_codes_and_predict_tells(codes):
    X = pd.DataFrame({"c": pd.Categorical(np.resize(codes, 120)), "x": np.arange(120.0)})
    network = small().fit(X, EFFECTS).network_
    assert_array_equal(network.predict_codes(network.codes(X)), network.predict(X))
    with told("c", "predict_codes"):
        network.predict(network.codes(X))
    with pytest.raises(ValueError, match="'c' has 12, which is not one of its category codes"):
        network.predict_codes([[12, 0]])
