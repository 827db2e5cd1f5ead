"""Other types, layouts and containers give the result of clean float64, or a clear error."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import reference as ref
from reference import assert_close, assert_same_model
from scipy import sparse
from sklearn.exceptions import NotFittedError

from growelm import ELMClassifier, ELMRegressor, GrowingPseudoinverse

both_kinds = pytest.mark.parametrize("kind", [ELMRegressor, ELMClassifier])


@pytest.fixture
def table():
    """X, y and weights, of small whole numbers that every type holds exactly."""
    rng = np.random.default_rng(0)
    return tuple(rng.integers(0, *size) * 1.0 for size in [(99, (420, 4)), (3, 420), (9, 420)])


def unaligned(array):
    return np.frombuffer(b"." + array.tobytes(), offset=1).reshape(array.shape)


def record_field(array):
    records = np.zeros(array.shape, [("flag", "u1"), ("value", "f8")])
    records["value"] = array
    return records["value"]


def in_pandas(dtype):
    return lambda a: (pd.DataFrame(a) if a.ndim == 2 else pd.Series(a)).astype(dtype)


DTYPES = ["f2", "f4", "g", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", ">f8", ">i4", "O"]
FORMS = {
    **{dtype: lambda a, dtype=dtype: a.astype(dtype) for dtype in DTYPES},
    "Fortran": np.asfortranarray,
    "strided": lambda a: np.repeat(a, 3, axis=-1)[..., ::3],
    "reversed": lambda a: np.flip(np.flip(a).copy()),
    "read-only and unaligned": unaligned,
    "record field": record_field,
    "list": np.ndarray.tolist,
    "nothing masked": np.ma.array,
    "pandas": in_pandas("float64"),
    "pandas nullable": in_pandas("Int64"),
    "Polars": lambda a: pl.DataFrame(a) if a.ndim == 2 else pl.Series(a),
}


@pytest.mark.filterwarnings("ignore:X .* feature names")
@pytest.mark.parametrize("form", FORMS)
@both_kinds
def test_estimators_take_every_form(table, form, kind):
    X, given = table[0], [FORMS[form](part) for part in table]
    model, expected = kind(8, random_state=0).fit(*given), kind(8, random_state=0).fit(*table)
    assert_same_model(model, expected, X, 1e-12)
    assert_close(model.predict(given[0]).astype(float), expected.predict(X), 1e-12)
    for rows in (X, X[:2]):
        assert_close(model.network_.predict(FORMS[form](rows)), expected.network_.predict(rows))
    model.partial_fit(*given[:2], sample_weight=given[2])
    assert_same_model(model, expected.partial_fit(*table[:2], sample_weight=table[2]), X, 1e-12)
    for part, original in zip(given, table, strict=True):
        np.testing.assert_array_equal(np.asarray(part, float), original)


@pytest.mark.parametrize("form", FORMS)
def test_the_pseudoinverse_takes_every_form(table, form):
    X, y, _ = table
    p = GrowingPseudoinverse(FORMS[form](y), 4)
    p.append(FORMS[form](X))
    assert_close(p.coef[:, 0], np.linalg.lstsq(X, y, rcond=None)[0])


def test_booleans_broadcast_rows_and_a_column_y(table):
    X, y, _ = table
    expected = ELMRegressor(8, alpha=1, random_state=0).fit((X > 50) * 1.0, (y > 0) * 1.0)
    model = ELMRegressor(8, alpha=2, random_state=0).fit(X > 50, (y > 0)[:, None], 2)
    assert_close(model.predict(X > 50), expected.predict(X > 50)[:, None])
    assert_close(expected.predict(np.broadcast_to(X[0], (9, 4))), expected.predict(X[[0] * 9]))


def with_cell(X, value, dtype=float):
    X = X.astype(dtype)
    X[-1, 2] = value
    return X


BAD_X = {
    "NaN": (lambda X: with_cell(X, np.nan), "NaN"),
    "NaN in float32": (lambda X: with_cell(X, np.nan, "f4"), "NaN"),
    "infinity": (lambda X: with_cell(X, -np.inf), "infinity"),
    "None": (lambda X: with_cell(X, None, object), "NaN"),
    "None in a list": (lambda X: with_cell(X, None, object).tolist(), "NaN"),
    "masked": (lambda X: np.ma.masked_equal(X.astype(int), 7), "NaN"),
    "pandas NA": (lambda X: pd.DataFrame(with_cell(X, np.nan)).astype("Int64"), "NaN"),
    "Polars null": (lambda X: pl.DataFrame(with_cell(X, np.nan)).fill_nan(None), "NaN"),
    "text": (lambda X: with_cell(X, "tall", object), "tall"),
    "strings": (lambda X: X.astype(str), "strings"),
    "dates": (lambda X: X.astype(int).astype("datetime64[D]"), "real numbers"),
    "complex": (lambda X: X + 1j, "Complex"),
    "sparse NaN": (lambda X: sparse.csr_matrix(with_cell(X, np.nan)), "NaN"),
    "sparse complex": (lambda X: sparse.csc_array(X + 1j), "Complex"),
    "flat": (lambda X: X[:, 0], "2D"),
    "three axes": (lambda X: X[:, :, None], "dim 3"),
    "no columns": (lambda X: X[:, :0], "0 feature"),
}


@pytest.mark.filterwarnings("ignore:X .* feature names")
@pytest.mark.parametrize("case", BAD_X)
@both_kinds
def test_bad_rows_are_refused_and_the_model_stays(table, case, kind):
    (X, y, _), (spoil, cause) = table, BAD_X[case]
    model = kind(5, random_state=0).fit(X, y)
    before = pickle.dumps(model)
    for call in (
        lambda X: model.fit(X, y + 1),
        lambda X: list(model.staged_predict(X)),
        model.predict,
        model.network_.predict,
    ):
        with pytest.raises(
            (ValueError, TypeError) if "sparse" in case else ValueError, match=cause
        ):
            call(spoil(X))
    assert pickle.dumps(model) == before


@both_kinds
def test_bad_targets_and_weights_leave_the_estimator_unfitted(table, kind):
    X, y, w = table
    model = kind(5)
    for cause, bad_y, bad_w in [
        ("y contains NaN", np.where(w == 1, np.nan, y), None),
        ("y contains NaN", np.ma.masked_equal(y, 1), None),
        ("y contains infinity", np.where(w == 1, np.inf, y), None),
        ("inconsistent", y[1:], None),
        ("requires y", None, None),
        ("sample_weight contains NaN", y, np.where(w == 1, np.nan, w)),
        ("sample_weight has shape", y, w[1:]),
        ("Negative", y, w - 1),
        ("weight is zero", y, 0 * w),
        ("rescale", y, 1e307 * w),
    ]:
        with pytest.raises(ValueError, match=cause):
            model.fit(X, bad_y, bad_w)
    assert vars(model) == vars(kind(5))
    with pytest.raises(NotFittedError):
        model.predict(X)


@pytest.mark.parametrize(
    ("name", "valid"),
    [
        ("solver", ref.SOLVERS),
        ("activation", ref.ACTIVATIONS),
        ("sampler", ref.SAMPLERS),
        ("dtype", ["float64", "float32"]),
        ("alpha", ["auto"]),
        ("class_weight", ["balanced"]),
    ],
)
def test_a_typo_lists_the_valid_values(table, name, valid):
    with pytest.raises(ValueError, match=f"{name} must be.*'typo'") as refusal:
        ELMClassifier(**{name: "typo"}).fit(*table)
    assert all(repr(value) in str(refusal.value) for value in valid)


BAD_VALUES = {
    "max_nodes": [0, 2.0, True, None, 2**40],
    "n_candidates": [0, "3"],
    "step": [-1],
    "alpha": [-1, np.nan, np.inf, None],
    "target_error": [-0.1, np.nan, "low", 1.5],
    "forgetting": [0, 1.5],
    "n_threads": [0, 1.5, 10**6],
    "fit_intercept": ["no"],
    "dtype": [np.float16],
    "class_weight": [{0: -1}, {0: np.nan}, [1, 2, 3], np.ones(3), {0: "heavy"}],
}


@pytest.mark.parametrize(
    ("name", "value"), [(name, value) for name in BAD_VALUES for value in BAD_VALUES[name]], ids=str
)
def test_a_bad_parameter_is_named(table, name, value):
    with pytest.raises(ValueError, match=name):
        ELMClassifier(**{name: value}).fit(*table)


@pytest.mark.parametrize("solver", ref.SOLVERS)
def test_more_nodes_than_memory_holds_are_refused_with_the_size(table, solver):
    with pytest.raises(MemoryError, match=r"GiB.*smaller max_nodes"):
        ELMRegressor(2**31 - 1, solver=solver, alpha=1.0).fit(*table)


def test_a_hidden_layer_too_large_to_hold_names_the_solvers_that_hold_none():
    X = np.broadcast_to(1.0, (20_000_000, 1))
    with pytest.raises(MemoryError, match=r"GiB.*cholesky"):
        ELMRegressor(4000, solver="greville", n_threads=1).fit(X, X)
