"""What is saved comes back, and goes on as the original would."""

import copy
import os
import pickle
import stat
import subprocess
import sys
from fractions import Fraction

import joblib
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from model_zoo import ACTIVATIONS, MAKERS, answers, assert_same, fitted, network_of, rows
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import Ridge

import growelm
from growelm import ELMClassifier, ELMRegressor
from growelm._core import RUNNABLE_BUILDS
from growelm._file import container


@pytest.fixture(scope="module")
def reloaded(tmp_path_factory):
    path = tmp_path_factory.mktemp("files") / "model.elm"

    def through_a_file(model):
        growelm.save(model, path, keep_rows=True)
        return growelm.load(str(path))

    return through_a_file


@pytest.mark.parametrize("name", MAKERS)
def test_the_whole_state_comes_back(name, reloaded):
    model, X = fitted(name)
    for original in (model, network_of(model)):
        loaded = reloaded(original)
        assert_same(original, loaded)
        assert_same(answers(original, X), answers(loaded, X))


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(
    n_rows=st.integers(1, 40),
    n_classes=st.integers(0, 4),
    max_nodes=st.integers(1, 20),
    activation=st.sampled_from(ACTIVATIONS),
    solver=st.sampled_from(growelm._core.core.SOLVERS),
    alpha=st.sampled_from(["auto", 0, 1e-3]),
    fit_intercept=st.booleans(),
    dtype=st.sampled_from(["float64", "float32"]),
    method=st.sampled_from(["fit", "partial_fit"]),
    labels=st.lists(st.text(max_size=4), min_size=4, max_size=4, unique=True),
)
def test_any_model_comes_back(reloaded, n_rows, n_classes, method, labels, **parameters):
    X, y, _ = rows(n_rows, seed=n_rows)
    model = (ELMClassifier if n_classes else ELMRegressor)(random_state=1, **parameters)
    y = np.array(labels, object)[np.arange(n_rows) % n_classes] if n_classes else y
    getattr(model, method)(X, y)
    loaded = reloaded(model)
    assert_same(model, loaded)
    assert_same(answers(model, X), answers(loaded, X))


@pytest.mark.parametrize(
    "labels",
    [
        np.array(["a", "", '"\n\\ 猫\udc80'], "U20"),
        np.array(["b", "a\0", "a"], object),
        np.array([True, False, True]),
        np.array([-128, 0, 127], np.int8),
        np.array([-(2**63), 2**53 + 1, 2**63 - 1]),
        np.array([0, 1, 2**64 - 1], np.uint64),
        np.array([1, 2, 3], ">i4"),
        *(np.array([-1, 0, 300], kind) for kind in (np.float16, np.float32, float, np.longdouble)),
        np.array(["2020-01-01", "1969-01-01", "2031-05-06"], "datetime64[D]"),
        np.array([1, 5, 9], "timedelta64[ns]"),
    ],
    ids=lambda labels: labels.dtype.str,
)
def test_labels_keep_their_type(labels, reloaded):
    X, _, index = rows()
    model = ELMClassifier(5, random_state=0).partial_fit(X[:40], labels[index[:40]])
    loaded = reloaded(model)
    assert_same(model.classes_, loaded.classes_)
    assert_same(answers(model, X), answers(loaded, X))
    model.partial_fit(X[40:], labels[index[40:]])
    assert_same(model, loaded.partial_fit(X[40:], labels[index[40:]]))


@pytest.mark.parametrize(
    "parameters",
    [
        {"class_weight": {0: 2, np.int64(1): np.float32(0.1), 2.0: 0.5}},
        {"class_weight": {False: 2.0, np.True_: 1.0, 2: 1.0}},
        {"class_weight": "balanced"},
        {"max_nodes": np.int16(5), "alpha": np.float64(0.1), "scale_inputs": np.True_},
        {"alpha": 1, "target_error": np.float32(0.01), "random_state": np.uint32(2**32 - 1)},
        {"dtype": np.float32},
        {"dtype": np.dtype("float64")},
    ],
)
def test_parameters_keep_their_type(parameters, reloaded):
    X, _, index = rows()
    model = ELMClassifier(5, random_state=0).set_params(**parameters).fit(X, index)
    assert repr(reloaded(model).get_params()) == repr(model.get_params())


def test_a_random_state_goes_on_with_the_same_draws(reloaded):
    X, y, _ = rows()
    generator = np.random.RandomState(3)
    generator.normal()  # leaves a spare Gaussian in the state
    model = ELMRegressor(5, random_state=generator).fit(X, y)
    loaded = reloaded(model)
    assert_same(model.fit(X, y), loaded.fit(X, y))
    assert loaded.random_state.normal() == generator.normal()


@pytest.mark.parametrize("kind", [ELMRegressor, ELMClassifier])
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_a_loaded_model_shrinks_grows_and_learns_as_the_original(kind, fit_intercept, reloaded):
    X, y, index = rows(400)
    y = y if kind is ELMRegressor else np.where(np.arange(400) < 300, index, 3)  # a late class
    model = kind(20, fit_intercept=fit_intercept, forgetting=0.9).fit(X[:250], y[:250])
    for go_on in (
        lambda m: m.truncate(7),
        lambda m: m.set_params(warm_start=True, max_nodes=30).fit(X, y),
        lambda m: m.partial_fit(X[250:], y[250:]),
    ):
        assert_same(go_on(copy.deepcopy(model)), go_on(reloaded(model)))
    assert_same(tuple(model.staged_predict(X)), tuple(reloaded(model).staged_predict(X)))


@pytest.mark.parametrize("shape", ["flat", "two outputs", "integers", "classes"])
def test_a_stream_saved_after_every_batch_equals_one_never_saved(shape, reloaded):
    X, y, index = rows(320)
    y = {"flat": y, "two outputs": np.c_[y, -y]}.get(shape, index)
    kind = ELMClassifier if shape == "classes" else ELMRegressor
    steady, interrupted = (kind(10, random_state=0, forgetting=0.95) for _ in range(2))
    for batch in np.array_split(np.arange(320), 8):
        steady.partial_fit(X[batch], y[batch])
        interrupted = reloaded(interrupted.partial_fit(X[batch], y[batch]))
        assert_same(answers(steady, X), answers(interrupted, X))
    assert_same(steady, interrupted)


def test_a_young_stream_leaves_its_rows_in_a_file_only_if_asked(tmp_path):
    (X, y, _), path = rows(), tmp_path / "model"
    young, grown = (ELMRegressor(5).partial_fit(X[:n], y[:n]) for n in (30, 240))
    with pytest.raises(ValueError, match=r"30 so far.*partial_fit.*network_.*keep_rows=True"):
        growelm.save(young, path)
    with pytest.raises((ValueError, TypeError), match="keep_rows"):
        growelm.save(young, path, keep_rows="no")
    assert not list(tmp_path.iterdir())
    for model, keep_rows in (young, True), (young.network_, False), (grown, True), (grown, False):
        growelm.save(model, path, keep_rows=keep_rows)
        assert (X[3].tobytes() in path.read_bytes()) == (model is young)


def test_a_network_alone_is_far_smaller(tmp_path):
    """Both hold the background of `explain`, which does not grow with the nodes."""
    model = ELMRegressor(200, random_state=0).fit(*rows()[:2])
    growelm.save(model, tmp_path / "model")
    growelm.save(model.network_, tmp_path / "network")
    assert 8 * (tmp_path / "network").stat().st_size < (tmp_path / "model").stat().st_size


class Subclass(ELMRegressor):
    pass


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        (clone, NotFittedError, "not fitted"),
        (lambda m: Ridge().fit(*rows()[:2]), TypeError, "got Ridge"),
        (lambda m: Subclass(2).fit(*rows()[:2]), TypeError, "subclass"),
        (lambda m: m.set_params(solver="typo"), ValueError, "solver must be one of"),
        (lambda m: m.set_params(alpha=Fraction(1, 3)), ValueError, "alpha=Fraction"),
        (lambda m: m.set_params(alpha=np.nan), ValueError, "alpha=nan"),
        (lambda m: m.set_params(random_state=np.random), ValueError, "random_state="),
    ],
)
def test_a_refused_save_leaves_the_old_file(change, error, message, tmp_path):
    (tmp_path / "model").write_bytes(b"old")
    with pytest.raises(error, match=message):
        growelm.save(change(copy.deepcopy(fitted("regressor-tanh")[0])), tmp_path / "model")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


@pytest.mark.parametrize("failure", [OSError("no space left"), KeyboardInterrupt()])
def test_an_interrupted_save_leaves_the_old_file(failure, tmp_path, monkeypatch):
    def fail(descriptor):
        raise failure

    (tmp_path / "model").write_bytes(b"old")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(type(failure)):
        growelm.save(fitted("regressor-tanh")[0], tmp_path / "model")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


@pytest.mark.parametrize("limit", ["MAX_JSON_BYTES", "MAX_ARRAY_BYTES"])
def test_save_obeys_the_limits_of_load(limit, tmp_path, monkeypatch):
    monkeypatch.setattr(container, limit, 100)
    with pytest.raises(ValueError, match="the limit is 100"):
        growelm.save(fitted("regressor-tanh")[0], tmp_path / "model")
    assert not any(tmp_path.iterdir())


def test_save_keeps_a_link_and_the_permissions(tmp_path):
    model = fitted("regressor-tanh")[0]
    (tmp_path / "model").touch(0o600)
    (tmp_path / "link").symlink_to("model")
    growelm.save(model, tmp_path / "link")
    assert (tmp_path / "link").is_symlink()
    assert stat.S_IMODE((tmp_path / "model").stat().st_mode) == 0o600
    assert_same(model, growelm.load(tmp_path / "model"))


def test_save_replaces_only_regular_files(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for path in (tmp_path, tmp_path / "pipe"):
        with pytest.raises(ValueError, match="not a regular file"):
            growelm.save(fitted("regressor-tanh")[0], path)


@pytest.mark.parametrize("name", MAKERS)
def test_pickle_joblib_and_clone(name, tmp_path):
    model, X = fitted(name)
    joblib.dump(model, tmp_path / "model")
    mapped = joblib.load(tmp_path / "model", mmap_mode="r")
    for twin in (pickle.loads(pickle.dumps(model)), joblib.load(tmp_path / "model"), mapped):
        assert_same(answers(model, X), answers(twin, X))
    assert b"growelm._core" not in pickle.dumps(model)
    if model is not network_of(model):
        assert_same(clone(model).get_params(), model.get_params())
        assert not hasattr(clone(model), "network_")


IN_ANOTHER_BUILD = """
import pickle, sys, joblib, growelm
from pathlib import Path
from sklearn.base import clone
assert growelm._core.BUILD == sys.argv[1]
X, y = joblib.load("rows")
models = [growelm.load("saved"), pickle.loads(Path("pickled").read_bytes()), joblib.load("dumped")]
if hasattr(models[0], "partial_fit"):
    models += [clone(models[0]).fit(X, y)]
    models = [model.partial_fit(X[:50], y[:50]) for model in models]
Path("answer").write_bytes(pickle.dumps([(model, model.predict(X)) for model in models]))
"""


@pytest.mark.parametrize("build", RUNNABLE_BUILDS)
@pytest.mark.parametrize("name", ["regressor-sigmoid", "auto-regressor"])
@pytest.mark.extended
def test_models_cross_between_simd_builds(name, build, tmp_path):
    (model, X), y = copy.deepcopy(fitted(name)), rows()[1]
    growelm.save(model, tmp_path / "saved")
    (tmp_path / "pickled").write_bytes(pickle.dumps(model))
    joblib.dump(model, tmp_path / "dumped")
    joblib.dump((X, y), tmp_path / "rows")
    command = [sys.executable, "-c", IN_ANOTHER_BUILD, build]
    subprocess.run(command, cwd=tmp_path, env=os.environ | {"GROWELM_SIMD": build}, check=True)
    if hasattr(model, "partial_fit"):
        model.partial_fit(X[:50], y[:50])
    returned = pickle.loads((tmp_path / "answer").read_bytes())
    assert len(returned) >= 3
    for twin, predicted_there in returned:
        np.testing.assert_allclose(predicted_there, model.predict(X), atol=1e-9)
        np.testing.assert_allclose(twin.predict(X), model.predict(X), atol=1e-9)
