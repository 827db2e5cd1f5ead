"""The SIMD builds agree, and the right one is loaded."""

import pickle
import platform
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import reference as ref

from growelm import ELMClassifier, ELMRegressor, show_config
from growelm._core import BUILD, RUNNABLE_BUILDS


def fit_a_spread_of_models():
    X, y = ref.classification(401)
    return X, [
        kind(30, solver=solver, activation=activation, random_state=0, **more).fit(X, y)
        for solver, activation in zip(ref.SOLVERS, ref.ACTIVATIONS, strict=True)
        for kind, more in [
            (ELMClassifier, {}),
            (ELMRegressor, {"sampler": "data", "alpha": 0}),
            (ELMRegressor, {"dtype": "float32", "n_candidates": 1, "alpha": 0.1}),
            (ELMRegressor, {"dtype": "int16", "n_candidates": 1, "alpha": 0.1}),
        ]
    ]


def assert_agrees_with_this_build(build, file, **how):
    assert ref.run_python(__file__, file, **how).split() == [build]
    models, outputs = pickle.loads(file.read_bytes())
    X, expected = fit_a_spread_of_models()
    for theirs, their_outputs, ours in zip(models, outputs, expected, strict=True):
        tolerance = {"float64": 1e-8, "float32": 1e-4, "int16": 1e-4}[ours.dtype]
        ref.assert_same_model(theirs, ours, X, tolerance)
        ref.assert_close(their_outputs, ours.network_.predict(X), tolerance)


@pytest.mark.parametrize("build", RUNNABLE_BUILDS)
def test_each_build_fits_the_same_models_and_its_pickles_load_here(build, tmp_path):
    assert_agrees_with_this_build(build, tmp_path / "models", GROWELM_SIMD=build)


@pytest.mark.slow
@pytest.mark.no_sanitizer
@pytest.mark.skipif(
    not (shutil.which("qemu-x86_64") and platform.machine() == "x86_64")
    or "baseline" not in RUNNABLE_BUILDS,
    reason="needs qemu-x86_64 and the baseline build",
)
def test_a_processor_without_avx_takes_the_baseline_build(tmp_path):
    how = {"launcher": ["qemu-x86_64", "-cpu", "Nehalem"], "timeout": 900}
    # OpenBLAS must choose its own kernels for the emulated processor too.
    unset = {"GROWELM_SIMD": "", "OPENBLAS_CORETYPE": "Nehalem"}
    assert_agrees_with_this_build("baseline", tmp_path / "models", **how, **unset)


def test_an_unknown_build_is_refused_with_the_valid_ones():
    with pytest.raises(AssertionError, match=f"GROWELM_SIMD='mmx'.*{', '.join(RUNNABLE_BUILDS)}"):
        ref.run_python("-c", "import growelm", GROWELM_SIMD="mmx")


def test_show_config_names_the_build_and_versions(capsys):
    show_config()
    facts = dict(line.split(":", 1) for line in capsys.readouterr().out.splitlines())
    assert facts["SIMD build"].split()[0] == BUILD
    assert facts["numpy"].strip() == np.__version__


if __name__ == "__main__":
    X, models = fit_a_spread_of_models()
    outputs = [model.network_.predict(X) for model in models]
    Path(sys.argv[1]).write_bytes(pickle.dumps((models, outputs)))
    print(BUILD)
