"""`scale_inputs="auto"`: long tails, wild cells, words and flags."""

import warnings

import dask.array as da
import numpy as np
import pytest
import reference as ref
from host_compiler import run_in_c
from numpy.testing import assert_array_equal
from reference import assert_close, assert_same_model
from scipy import sparse
from scipy.special import ndtr
from sklearn.base import clone
from sklearn.feature_extraction.text import TfidfTransformer

from growelm import ELMClassifier, ELMRegressor, ELMTransformer

pytestmark = pytest.mark.filterwarnings("ignore:Column .* has values far")

Z = np.random.default_rng(0).standard_normal((4000, 6))
NOISE = 0.1 * np.random.default_rng(1).standard_normal(4000)
Y = np.sin(2 * Z[:, 0]) + Z[:, 1] * Z[:, 2] + Z[:, 3] + NOISE


def error(X, y=Y, **parameters):
    model = ELMRegressor(screening=None, random_state=0, **parameters).fit(X[:2000], y[:2000])
    return ref.rmse(model.predict(X[2000:]), y[2000:])


def with_wild_cells(value, count):
    X = Z.copy()
    X[np.random.default_rng(2).choice(2000, count, replace=False), np.arange(count) % 6] = value
    return X


def mixed_table(rows=1500):
    """Ordinary, long-tailed, wild, empty, a flag, sparse with a tail, and mostly one value."""
    z = Z[:rows]
    wild = np.where(np.arange(rows) % 500 == 7, 1e12, z[:, 2])
    counts = np.floor(1 / ndtr(z[:, 4]) ** 1.5) * (z[:, 5] > 1)
    columns = (
        z[:, 0],
        np.exp(2 * z[:, 1]),
        wild,
        0 * wild,
        z[:, 3] > 2,
        counts,
        5.0 - (z[:, 5] < -2),
    )
    return np.column_stack(columns), Y[:rows]


def test_ordinary_columns_are_standardised():
    X = np.column_stack([Z[:, 0], ndtr(Z[:, 1]), Z[:, 2] > 0, Z[:, 3].round(), np.exp(Z[:, 4] / 4)])
    model = ELMRegressor(5, random_state=0).fit(X, Y)
    assert_close(model.network_.encode(X), (X - X.mean(axis=0)) / X.std(axis=0))


@pytest.mark.parametrize("value", [True, False])
def test_true_and_false_treat_all_columns_alike(value):
    X, y = mixed_table()
    deviation = np.where(X.std(axis=0) > 0, X.std(axis=0), 1)
    expected = (X - X.mean(axis=0)) / deviation if value else X
    assert_close(ELMRegressor(5, scale_inputs=value).fit(X, y).network_.encode(X), expected)


@pytest.mark.parametrize("value", ["robust", 1, None])
def test_other_values_are_refused(value):
    with pytest.raises(ValueError, match="scale_inputs must be 'auto', True or False"):
        ELMRegressor(scale_inputs=value).fit(Z, Y)


@pytest.mark.parametrize(
    "X",
    [np.exp(2 * Z), -np.exp(2 * Z), np.exp(Z), 1 / ndtr(Z), np.tan(np.pi * (ndtr(Z) - 0.5))],
    ids=["log-normal", "negated", "milder", "Pareto", "Cauchy"],
)
def test_long_tails_fit_as_well_as_after_asinh(X):
    assert error(X) < 1.05 * error(np.arcsinh(X), scale_inputs=True)


@pytest.mark.parametrize(
    ("value", "count"), [(999, 1), (1e12, 6), (-999999, 60), (-1e300, 6), (1.7e308, 6)]
)
def test_wild_cells_do_little_harm(value, count):
    X, model = with_wild_cells(value, count), ELMClassifier(random_state=0)
    assert error(X) < 1.2 * error(Z)
    scores = [model.fit(each[:2000], Y[:2000] > 0).score(Z[2000:], Y[2000:] > 0) for each in (X, Z)]
    assert scores[0] > scores[1] - 0.02


@pytest.mark.parametrize(
    "X",
    [np.exp(Z), -np.log(ndtr(Z)), np.exp(1.5 * Z), np.c_[np.exp(2 * Z[:, 0]), Z[:, 1:]]],
    ids=["log-normal", "exponential", "longer", "longest"],
)
def test_a_linear_target_keeps_its_tail(X):
    y = X.sum(axis=1) + NOISE
    assert error(X, y) < 1.05 * error(X, y, scale_inputs=True)


@pytest.mark.parametrize("row", range(6))
def test_a_wild_cell_that_a_linear_target_does_not_follow_is_drawn_in(row):
    """The sample holds it in some of these tables, and lacks it in the others."""
    X = Z.copy()
    X[row, 0] = 999
    features = ELMRegressor(2, random_state=0).fit(X, Z.sum(axis=1) + NOISE).network_.encode(Z)
    assert features[:, 0].std() > 0.8


def test_columns_that_are_zero_in_two_thirds_of_the_rows():
    is_filled = np.random.default_rng(4).random(Z.shape) < 0.3
    X = -np.log(ndtr(Z)) * is_filled
    assert error(X, X.sum(axis=1) + NOISE) < 0.15
    X = np.exp(2 * Z) * is_filled
    y = np.sin(np.arcsinh(X[:, 0])) + np.arcsinh(X[:, 1]) + NOISE
    assert error(X, y) < 1.3 * error(np.arcsinh(X), y, scale_inputs=True)


def words(how):
    rng = np.random.default_rng(0)
    y, odds = rng.integers(2, size=3000), np.exp(rng.normal(size=(2, 5000))) / np.arange(1, 5001)
    drawn = [rng.choice(5000, (3000, 30), p=each / each.sum()) for each in odds]
    places = np.repeat(np.arange(3000), 30), np.where(y[:, None], *drawn).ravel()
    counts = np.floor(rng.pareto(1, 90_000) + 1) if how == "bursts" else np.ones(90_000)
    X = sparse.csr_array((counts, places), (3000, 5000))
    return TfidfTransformer().fit_transform(X) if how == "tf-idf" else X, y


@pytest.mark.parametrize("how", ["counts", "tf-idf", "bursts"])
def test_words_do_as_well_as_unscaled(how):
    X, y = words(how)
    models = [ELMClassifier(50, scale_inputs=each, random_state=0) for each in ("auto", False)]
    auto, raw = (model.fit(X[:2000], y[:2000]).score(X[2000:], y[2000:]) for model in models)
    assert auto > max(raw - 0.02, 0.75)


@pytest.mark.parametrize("how", ["counts", "tf-idf", "bursts"])
def test_new_texts_bring_no_warnings(how):
    X, y = words(how)
    with warnings.catch_warnings(action="error"):
        ELMClassifier(5).fit(X[:500], y[:500]).partial_fit(X[500:520], y[500:520]).predict(X)


def test_flags_do_not_drown_dense_columns_and_a_rare_one_is_learned():
    rng = np.random.default_rng(3)
    X = np.c_[rng.random(4000) < 0.005, Z, np.eye(50)[rng.integers(50, size=4000)]]
    y = Y + 5 * X[:, 0]
    assert error(X, y) < 0.75 * error(X, y, scale_inputs=True)
    model = ELMRegressor(random_state=0).fit(X, y)
    on, off = (model.predict(np.c_[np.full(4000, flag), X[:, 1:]]) for flag in (1, 0))
    assert 4 < np.mean(on - off) < 6


@pytest.mark.parametrize("held", ["sparse", "mapped", "tensor", "dask", "shuffled"])
@pytest.mark.parametrize("kind", [ELMRegressor, ELMClassifier])
def test_every_container_gives_one_model(kind, held, tmp_path):
    X, y = mixed_table()
    y = y if kind is ELMRegressor else y > 3
    np.save(tmp_path / "X.npy", X)
    order = slice(None, None, -1 if held == "shuffled" else 1)
    given = {
        "sparse": lambda: sparse.csr_array(X),
        "mapped": lambda: np.load(tmp_path / "X.npy", mmap_mode="r"),
        "tensor": lambda: pytest.importorskip("torch").from_numpy(X),
        "dask": lambda: da.from_array(X, (400, -1)),
        "shuffled": lambda: X[order],
    }[held]()
    model = kind(15, random_state=0).fit(given, y[order])
    assert_same_model(model, kind(15, random_state=0).fit(X, y), X, 1e-6)
    assert_close(np.asarray(model.network_.predict(given))[order], model.network_.predict(X))


def test_integer_weights_are_repeats():
    (X, y), weights = mixed_table(), np.random.default_rng(0).integers(4, size=1500)
    model = ELMRegressor(15, random_state=0)
    repeated = clone(model).fit(X.repeat(weights, axis=0), y.repeat(weights))
    assert_same_model(model.fit(X, y, weights), repeated, X, 1e-6)


def test_units_change_nothing():
    X, y = mixed_table()
    other = (X + np.array([3, -7, 11, 0, 32, 273, -5])) * np.array(
        [1e-7, 2.54, 1e9, 1, 1.8, 60, 0.1]
    )
    found, expected = (ELMRegressor(15, random_state=0).fit(x, y).predict(x) for x in (other, X))
    assert_close(found, expected, 1e-6)


def test_int16_keeps_its_bits():
    X, y = mixed_table()
    model = ELMRegressor(15, dtype="int16", alpha=1, random_state=0)
    chunked = clone(model).fit(da.from_array(X, (401, -1)), y)
    assert model.fit(X, y).dtype_ == "int16"
    assert_array_equal(model.predict(X), chunked.predict(X))


def test_batches_give_one_solve():
    X, y = mixed_table()
    model = ELMRegressor(15, random_state=0)
    for first in range(0, 1500, 100):
        model.partial_fit(X[first : first + 100], y[first : first + 100])
    ref.assert_is_one_solve(model, X, y, tolerance=1e-6)


def test_a_transformer_gives_back_the_columns_in_their_units():
    X = np.c_[Z[:, :2], 1000 * np.exp(1.5 * Z[:, 2]), Z[:, 3] > 2]
    model = ELMTransformer(random_state=0).fit(X)
    missed = model.inverse_transform(model.transform(X)) - X
    assert (missed.std(axis=0) < 0.25 * X.std(axis=0)).all()


@pytest.mark.parametrize("activation", ["gaussian", "sigmoid"])
def test_no_centre_width_or_node_is_a_cell(activation):
    rng = np.random.default_rng(0)
    X = np.c_[np.exp(3 * Z[:200, 0]), Z[:200, 1], Z[:200, 2] * (rng.random(200) < 0.02)]
    model = ELMRegressor(40, sampler="data", activation=activation, random_state=0).fit(X, Y[:200])
    network = model.network_
    features, cells = network.encode(X), X[X != 0]
    for number in model._fitted.layers.encoding.features[:, 2:4].ravel():
        assert not np.isclose(number, cells, rtol=1e-6, atol=0).any()
    if activation == "gaussian":
        assert np.abs(features[:, :2, None] - network.weights[:2]).min() > 1e-9
    else:  # a node's middle lies on no row
        assert np.abs(features @ network.weights + network.biases).min() > 1e-9


@pytest.mark.parametrize(("dtype", "tolerance"), [("float64", 1e-10), ("int16", 0.01)])
def test_exported_c_reads_every_kind_of_column(dtype, tolerance, tmp_path):
    X, y = mixed_table()
    model = ELMClassifier(20, random_state=0).fit(X, y > 3)
    assert_close(run_in_c(model, X, tmp_path, dtype), model.network_.predict(X), tolerance)
