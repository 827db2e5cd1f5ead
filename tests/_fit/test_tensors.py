"""PyTorch tensors, on every device at hand, give the model of the same rows in NumPy."""

import numpy as np
import pytest
import reference as ref
from numpy.testing import assert_array_equal
from reference import assert_close
from sklearn.base import clone

import growelm
from growelm import ELMClassifier, ELMRegressor, ELMTransformer
from growelm._data.sources import Chunk, LocalSource
from growelm._data.tensors import TensorRows
from growelm._features.encoding import Encoding
from growelm._fit.sketch import sketches
from growelm._model.on_device import working_type
from growelm._model.problem import Problem
from growelm._targets import Classes

pytestmark = pytest.mark.extended
torch = pytest.importorskip("torch")
X, Y = ref.regression(700, outputs=2)
WEIGHTS = ref.row_weights(700) * (np.arange(700) % 9 > 0) * (np.arange(700) > 150)


@pytest.fixture(params=["cpu", *["cuda"] * torch.cuda.is_available()])
def placed(request, monkeypatch):
    monkeypatch.setattr("growelm._data.tensors._CELLS_IN_A_TILE", 2**13)
    return lambda data: None if data is None else torch.as_tensor(data, device=request.param)


def assert_as_in_numpy(placed, model, X, y, weights=None, tolerance=1e-7):
    found = clone(model).fit(*map(placed, (X, y, weights)))
    ref.assert_same_model(found, clone(model).fit(X, y, weights), X, tolerance)
    for method in "predict", "predict_proba", "transform":
        if hasattr(found, method):
            answer = getattr(found, method)(placed(X))
            assert answer.device == placed(X).device
            assert_close(answer.cpu().numpy(), getattr(found, method)(X), tolerance)
    return found


@pytest.mark.parametrize(
    "parameters",
    [{"activation": each} for each in ref.ACTIVATIONS]
    + [{"solver": "qr"}, {"sampler": "data"}, {"direct_links": True}, {"fit_intercept": False}]
    + [{"alpha": 0, "n_candidates": 1}, {"target_error": 0.3}],
    ids=str,
)
@pytest.mark.parametrize("y", [Y, np.digitize(Y[:, 0], [2, 4]), Y[:, 0] > 3, Y > 3], ids=range(4))
def test_every_option_and_kind_of_target(placed, y, parameters):
    kind = ELMRegressor if y is Y else ELMClassifier
    assert_as_in_numpy(placed, kind(15, random_state=0, **parameters), X, y, WEIGHTS)


def test_more_columns_than_a_panel(placed):
    model = ELMRegressor(300, n_candidates=1, alpha=0.1, random_state=0)
    assert_as_in_numpy(placed, model, X, Y[:, 0])


def test_screening(placed, monkeypatch):
    monkeypatch.setattr("growelm._data.tensors._CELLS_IN_A_TILE", 2**19)
    assert_as_in_numpy(placed, ELMRegressor(30, random_state=0), *ref.regression(6000))


def test_a_transformer(placed):
    model = assert_as_in_numpy(placed, ELMTransformer(10, random_state=0), X, None)
    rebuilt = model.inverse_transform(model.transform(placed(X)))
    assert_close(rebuilt.cpu().numpy(), model.network_.predict(X))


@pytest.mark.parametrize("columns", [3, 520])
def test_the_sketches_are_those_of_the_core(placed, columns):
    rng = np.random.default_rng(0)
    rows = rng.standard_t(2, (1500, columns))[rng.integers(1500, size=2500)]
    y, weights = (rows[:, 0] > 0).astype(np.uint8), ref.row_weights(2500) * (rows[:, 1] < 2)
    problem = Problem(Encoding.as_given(columns), Classes(np.arange(2)), np.zeros(1), np.ones(1))
    found, wanted = (
        sketches(LocalSource(Chunk(each, y, weights), 1), problem, 300)
        for each in (TensorRows(placed(rows)), rows)
    )
    for ours, theirs in zip(found, wanted, strict=True):
        assert_array_equal(ours.hashes, theirs.hashes)
        assert_array_equal(ours.rows.X, theirs.rows.X)
        assert_close(ours.rows.weights, theirs.rows.weights)


def count_operations(call):
    """Each outermost one is a kernel launch on a GPU, or a view."""
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
        call()
    return sum(event.cpu_parent is None for event in profile.events())


def test_the_launches_grow_with_neither_the_columns_nor_the_stages():
    def of_a_sketch(columns):
        rows = TensorRows(torch.as_tensor(np.random.default_rng(0).normal(size=(500, columns))))
        problem = Problem(
            Encoding.as_given(columns), Classes(np.arange(2)), np.zeros(1), np.ones(1)
        )
        source = LocalSource(Chunk(rows, np.zeros(500, np.uint8), None), 1)
        return count_operations(lambda: sketches(source, problem, 300))

    def of_a_fit(nodes):
        model = ELMClassifier(nodes, n_candidates=1, alpha=1, target_error=0, random_state=0)
        return count_operations(lambda: model.fit(torch.as_tensor(X), np.arange(700) % 3))

    assert 0 < of_a_sketch(500) == of_a_sketch(5) < 300
    assert of_a_fit(100) - of_a_fit(10) < 14 * 90


def test_a_second_prediction_uploads_nothing(placed, monkeypatch):
    model, rows = ELMRegressor(10, random_state=0).fit(X, Y), placed(X)
    monkeypatch.setattr(TensorRows, "count_outside", lambda self, low, high: 0 * low)
    first = model.predict(rows)
    monkeypatch.delattr(TensorRows, "placed")
    assert torch.equal(model.predict(rows), first)


def test_the_flag_for_tf32_is_read(placed):
    rows = TensorRows(placed(X))
    assert working_type(rows, "float32") == torch.float32
    torch.set_float32_matmul_precision("high")
    try:
        assert working_type(rows, "float32") == torch.float64
    finally:
        torch.set_float32_matmul_precision("highest")


@pytest.mark.parametrize("kind", ["pandas", "polars"])
def test_set_output_gives_a_frame(placed, kind):
    model = ELMTransformer(4, random_state=0).fit(X)
    wanted, found = model.transform(X), model.set_output(transform=kind).transform(placed(X))
    assert list(found.columns) == list(model.get_feature_names_out())
    assert_close(found.to_numpy(), wanted)


def test_only_a_sample_of_the_rows_leaves_the_device(placed, monkeypatch):
    monkeypatch.setattr("growelm._data.tensors._CELLS_IN_A_TILE", 2**25)
    long, y = ref.regression(50_000)
    sizes, to_numpy = [], torch.Tensor.numpy
    monkeypatch.setattr(torch.Tensor, "numpy", lambda t: sizes.append(t.numel()) or to_numpy(t))
    ELMRegressor(20, random_state=0).fit(placed(long), y)
    assert 0 < sum(sizes) < long.size / 5


@pytest.mark.parametrize("autocast", [False, True])
def test_float32_keeps_its_digits_under_autocast(placed, autocast):
    model, rows = ELMRegressor(20, n_candidates=1, alpha=1, dtype="float32"), placed(X).float()
    with torch.autocast(rows.device.type, enabled=autocast):
        found = model.fit(rows, Y).predict(rows).cpu().numpy()
    assert model.dtype_ == "float32"
    assert_close(found, ref.fitted_values(ref.hidden(model.network_, X), Y, 1), 1e-4)


@pytest.mark.parametrize("dtype", ["bfloat16", "float16", "int32", "bool"])
def test_any_type_and_layout(placed, dtype):
    rows = placed(np.rint(X).T).to(getattr(torch, dtype)).T
    rows.requires_grad_(rows.is_floating_point())
    model, same = ELMRegressor(8, random_state=0), rows.detach().double().cpu().numpy()
    ref.assert_same_model(clone(model).fit(rows, Y), model.fit(same, Y), same)


def test_batches_stages_scores_and_text_labels(placed):
    model, y = ELMClassifier(10, alpha=1, random_state=0), np.where(Y[:, 0] > 3, "up", "down")
    for first in range(0, 700, 70):
        model.partial_fit(placed(X[first : first + 70]), y[first : first + 70])
    ref.assert_is_one_solve(model, X, ref.codes(y, ["down", "up"]))
    assert_array_equal(list(model.staged_predict(placed(X)))[-1], model.predict(placed(X)))
    assert model.score(placed(X), y, placed(WEIGHTS)) == model.score(X, y, WEIGHTS)
    assert_close(model.explain(placed(X)).values, model.explain(X).values)


@pytest.mark.parametrize("parameters", [{"solver": "greville"}, {"dtype": "int16"}], ids=str)
def test_what_only_the_core_can_do(parameters):
    model = ELMRegressor(8, random_state=0, **parameters)
    ref.assert_same_model(clone(model).fit(torch.tensor(X), Y), model.fit(X, Y), X)
    with pytest.raises(ValueError, match=r"On meta, solver must be.*give X\.cpu"):
        model.fit(torch.empty(X.shape, device="meta"), Y)


def test_bad_and_far_values(placed):
    model, bad = ELMRegressor(5, random_state=0).fit(X, Y), X.copy()
    for value, message in (np.nan, "NaN in column 3"), (np.inf, "infinity in column 3"):
        bad[600, 3] = value
        for call in model.predict, lambda rows: model.fit(rows, Y):
            with pytest.raises(ValueError, match=message):
                call(placed(bad))
    with pytest.warns(growelm.DataWarning, match="Column 1 has values far"):
        model.predict(placed(X * [1, 1e4, 1, 1, 1]))
    with pytest.raises(TypeError, match="to_dense"):
        model.fit(placed(X).to_sparse(), Y)
    with pytest.raises(ValueError, match="2D"):
        model.predict(placed(X[0]))


def test_a_batch_too_large_for_float32_is_refused(placed):
    model = ELMRegressor(10, dtype="float32", activation="relu", random_state=0).fit(X, Y)
    bad = X[:50].copy()
    bad[3, 1] = 1e16
    with pytest.raises(ValueError, match=r"too large to compute with .*column 1"):
        model.partial_fit(placed(bad), Y[:50], placed(2.0))


def test_pytorch_is_not_imported_for_arrays():
    code = "import sys, growelm; growelm.ELMRegressor(2).fit([[0], [1]], [0, 1]).predict([[1]]);"
    assert ref.run_python("-c", code + "print('torch' in sys.modules)") == "False\n"
