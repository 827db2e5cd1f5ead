"""The step loop allocates nothing.

This file also runs as a script, with count_allocations.c preloaded. The script reads the count in
the core's progress callback, which runs before the first block of steps and after each.
"""

import ctypes
import itertools
import json
import os
import platform
import subprocess
import sys
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
import reference as ref

from growelm import ELMClassifier, ELMRegressor
from growelm._core import core

pytestmark = [
    pytest.mark.no_sanitizer,
    pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="the counter wraps glibc"),
]

VARIANTS = {
    "k = 1": {"n_candidates": 1, "alpha": 0},
    "k = 10": {},
    "k past the pool": {"n_candidates": 150, "max_nodes": 17},
    "uniform": {"sampler": "uniform", "activation": "sine", "fit_intercept": False},
    "data": {"sampler": "data", "n_candidates": 3},
    "radial data": {"sampler": "data", "n_candidates": 3, "activation": "gaussian"},
    "float32": {"dtype": "float32", "n_candidates": 2, "activation": "relu", "max_nodes": 30},
    "target": {"target_error": 1e-3, "n_candidates": 2},
    "classes": {"target_error": 0, "n_candidates": 2},
    "threads": {"n_threads": 3},
    "mapped": {"n_candidates": 3},
    "large": {"n_candidates": 1, "max_nodes": 400},
}
AUTO_VARIANTS = {
    "int16": {"dtype": "int16", "alpha": 1.0, "n_threads": 2},
    "screened": {"max_nodes": 300, "n_candidates": 3},
    "screened in int16": {"dtype": "int16", "alpha": 1.0, "n_threads": 2},
    "screened past a pass": {"max_nodes": 10, "n_candidates": 400, "sampler": "data"},
}
CASES = [f"{solver}, {variant}" for solver, variant in itertools.product(ref.SOLVERS, VARIANTS)]
CASES += [f"auto, {variant}" for variant in AUTO_VARIANTS]


def start_counting():
    """Watches the core, and the C++ library, whose `operator new` calls malloc for it."""
    counter = ctypes.CDLL(os.environ["LD_PRELOAD"])
    counter.allocations.restype = ctypes.c_long
    for line in Path("/proc/self/maps").read_text().splitlines():
        if " r-xp " in line and (Path(core.__file__).name in line or "libstdc++" in line):
            counter.watch(*(ctypes.c_size_t(int(end, 16)) for end in line.split()[0].split("-")))
    return counter.allocations


def allocations_by_block(allocations, model, X, y, between_blocks=lambda: None):
    readings, fit = [], core.fit_plain

    def report(nodes, error):
        readings.append(allocations())
        between_blocks()

    with mock.patch.object(
        core, "fit_plain", lambda o, **more: fit(o, **more | {"report": report})
    ):
        model.fit(X, y)
    return np.diff(readings).tolist()


def main(folder):
    allocations, counts = start_counting(), {}
    X, y = ref.regression(1000, features=12)
    np.save(folder / "X.npy", X)
    for case in CASES:
        solver, variant = case.split(", ")
        kind = ELMClassifier if variant == "classes" else ELMRegressor
        model = kind(60, solver=solver, random_state=0)
        model.set_params(**(VARIANTS | AUTO_VARIANTS)[variant])
        rows = np.load(folder / "X.npy", mmap_mode="r") if variant == "mapped" else X
        targets = np.digitize(y, [2, 4]) if variant == "classes" else y
        if variant.startswith("screened"):
            rows, targets = ref.regression(6000, features=12)
        counts[case] = allocations_by_block(allocations, model, rows, targets)
    network = ELMRegressor(2).fit(X, y).network_
    for name, allocate in {
        "malloc": lambda: network.predict(X[:1]),
        "operator new": lambda: core.FitOptions(),
    }.items():
        counts[name] = allocations_by_block(allocations, ELMRegressor(30), X, y, allocate)
    print(json.dumps(counts))


@pytest.fixture(scope="module")
def counts(tmp_path_factory):
    folder = tmp_path_factory.mktemp("allocations")
    source, counter = Path(__file__).with_name("count_allocations.c"), folder / "counter.so"
    subprocess.run(["cc", "-shared", "-fPIC", "-O1", source, "-o", counter], check=True)
    printed = ref.run_python(__file__, folder, LD_PRELOAD=str(counter), OMP_NUM_THREADS="2")
    return json.loads(printed)


def test_the_step_loop_allocates_nothing(counts):
    assert min(len(counts[case]) for case in CASES) >= 1
    assert min(len(counts[case]) for case in CASES if "target" in case or "k = 10" in case) >= 2
    assert {case: counts[case] for case in CASES if any(counts[case])} == {}


def test_the_counter_notices_when_the_core_allocates_in_the_loop(counts):
    assert min(counts["malloc"]) >= 1
    assert min(counts["operator new"]) >= 1


if __name__ == "__main__":
    main(Path(sys.argv[1]))
