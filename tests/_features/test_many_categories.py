"""A row costs the same however many categories its column has."""

import gc
import pickle
import tracemalloc
import weakref

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

from growelm import AutoELMRegressor

pytestmark = pytest.mark.filterwarnings(
    "ignore:X does not have valid feature names", "ignore::growelm.DataWarning"
)
FEW, MANY = 10, 20_000


def fitted(levels):
    X = pd.DataFrame({"code": levels * 2})
    y = np.tile(np.random.default_rng(0).normal(size=len(levels)), 2)
    return AutoELMRegressor(1, max_nodes=8, random_state=0).fit(X, y)


@pytest.fixture(scope="module")
def models():
    return [fitted(list(map(str, range(count)))) for count in (FEW, MANY)]


def in_pandas(cell, dtype):
    return pd.DataFrame({"code": pd.Series([cell], dtype=dtype)})


def in_polars(cell, dtype):
    return pl.DataFrame({"code": pl.Series([cell], dtype=dtype)})


ROWS = {
    "pandas object": lambda cell, levels: in_pandas(cell, object),
    "pandas string": lambda cell, levels: in_pandas(cell, "string"),
    "pandas category": lambda cell, levels: in_pandas(cell, pd.CategoricalDtype(levels)),
    "polars string": lambda cell, levels: in_polars(cell, pl.String),
    "polars categorical": lambda cell, levels: in_polars(cell, pl.Categorical),
    "polars enum": lambda cell, levels: in_polars(cell, pl.Enum(levels)),
    "object array": lambda cell, levels: np.array([[cell]], object),
    "list": lambda cell, levels: [[cell]],
    "numbers": lambda cell, levels: np.array([[cell]], float),
}


def peak_bytes(predict, X):
    predict(X)  # the first call may build tables
    tracemalloc.start()
    try:
        predict(X)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("cell", ["7", None])
@pytest.mark.parametrize("form", ROWS)
def test_the_memory_for_a_row_does_not_grow_with_the_categories(models, form, cell):
    peaks = []
    for model in models:
        levels = model.network_.categories[0]
        X = ROWS[form](cell, list(levels))
        assert_array_equal(model.network_.codes(X), [[levels.index(cell) if cell else np.nan]])
        peaks.append([peak_bytes(model.predict, X), peak_bytes(model.network_.predict, X)])
    assert len(levels) == MANY
    assert np.subtract(peaks[1], peaks[0]).max() < MANY / 2  # half a byte a category


@pytest.mark.parametrize("cells", [["7"], [None], [None, "7"]])
def test_polars_is_not_made_to_list_the_levels_of_an_enum(models, monkeypatch, cells):
    """It does that to build the dtype, in memory that tracemalloc does not see."""
    model = models[0]
    X = pl.DataFrame({"code": pl.Series(cells, dtype=pl.Enum(model.network_.categories[0]))})
    built, build = [], pl.Enum.__init__
    monkeypatch.setattr(pl.Enum, "__init__", lambda *given: built.append(build(*given)))
    model.predict(X), model.network_.predict(X)
    assert not built


def test_a_categorical_is_read_by_its_cells_whatever_it_declares(models):
    network, cells = models[0].network_, [9, None, "3", 3.0, "new", 9, None]
    column = pd.Categorical(cells, ["unused", "new", 3.0, 9, 5, "3"])
    codes = network.codes(pd.DataFrame({"code": column}))
    assert_array_equal(codes[:, 0], [9, np.nan, 3, 3, -1, 9, np.nan])


def test_predicting_leaves_nothing_in_a_pickle():
    model = fitted(list(map(str, range(100))))
    before = pickle.dumps(model)
    expected = [model.predict(row) for row in ([["7"]], [[7]])]
    assert pickle.dumps(model) == before
    copy = pickle.loads(before)
    assert_array_equal([copy.predict(row) for row in ([["7"]], [[7]])], expected)


def test_the_tables_are_freed_with_the_model():
    model = fitted(list(map(str, range(100))))
    model.predict([["7"]])
    codebook = weakref.ref(model.network_._layers.encoding.reader.columns[0].codebook)
    del model
    gc.collect()
    assert codebook() is None
