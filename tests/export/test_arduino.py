"""Exported C on avr-gcc, whose `int` has 16 bits and `double` 32, and on an emulated Uno."""

import re
import subprocess

import arduino_uno
import numpy as np
import pytest
from arduino_uno import AS_C, AS_CPP, MEGA, UNO
from host_compiler import needs_avr, quietly_to_c
from model_zoo import ACTIVATIONS, fitted, network_of
from random_networks import by_hand, random_network
from sklearn.datasets import load_digits

from growelm import AutoELMClassifier
from growelm._features.encoding import Encoding, Kind
from growelm._model.layers import Layers, plain_terms
from growelm._model.network import network_from

pytestmark = [needs_avr, pytest.mark.no_sanitizer]
STRICT = "-Wall", "-Wextra", "-Werror"
TOLERANCES = {"float32": 2e-4, "int16": 3e-3}
narrow = pytest.mark.parametrize("dtype", TOLERANCES)
both_languages = pytest.mark.parametrize("compiler", [AS_C, AS_CPP], ids=["c", "c++"])


def on_board(model, codes, dtype, compiler=AS_CPP, chip=UNO, before=""):
    source, n_outputs = quietly_to_c(model, dtype=dtype), len(network_of(model).intercept)
    result = arduino_uno.run(before + source, codes, n_outputs, (*compiler, *STRICT), chip)
    # A constant that was copied to RAM would count here too.
    assert result.ram <= int(re.search(r"RAM, with x and out: (\d+)", source)[1])
    return result.outputs


@both_languages
def test_float64_does_not_compile_and_names_the_dtypes_that_do(compiler):
    with pytest.raises(ValueError, match=r"#error .*dtype='float32' or dtype='int16'"):
        arduino_uno.run(quietly_to_c(fitted("regressor-relu")[0]), np.ones((1, 3)), 1, compiler)


@pytest.mark.parametrize(("dtype", "compiler"), [("float32", AS_C), ("int16", AS_CPP)])
@pytest.mark.parametrize(
    "name",
    [
        *(f"network-{activation}" for activation in ACTIVATIONS),
        *("links", "only-links", "no-nodes", "auto-times", "auto-boxes", "budget-poisson"),
        *("auto-pairs", "auto-class-pairs"),
    ],
)
@pytest.mark.sampled(3)
def test_the_board_computes_predict(name, dtype, compiler):
    model, X = fitted(name)
    network = network_of(model)
    codes = network.codes(X).astype(np.float32)
    expected = network.predict_codes(codes)
    chip = MEGA if (name, dtype) == ("auto-boxes", "float32") else UNO  # it is over 32 KB
    error = np.abs(on_board(model, codes[:12], dtype, compiler, chip) - expected[:12])
    share = 1e-4 if dtype == "float32" or name.startswith("budget") else 1e-2
    assert (error <= share * expected.std(axis=0) + 1e-6 * np.abs(expected[:12])).all()


@pytest.mark.parametrize(("dtype", "compiler"), [("float32", AS_CPP), ("int16", AS_C)])
@pytest.mark.parametrize("seed", [0, 5, 10, 14, 18, 22, 36])  # these fit an Uno
@pytest.mark.sampled(7)
def test_any_mixture_of_parts_agrees(seed, dtype, compiler):
    network, X = random_network(seed)
    expected = network._layers.run("predict", X[:8])
    outputs = on_board(network, X[:8], dtype, compiler)
    np.testing.assert_allclose(outputs, expected, TOLERANCES[dtype], TOLERANCES[dtype])


@both_languages
def test_a_model_of_4096_bytes_runs_and_gives_predict(compiler, digits_model):
    model, X = digits_model
    scores = on_board(model, X[:6], "int16", compiler)
    np.testing.assert_allclose(scores, model.decision_function(X[:6]), atol=1e-3)


@pytest.fixture(scope="module")
def digits_model():
    X, y = load_digits(return_X_y=True)
    model = AutoELMClassifier(1, max_nodes=100, max_bytes=4096, random_state=0)
    assert 3000 < flash_stated(model.fit(X[:300], y[:300])) <= 4096
    return model, X[300:]


def flash_stated(model):
    return int(re.search(r"flash: (\d+)", quietly_to_c(model, dtype="int16"))[1])


def test_asinh_is_right_at_every_size():
    encoding = Encoding(1, np.array([[Kind.ASINH, 0, 0, 1, 0, 1.0]]))
    terms = plain_terms("relu", np.empty((2, 0)), np.ones((1, 1)))
    network = network_from(Layers(encoding, terms, np.zeros(1)))
    x = np.float32([0, 1e-30, 1e-4, 0.06, 0.124, 0.126, 0.5, 1, 30, 4095, 4097, 1e20, 3e38])
    x = np.append(x, -x)[:, None]
    np.testing.assert_allclose(on_board(network, x, "float32"), np.arcsinh(x), rtol=2e-6)


@narrow
@pytest.mark.parametrize("activation", ["sigmoid", "tanh", "gaussian"])
def test_far_inputs_saturate_and_unusable_ones_give_nan(activation, dtype):
    network = by_hand(np.full((3, 2), 0.9), np.ones((2, 1)), activation)
    x = np.outer([50, -50, 1e6, -1e6, 1e30, -1e30, np.nan, np.inf, -np.inf], [1, 1])
    outputs = on_board(network, x, dtype)
    np.testing.assert_allclose(outputs[:6], network.predict(x[:6]), atol=1e-3)
    assert np.isnan(outputs[6:]).all()


@pytest.mark.parametrize(("dtype", "compiler"), [("float32", AS_C), ("int16", AS_CPP)])
def test_constants_beyond_64_kb_of_flash_are_read(dtype, compiler):
    """The linker keeps this filler and puts it first, so the constants straddle the boundary."""
    rng = np.random.default_rng(0)
    network = by_hand(rng.normal(size=(21, 150)) / 4, rng.normal(size=(150, 2)) / 12)
    filler = r'__asm__(".pushsection .vectors,\"ax\"\n.fill 62000\n.popsection");'
    x = rng.normal(size=(2, 20))
    outputs = on_board(network, x, dtype, compiler, MEGA, filler + "\n")
    np.testing.assert_allclose(outputs, network.predict(x), atol=TOLERANCES[dtype])


@pytest.mark.parametrize(
    ("n_columns", "n_nodes", "chip", "cause"),
    [(250, 1, UNO, "bytes of RAM"), (2, 2500, UNO, "too large"), (30, 300, MEGA, "too large")],
)
def test_what_does_not_fit_does_not_compile(n_columns, n_nodes, chip, cause):
    rng = np.random.default_rng(0)
    network = by_hand(rng.normal(size=(n_columns + 1, n_nodes)), rng.normal(size=(n_nodes, 1)))
    with pytest.raises(ValueError, match=f"#error .*{cause}"):
        on_board(network, np.ones((1, n_columns)), "float32", chip=chip)


def test_two_models_share_a_sketch_and_take_no_static_ram(tmp_path):
    one = quietly_to_c(fitted("auto-times")[0], "one", dtype="float32")
    two = quietly_to_c(fitted("auto-boxes")[0], "two", dtype="int16")
    (tmp_path / "both.cpp").write_text(one + two)
    command = [*AS_CPP, *STRICT, f"-mmcu={UNO}", "-Os", "-c", "both.cpp"]
    subprocess.run(command, cwd=tmp_path, check=True)
    sections = subprocess.check_output(["avr-size", "-A", "both.o"], cwd=tmp_path, text=True)
    assert re.search(r"(?m)^\.progmem\S* +[1-9]", sections)
    assert not re.search(r"(?m)^\.(data|rodata|bss)\S* +[1-9]", sections)
