"""How many threads a call may use."""

import functools
import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import joblib
import numpy as np
import sklearn  # noqa: F401  (loads the OpenMP runtime that is asked below)
import threadpoolctl

from growelm._base.types import Array


@functools.cache
def _openmp_runtimes() -> list[Any]:
    return list(threadpoolctl.ThreadpoolController().select(user_api="openmp").lib_controllers)


def thread_count(n_threads: int | None = None) -> int:
    """Resolve an `n_threads` parameter. Negative counts go back from all CPUs, as in joblib.

    The core has threads of its own, but obeys the limit that threadpoolctl sets on OpenMP.
    """
    if n_threads is not None and n_threads > 0:
        return int(n_threads)
    cpus: int = joblib.cpu_count()  # asked each time: a container's quota can change
    if n_threads is not None:
        return max(1, cpus + 1 + int(n_threads))
    limits = [cpus, *(runtime.num_threads for runtime in _openmp_runtimes())]
    if (asked := os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()).isdecimal():
        limits.append(int(asked))
    return max(1, min(limits))


def map_in_threads(function: Callable[[Any], Any], items: Iterable[Any], threads: int) -> list[Any]:
    """For work in NumPy or the core, which release the GIL. No thread outlives the call."""
    if threads == 1:
        return list(map(function, items))
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(function, items))


def dot(weights: Array, values: Array) -> Any:
    """`weights @ values` without BLAS, whose threads would spin on afterwards beside the core's."""
    return np.einsum("i,i...->...", weights, values)
