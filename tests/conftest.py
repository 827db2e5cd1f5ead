"""The cap on each worker's threads, and the choice of the cases that `make test` runs."""

import os
from collections import Counter

import pytest
from threadpoolctl import threadpool_limits

# pytest's workers already fill the cores. The libraries read these as they load, and the core's
# default number of threads follows OpenMP's.
for library in "OMP", "OPENBLAS", "MKL":
    os.environ.setdefault(f"{library}_NUM_THREADS", "1")


@pytest.fixture
def _all_cpus(monkeypatch):
    """Lifts the cap on the core's default in this Python thread; OpenMP keeps one for each."""
    monkeypatch.delenv("OMP_NUM_THREADS")
    with threadpool_limits(os.cpu_count(), user_api="openmp"):
        yield


def pytest_collection_modifyitems(items):
    """Of a test marked `sampled(n)`, all but every nth case are `extended`."""
    seen = Counter()
    for item in items:
        if sampled := item.get_closest_marker("sampled"):
            if seen[item.function] % sampled.args[0]:
                item.add_marker("extended")
            seen[item.function] += 1
