"""Exported C on the real tool chain, and on an emulated Cortex-M4."""

import re
import subprocess

import cortex_m4
import numpy as np
import pytest
from cortex_m4 import COMPILE, WITH_FPU, WITHOUT_FPU, flash_bytes
from host_compiler import WARNINGS, needs_arm, quietly_to_c
from model_zoo import MAKERS, fitted
from random_networks import random_network

pytestmark = [needs_arm, pytest.mark.no_sanitizer]
BUDGETS = [name for name in MAKERS if name.startswith("budget")]


def stated(source, what):
    return int(re.search(rf"{what}: (\d+)", source)[1])


@pytest.mark.parametrize("dtype", ["float64", "float32", "int16"])
@pytest.mark.parametrize("seed", range(10))
@pytest.mark.sampled(10)
def test_the_comment_bounds_the_flash_and_the_stack_closely(seed, dtype, tmp_path):
    source = quietly_to_c(random_network(seed)[0], dtype=dtype)
    (tmp_path / "model.c").write_text(source)
    for flags in WITH_FPU, WITHOUT_FPU:
        assert 0 <= stated(source, "flash") - flash_bytes(source, flags) <= 400
        command = [*COMPILE, *flags, *WARNINGS, "-fstack-usage", "-c", "model.c"]
        subprocess.run(command, cwd=tmp_path, check=True)
        frames = re.findall(r"\t(\d+)\tstatic", (tmp_path / "model.su").read_text())
        assert 0 <= stated(source, "stack") - sum(map(int, frames)) <= 600


@pytest.mark.parametrize("dtype", ["float64", "float32", "int16"])
@pytest.mark.parametrize("seed", [22, 36, 393, 506])
@pytest.mark.sampled(5)
def test_the_bound_holds_for_all_terms_sparse_links_and_unrolled_loops(seed, dtype):
    source = quietly_to_c(random_network(seed)[0], dtype=dtype)
    for flags in WITH_FPU, WITHOUT_FPU:
        assert flash_bytes(source, flags) <= stated(source, "flash")


@pytest.mark.parametrize("dtype", ["float64", "float32", "int16"])
@pytest.mark.parametrize("name", ["auto-pairs", "auto-class-pairs", "auto-regressor"])
@pytest.mark.sampled(5)
def test_the_bound_holds_for_sparse_weights(name, dtype):
    source = quietly_to_c(fitted(name)[0], dtype=dtype)
    for flags in WITH_FPU, WITHOUT_FPU:
        assert 0 <= stated(source, "flash") - flash_bytes(source, flags) <= 500


@pytest.mark.parametrize("name", ["auto-times", "budget-poisson", "network-sine", "auto-boxes"])
def test_floats_need_no_double_and_integers_no_library(name, tmp_path):
    for dtype, allowed in ("float32", {"expf", "asinhf", "sinf"}), ("int16", set()):
        (tmp_path / "model.c").write_text(quietly_to_c(fitted(name)[0], dtype=dtype))
        subprocess.run([*COMPILE, *WITH_FPU, "-c", "model.c"], cwd=tmp_path, check=True)
        called = subprocess.check_output(["arm-none-eabi-nm", "-uj", "model.o"], cwd=tmp_path)
        assert set(called.decode().split()) <= allowed | {"memset"}


@pytest.mark.parametrize("flags", [WITH_FPU, WITHOUT_FPU], ids=["fpu", "no-fpu"])
@pytest.mark.parametrize("name", BUDGETS)
@pytest.mark.sampled(3)
def test_a_budget_holds_and_the_board_computes_predict(name, flags):
    model, X = fitted(name)
    source = quietly_to_c(model, dtype="int16")
    assert flash_bytes(source, flags) <= stated(source, "flash") <= model.max_bytes
    codes = model.network_.codes(X).astype(np.float32)
    expected = model.network_.predict_codes(codes)
    outputs, instructions = cortex_m4.run(source, codes, expected.shape[1], flags)
    assert (np.abs(outputs - expected) <= 1e-4 * expected.std(axis=0)).all()
    assert instructions.min() > 3 * stated(source, "multiply-adds")


def test_the_board_counts_instructions():
    def count(nops):
        body = f'(void)x; *out = 1; __asm__(".rept {nops}\\n nop\\n .endr");'
        source = f"void model_predict(const float *x, float *out) {{ {body} }}"
        return cortex_m4.run(source, np.zeros((5, 1)), 1)[1].mean()

    assert count(1100) - count(100) == pytest.approx(1000, abs=2)
