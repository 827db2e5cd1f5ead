"""One table, in every container and dtype, gives one model."""

import datetime as dt

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from model_zoo import fitted, messy_table
from numpy.testing import assert_allclose, assert_array_equal
from telling import small, through_csv

from growelm import ELMRegressor
from growelm._data.cells import Cells
from growelm._data.frames import open_table

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
ROWS = 60
# The values of each kind of column, and the Arrow types that hold them exactly.
KINDS = {
    "count": (range(100), [pa.int8(), pa.uint16(), pa.int64(), pa.float32(), pa.decimal128(22, 2)]),
    "real": (np.arange(100) / 8, [pa.float32(), pa.float64()]),
    "flag": ([False, True], [pa.bool_(), pa.int8(), pa.float64()]),
    "text": (
        ["a", "A", "é", "007", "x y"],
        [pa.string(), pa.large_string(), pa.string_view(), pa.binary(), "dictionary"],
    ),
    "moment": (
        [dt.datetime(1969, 12, 1) + dt.timedelta(hours=101 * i) for i in range(100)],
        [pa.timestamp("s"), pa.timestamp("ms"), pa.timestamp("ns"), pa.string()],
    ),
    "day": (
        [dt.date(2020, 1, 1) + dt.timedelta(3 * i) for i in range(100)],
        [pa.date32(), pa.date64(), pa.timestamp("us"), pa.string()],
    ),
    "wait": ([dt.timedelta(minutes=i) for i in range(100)], [pa.duration("s"), pa.duration("ns")]),
}


def without_views(table):
    """pandas has no string_view."""
    types = [pa.string() if each == pa.string_view() else each for each in table.schema.types]
    return table.cast(pa.schema(zip(table.column_names, types, strict=True)))


CONTAINERS = {
    "arrow": lambda table: table,
    "arrow in chunks": lambda table: pa.concat_tables([table[:7], table[7:]]),
    "pandas": lambda table: table.to_pandas(),
    "pandas on arrow": lambda table: without_views(table).to_pandas(types_mapper=pd.ArrowDtype),
    "pandas objects": lambda table: pd.DataFrame(table.to_pydict(), dtype=object),
    "pandas with an index": lambda table: table.to_pandas().set_axis([7] * ROWS),
    "polars": pl.from_arrow,
    "lazy polars": lambda table: pl.from_arrow(table).lazy(),
    "dicts": lambda table: table.to_pylist(),
}


@settings(max_examples=120, deadline=None, derandomize=True)
@given(st.data(), st.sampled_from(list(CONTAINERS)), st.sampled_from([0, 0.2]))
def test_any_container_and_dtypes_give_one_model(data, container, gaps):
    rng, cells, typed = np.random.default_rng(0), {}, {}
    for name in data.draw(st.lists(st.sampled_from(list(KINDS)), min_size=1, unique=True)):
        values, types = KINDS[name]
        picks = rng.integers(len(values), size=ROWS)
        cells[name] = [None if rng.random() < gaps else values[i] for i in picks.tolist()]
        array, kind = pa.array(cells[name]), data.draw(st.sampled_from(types))
        typed[name] = array.dictionary_encode() if kind == "dictionary" else array.cast(kind)
    y, plain, X = rng.normal(size=ROWS), pd.DataFrame(cells), CONTAINERS[container](pa.table(typed))
    eager = X.collect() if container == "lazy polars" else X
    model, expected = (small(max_nodes=4).fit(each, y) for each in (eager, plain))
    assert model.columns_ == expected.columns_
    assert_array_equal(model.network_.coef, expected.network_.coef)
    assert_array_equal(model.predict(plain), expected.predict(X))


def test_a_dask_frame_is_read_as_its_pandas_equal():
    X, y, _ = messy_table()
    X = X.assign(shop=pd.Categorical(np.arange(400) % 11 * 10))
    model, known = small().fit(X, y), dd.from_pandas(X, npartitions=3)
    unknown = dd.from_pandas(X.astype({"shop": int}), npartitions=3).astype({"shop": "category"})
    for lazy in known, unknown:
        assert small().fit(lazy, y).columns_ == model.columns_
        assert_array_equal(model.predict(lazy), model.predict(X))
        assert_array_equal(model.network_.predict(lazy), model.network_.predict(X))


NUMBERS = pd.DataFrame({"a": np.arange(50) % 7, "b": np.arange(50) / 4, "c": np.arange(50) > 20})
FRAMES = {"pandas": pd.DataFrame, "polars": pl.from_pandas, "arrow": pa.Table.from_pandas}


@pytest.mark.parametrize("first", FRAMES)
@pytest.mark.parametrize("second", FRAMES)
def test_the_plain_estimators_know_the_names_of_any_frame(first, second):
    X, y = FRAMES[first](NUMBERS), np.arange(50.0)
    model = ELMRegressor(5, random_state=0).fit(X, pl.Series(y) if first == "polars" else y)
    assert model.feature_names_in_.tolist() == ["a", "b", "c"]
    numbers = NUMBERS.to_numpy(float)
    expected = ELMRegressor(5, random_state=0).fit(numbers, y).predict(numbers)
    assert_allclose(model.predict(FRAMES[second](NUMBERS)), expected, rtol=1e-12)
    for call in model.predict, model.network_.predict, lambda X: model.partial_fit(X, y):
        with pytest.raises(ValueError, match="b stands where a stood"):
            call(FRAMES[second](NUMBERS[["b", "a", "c"]]))


@pytest.mark.parametrize("frame", FRAMES)
@pytest.mark.parametrize(
    ("cell", "found"), [("?", r"text such as '\?'"), (dt.datetime(2020, 1, 1), "times")]
)
def test_the_plain_estimators_name_a_column_that_is_not_numbers(frame, cell, found):
    with pytest.raises(ValueError, match=f"column 'b' holds {found}"):
        ELMRegressor(5).fit(FRAMES[frame](NUMBERS.assign(b=cell)), np.arange(50.0))


@pytest.mark.parametrize("name", ["auto-regressor", "auto-times", "two-outputs"])
def test_rows_as_dicts_are_read_by_name(name):
    model, X = fitted(name)
    network, X = model.network_, X[:40]
    rows = [{"extra": [], **dict(reversed(row.items()))} for row in X.to_dict("records")]
    assert_array_equal(network.predict(rows), network.predict(X))
    assert_array_equal(np.vstack(list(map(network.predict, rows))), network.predict(X))
    for X_or_row in {}, [rows[0], {}]:
        with pytest.raises(ValueError, match=f"lacks the columns.*{X.columns[0]}"):
            network.predict(X_or_row)


def test_a_key_that_the_first_dict_lacks_is_not_lost():
    with pytest.raises(ValueError, match=r"Row 0 lacks the columns \['b'\]"):
        small().fit([{"a": 1}, {"a": 2, "b": 3}], [1, 2])


def test_wide_integers_are_read_and_nested_columns_are_named():
    X, y = pl.DataFrame({"a": range(50), "b": range(50)}), np.arange(50.0)
    for model in small(), ELMRegressor(5, random_state=0):
        expected = model.fit(X, y).predict(X)
        assert_array_equal(model.predict(X.cast({"b": pl.Int128})), expected)
        for nested in pl.struct("a"), pl.concat_list("a", "b").list.to_array(2):
            with pytest.raises((TypeError, ValueError), match="column 'b'"):
                model.fit(X.with_columns(b=nested), y)


def test_a_dict_needs_a_model_with_names():
    with pytest.raises(ValueError, match="without column names"):
        fitted("regressor-relu")[0].network_.predict({"a": 1, "b": 2, "c": 3})


def test_a_file_with_semicolons_is_told():
    X = through_csv("size;price\n" + "".join(f"{i};{i * 7}\n" for i in range(30)))
    with pytest.warns(UserWarning, match="'size;price' is read as text.*sep="):
        small().fit(X, np.arange(30))


@pytest.mark.parametrize("storage", ["pyarrow", "python"])
def test_the_quick_way_through_a_pandas_frame_gives_the_same_cells(storage):
    texts = ["b", None, "a\0x", "", "a\0y", "b", "é"]
    columns = {
        "text": pd.array(texts, pd.StringDtype(storage)),
        "empty": pd.array([None] * 7, pd.StringDtype(storage)),
        "whole": np.arange(7, dtype=np.uint8),
        "nullable": pd.array([1, None, 2, 2, 5, None, 1], "Int64"),
        "flag": np.arange(7) > 2,
        "real": np.r_[np.nan, 1:7].astype(np.float32),
    }
    table = open_table(pd.DataFrame(columns)[::-1], numeric=False)
    for j, column in enumerate(columns.values()):
        expected = Cells.of_objects(np.asarray(column, object).tolist()[::-1])
        assert table.cells(j).held == expected.held
        np.testing.assert_equal(tuple(table.cells(j).text()), tuple(expected.text()))
