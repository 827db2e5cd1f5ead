"""Sparse X gives the dense X's model, and is never made dense."""

import tracemalloc

import dask.array as da
import numpy as np
import pytest
import reference as ref
from reference import assert_close
from scipy import sparse
from sklearn.base import clone

import growelm
from growelm import ELMClassifier, ELMRegressor
from growelm._data.sources import ColumnMoments
from growelm._data.sparse import SparseRows


def table(rows=400, columns=30, density=0.15):
    """With an empty row, and columns that are empty, constant, and full and far from zero."""
    rng = np.random.default_rng(0)
    X = rng.normal(1, 2, (rows, columns)) * (rng.random((rows, columns)) < density)
    y = np.sin(X[:, 3:].sum(axis=1) / 4) + X[:, 5] * X[:, 6]
    X[7], X[:, 0], X[:, 1], X[:, 2] = 0, 0, 7.3, 1e9 + rng.normal(size=rows)
    return X, y


X, Y = table()
WEIGHTS = ref.row_weights(400) * (np.arange(400) % 9 > 0)


def assert_equals_dense(model, X, y, weights=None, tolerance=1e-6, held=sparse.csr_array):
    found, dense = clone(model).fit(held(X), y, weights), clone(model).fit(X, y, weights)
    ref.assert_same_model(found, dense, X, tolerance)
    assert_close(found.network_.predict(held(X)), found.network_.predict(X), tolerance / 100)
    assert_close(found.network_.hidden(held(X)), found.network_.hidden(X), tolerance / 100)


def with_wide_indices(X):
    matrix = sparse.csc_matrix(X)
    matrix.indices, matrix.indptr = matrix.indices.astype(np.int64), matrix.indptr.astype(np.int64)
    return matrix


def unsorted_with_repeats(X):
    """Each value in two halves, and a stored zero."""
    row, column = np.nonzero(X[:, ::-1])
    column = X.shape[1] - 1 - column
    starts = np.r_[0, np.cumsum(3 * np.bincount(row, minlength=len(X)))]
    values = np.outer(X[row, column], [0.5, 0, 0.5]).ravel()
    return sparse.csr_matrix((values, np.repeat(column, 3), starts), X.shape)


@pytest.mark.parametrize(
    "held",
    [
        sparse.csr_matrix,
        sparse.coo_array,
        sparse.dok_array,
        with_wide_indices,
        unsorted_with_repeats,
    ],
)
def test_every_format(held):
    assert_equals_dense(ELMRegressor(20, random_state=0), X, Y, held=held)


def test_the_callers_matrix_is_left_alone():
    given = unsorted_with_repeats(X)
    before = given.indices.copy()
    ELMRegressor(3).fit(given, Y).predict(given)
    np.testing.assert_array_equal(given.indices, before)


@pytest.mark.parametrize(
    "parameters",
    [{"solver": each} for each in ref.SOLVERS]
    + [{"activation": each} for each in ref.ACTIVATIONS]
    + [{"sampler": each} for each in ref.SAMPLERS]
    + [{"direct_links": True}, {"fit_intercept": False}, {"target_error": 0.3}],
    ids=str,
)
def test_every_option(parameters):
    model = ELMClassifier(25, alpha=0.1, random_state=0, **parameters)
    assert_equals_dense(model, X, np.digitize(Y, [-0.5, 0.5]), WEIGHTS)


def test_unscaled_integers_and_many_nodes():
    model = ELMRegressor(600, n_candidates=1, alpha=1, scale_inputs=False, random_state=0)
    assert_equals_dense(model, X[:, 3:].astype(np.int8), Y)


@pytest.mark.parametrize("dtype", ["float32", "int16"])
def test_narrow_types(dtype):
    model = ELMRegressor(20, n_candidates=1, alpha=1, dtype=dtype, random_state=0)
    assert_equals_dense(model, X, Y, tolerance=2e-3)


@pytest.mark.parametrize("columns", [40, 600])
def test_a_long_table_is_sampled_and_screened_alike(columns):
    long, y = table(5500, columns, 0.05)
    assert_equals_dense(ELMClassifier(12, n_threads=2, random_state=0), long, y > 0)


@pytest.mark.parametrize("activation", ["sigmoid", "gaussian"])
def test_wide_nodes_lose_nothing_in_floats(activation):
    wide, y = table(300, 4200, 0.01)
    model = ELMRegressor(21, n_candidates=2, activation=activation, alpha=1, random_state=0)
    assert_equals_dense(model, wide[:, 3:], y, tolerance=1e-9)


@pytest.mark.parametrize("unit", [1e-300, 1, 1e290])
def test_moments(unit):
    found = ColumnMoments.of(SparseRows.of(sparse.csr_array(X * unit)), WEIGHTS, "X", 1)
    mean = np.average(X, 0, WEIGHTS)
    deviation = np.sqrt(np.average((X - mean) ** 2, 0, WEIGHTS))
    wanted = [mean, deviation, X[WEIGHTS > 0].min(0), X[WEIGHTS > 0].max(0)]
    np.testing.assert_allclose(np.array(found[1:]) / unit, wanted, 1e-6, 1e-13)


def test_batches_of_either_kind():
    model = ELMRegressor(15, alpha=0.1, random_state=0)
    for number, first in enumerate(range(0, 400, 40)):
        held = np.asarray if number % 3 == 1 else sparse.csr_array
        model.partial_fit(held(X[first : first + 40]), Y[first : first + 40])
    ref.assert_is_one_solve(model, X, Y, tolerance=1e-6)


def test_sparse_blocks_on_dask():
    lazy = da.from_array(X[:, 3:], (150, -1)).map_blocks(sparse.csr_matrix)
    model = ELMRegressor(15, random_state=0)
    ref.assert_same_model(clone(model).fit(lazy, Y), model.fit(X[:, 3:], Y), X[:, 3:], 1e-6)


def test_other_answers():
    model, held = ELMRegressor(15, random_state=0).fit(X, Y), sparse.csr_array(X)
    assert_close(model.explain(held).values, model.explain(X).values)
    assert_close(list(model.staged_predict(held))[4], model.truncate(5).predict(X))
    assert_close(model.network_.encode(held), model.network_.encode(X))
    assert_close(model.network_.codes(held), X)
    assert_close(model.network_.predict_codes(held)[:, 0], model.predict(X))
    with pytest.warns(growelm.export.PrecisionWarning, match="Column 2 lies too far"):
        growelm.export.to_c(model, dtype="int16", X=held)


def test_far_values_are_told_whether_stored_or_not():
    model = ELMRegressor(5, random_state=0).fit(X, Y)
    for column, factor in (2, 0), (9, 1e6):
        changed = X * np.where(np.arange(30) == column, factor, 1)
        with pytest.warns(growelm.DataWarning, match=f"Column {column} has values far") as told:
            found = model.predict(sparse.csr_array(changed))
        with pytest.warns(growelm.DataWarning) as expected:
            assert_close(found, model.predict(changed))
        assert [str(each.message) for each in told] == [str(each.message) for each in expected]


@pytest.mark.no_sanitizer
def test_a_table_of_160_gigabytes_if_dense(tmp_path):
    rng, rows, columns = np.random.default_rng(0), 400_000, 50_000
    parts = rng.random(rows), rng.integers(columns, size=rows), np.arange(rows + 1)
    wide, y = sparse.csr_array(parts, (rows, columns)), rng.integers(2, size=rows)
    tracemalloc.start()
    model = ELMClassifier(4, n_candidates=2, random_state=0).partial_fit(wide[:150], y[:150])
    growelm.save(model, tmp_path / "young.elm", keep_rows=True)
    assert (tmp_path / "young.elm").stat().st_size < 150 * columns * 8 / 3
    assert model.fit(wide, y).partial_fit(wide, y).predict_proba(wide).shape == (rows, 2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2**28


def test_refusals():
    broken = sparse.csr_array(X)
    broken.indices[5] = 30
    with pytest.raises(ValueError, match="ind"):
        ELMRegressor().fit(broken, Y)
    model = ELMRegressor(3).fit(X, Y)
    with pytest.raises(ValueError, match="infinity in column 4"):
        model.predict(sparse.csr_array(np.where(np.arange(30) == 4, np.inf, X)))
    with pytest.raises(MemoryError, match="direct_links=False"):
        ELMRegressor(direct_links=True).fit(sparse.eye(200_000), np.arange(200_000))


def wide_table():
    """Its candidates' weights pass the cache's size, so screening sweeps the rows several times."""
    rng = np.random.default_rng(1)
    X = rng.random((1300, 5000)) * (rng.random((1300, 5000)) < 0.004)
    return X, np.tanh(X @ rng.normal(size=(5000, 2))), ref.row_weights(1300) * (X[:, 0] == 0)


@pytest.mark.parametrize(
    "activation", ["sigmoid", pytest.param("gaussian", marks=pytest.mark.extended)]
)
def test_wide_rows_are_screened_as_dense_ones_are(activation):
    X, y, weights = wide_table()
    model = ELMRegressor(4, n_candidates=500, activation=activation, alpha=1e-3, random_state=0)
    dense = clone(model).fit(X, y, weights)
    for threads in 1, 3:
        found = model.set_params(n_threads=threads).fit(sparse.csr_array(X), y, weights)
        ref.assert_same_model(found, dense, X, 1e-6)
    ref.assert_is_one_solve(found, X, y, weights)
    errors = [
        clone(model).set_params(**changes).fit(sparse.csr_array(X), y, weights).train_error_path_
        for changes in ({"screening": None}, {"n_candidates": 1})
    ]
    # Most of what exact gains win over no choice at all.
    assert errors[1][-1] - found.train_error_path_[-1] > 0.8 * (errors[1][-1] - errors[0][-1]) > 0


def test_wide_nodes_are_drawn_from_the_same_bell():
    X, y, _ = wide_table()
    weights = (
        ELMRegressor(40, n_candidates=1, random_state=0)
        .fit(sparse.csr_array(X), y)
        .network_.weights
    )
    scores = weights[weights.any(axis=1)]
    assert len(scores) > 4096
    scores = scores / scores.std(axis=0)
    assert abs(scores.mean()) < 0.01
    assert np.mean(scores**4) == pytest.approx(2.7, abs=0.05)  # of four summed uniforms
    assert abs(np.mean(scores[1:] * scores[:-1])) < 0.01
