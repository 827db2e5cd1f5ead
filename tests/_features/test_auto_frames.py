"""The automatic estimators on tables as users hold them."""

import datetime as dt
import pickle
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from growelm import AutoELMClassifier, AutoELMRegressor, DataWarning

pytestmark = pytest.mark.filterwarnings("error")
ROWS = 300


def fitted(X, y):
    return AutoELMRegressor(2, max_nodes=48, random_state=0).fit(X, y)


@pytest.fixture(scope="module")
def table():
    """Columns as Python lists, a tenth of each missing, and a target that needs them all."""
    rng = np.random.default_rng(0)
    levels = rng.integers(0, 12, (9, ROWS))
    makers = {
        "text": lambda i: f"town {i}",
        "flag": lambda i: i > 5,
        "count": lambda i: i,
        "size": lambda i: i / 7,
        "price": lambda i: Decimal(f"{i}.25"),
        "moment": lambda i: dt.datetime(2020, 1, 1) + dt.timedelta(hours=7 * i),
        "day": lambda i: dt.date(1960 + 2 * i, 3, 1),
        "wait": lambda i: dt.timedelta(minutes=i),
        "clock": lambda i: dt.time(i, 30),
    }
    cells = {
        name: [None if rng.random() < 0.1 else make(i) for i in column.tolist()]
        for (name, make), column in zip(makers.items(), levels, strict=True)
    }
    y = levels.sum(axis=0) + rng.normal(size=ROWS)
    return cells, y, fitted(pd.DataFrame(cells), y)


def typed_pandas(cells):
    frame = pd.DataFrame(cells)
    frame["text"] = pd.Categorical(cells["text"], ["unused", *frame.text.dropna().unique()])
    frame["day"] = pd.to_datetime(frame.day).dt.to_period("D")
    frame["moment"] = frame.moment.astype("datetime64[s]")
    return frame.astype({"flag": "boolean", "count": "Int8", "size": "Float64"})


def typed_polars(cells):
    towns = pl.Enum(sorted(set(cells["text"]) - {None}, reverse=True))
    return pl.DataFrame(cells).cast({"text": towns, "count": pl.UInt8, "moment": pl.Datetime("ms")})


FORMS = {
    "typed pandas": typed_pandas,
    "pandas objects": lambda cells: pd.DataFrame(cells, dtype=object),
    "pandas nullable": lambda cells: pd.DataFrame(cells).convert_dtypes(),
    "polars": pl.DataFrame,
    "typed polars": typed_polars,
    "polars categorical": lambda cells: pl.DataFrame(cells).cast({"text": pl.Categorical}),
    "object array": lambda cells: pd.DataFrame(cells).to_numpy(),
    "lists": lambda cells: [list(row) for row in zip(*cells.values(), strict=True)],
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_table_gives_the_same_model(table, form):
    cells, y, model = table
    X, expected = FORMS[form](cells), model.predict(pd.DataFrame(cells))
    assert_allclose(fitted(X, y).predict(X), expected, rtol=1e-9)
    assert_allclose(model.network_.predict(X)[:, 0], expected, rtol=1e-9)


def test_only_text_is_read_as_categories(table):
    cells, _, model = table
    assert model.network_.categories == (tuple(sorted(set(cells["text"]) - {None})), *[None] * 8)
    codes = model.network_.codes(pd.DataFrame(cells))
    days = np.array(cells["day"], "datetime64[D]") - np.datetime64("1970-01-01")
    assert_array_equal(codes[:, 6], days / np.timedelta64(1, "s"))


def test_the_network_is_one_hidden_layer_on_raw_frames(table):
    cells, _, model = table
    X, network = pd.DataFrame(cells), model.network_
    features, hidden = network.encode(X), network.hidden(X)
    sigmoids = 1 / (1 + np.exp(-(features @ network.weights + network.biases)))
    smooth = np.c_[features, sigmoids]
    assert_allclose(hidden[:, : smooth.shape[1]], smooth, atol=1e-12)
    assert np.isin(hidden[:, smooth.shape[1] : features.shape[1] + model.n_nodes_], [0, 1]).all()
    assert_allclose(network.predict(X), hidden @ network.coef + network.intercept, rtol=1e-10)


def test_a_row_alone_is_predicted_as_among_others(table):
    """Alone, a missing cell leaves its column with no type."""
    cells, _, model = table
    rows = [{name: column[i : i + 1] for name, column in cells.items()} for i in range(25)]
    for frame in pd.DataFrame, pl.DataFrame:
        alone = [model.predict(frame(row))[0] for row in rows]
        assert_allclose(alone, model.predict(frame(cells))[:25], rtol=1e-10)


def test_pickle(table):
    cells, _, model = table
    X, copy = pd.DataFrame(cells), pickle.loads(pickle.dumps(model))
    assert_array_equal(copy.predict_interval(X), model.predict_interval(X))


def test_reordered_or_renamed_columns_are_refused(table):
    cells, _, model = table
    X = pd.DataFrame(cells)
    for predict in model.predict, model.network_.predict:
        with pytest.raises(ValueError, match="order"):
            predict(X.iloc[:, ::-1])
        with pytest.raises(ValueError, match="cost"):
            predict(X.rename(columns={"price": "cost"}))


def test_infinity_is_refused_by_column(table):
    cells, y, model = table
    X = pd.DataFrame(cells)
    X.loc[7, "size"] = -np.inf
    for call in model.predict, lambda X: fitted(X, y):
        with pytest.raises(ValueError, match="infinity in column 'size'"):
            call(X)
    with pytest.raises(ValueError, match="infinity in column 3"):
        model.network_.predict(X)


def test_numbers_may_come_as_text_but_words_may_not(table):
    cells, _, model = table
    X = pd.DataFrame(cells)
    assert_array_equal(model.predict(X.astype({"count": "string"})), model.predict(X))
    with pytest.raises(ValueError, match=r"'count' held numbers.*'many'"):
        model.predict(X.assign(count="many"))


@pytest.mark.parametrize(
    ("spellings", "parsed"),
    [(["007", "12"], [7, 12]), (["1.50", "2"], [1.5, 2]), (["True", "False"], [True, False])],
)
def test_categories_are_known_after_a_reader_has_parsed_them(spellings, parsed):
    model = fitted(pd.DataFrame({"code": [*spellings, "other"] * 30}), [1.0, 2.0, 9.0] * 30)
    assert_allclose(model.predict(pd.DataFrame({"code": parsed})), [1, 2], atol=0.01)


def test_a_column_that_was_empty_in_training_may_hold_text_later():
    x = np.linspace(0, 1, 50)
    X = pd.DataFrame({"x": x, "remark": None})
    model = fitted(X, x**2)
    assert_array_equal(model.predict(X.assign(remark="late")), model.predict(X))


def test_a_gap_can_be_the_signal():
    rng = np.random.default_rng(0)
    X, gap = rng.normal(size=(600, 2)), rng.random(600) < 0.3
    X[gap, 0] = np.nan
    model = AutoELMClassifier(random_state=0).fit(X[:400], gap[:400])
    assert_array_equal(model.predict(X[400:]), gap[400:])


def test_a_gap_first_met_at_predict_gets_the_average_answer():
    X = np.random.default_rng(0).lognormal(size=(300, 2))
    model = fitted(X, X.sum(axis=1))
    for other in 0.3, 1, 3:
        assert model.predict([[np.nan, other]])[0] == pytest.approx(
            X[:, 0].mean() + other, abs=0.15
        )


def test_a_many_valued_column_is_learned_and_a_new_value_counts_as_average():
    rng = np.random.default_rng(0)
    effects, town, x = rng.normal(size=150), rng.integers(0, 150, 4000), rng.normal(size=4000)
    X = pd.DataFrame({"town": town.astype(str), "x": x})
    y = effects[town] + x + 0.3 * rng.normal(size=4000)
    model = fitted(X[:3000], y[:3000])
    # The noise is 0.3, and a mean of 20 rows is off by 0.23: together 0.38. With no towns, 1.04.
    assert np.std(model.predict(X[3000:]) - y[3000:]) < 1.15 * 0.38
    with pytest.warns(DataWarning, match="'town' is mostly unknown"):
        new = model.predict(pd.DataFrame({"town": ["new", "newer", None], "x": 1.0}))
    assert new[0] == new[1]
    assert_allclose(new, effects.mean() + 1, atol=0.25)


def test_a_many_valued_column_can_tell_many_classes_apart():
    rng = np.random.default_rng(0)
    product = rng.integers(0, 60, 3000)
    X = pd.DataFrame({"product": product.astype(str), "x": rng.normal(size=3000)})
    model = AutoELMClassifier(2, max_nodes=200, random_state=0).fit(X[:2000], product[:2000] % 30)
    assert model.score(X[2000:], product[2000:] % 30) > 0.99


def test_columns_held_by_arrow(table):
    arrow = pytest.importorskip("pyarrow")
    cells, y, model = table
    X = arrow.table(cells).to_pandas(types_mapper=pd.ArrowDtype)
    assert_allclose(fitted(X, y).predict(X), model.predict(pd.DataFrame(cells)), rtol=1e-9)


def test_an_identifier_costs_nothing():
    x = np.random.default_rng(0).normal(size=5000)
    X = pd.DataFrame({"id": [f"customer {i}" for i in range(5000)], "x": x})
    model = fitted(X[:4000], np.sin(x[:4000]))
    assert model.columns_["id"].unused
    assert model.network_.categories == ((), None)
    assert len(model.network_.weights) == len(fitted(X[["x"]], np.sin(x)).network_.weights)
    assert model.score(X[4000:], np.sin(x[4000:])) > 0.999
