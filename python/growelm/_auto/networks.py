"""Hands the folds to the core."""

import time
from collections.abc import Callable

import numpy as np
from sklearn.utils import gen_batches

from growelm._core import core

# The fields of a Fold in cpp/growelm/growth/fit.hpp.
Job = tuple[core.Rows, core.Rows, core.Rows | None, bool, float, int, int]
Report = Callable[[int, float], None]


def grow_networks(
    options: core.FitOptions,
    job: Callable[[int], Job],
    count: int,
    at_once: int,
    deadline: float,
    report: Report | None,
    threads: int,
) -> list[core.AutomaticFit | None]:
    """Only `at_once` jobs' rows are held at a time, which changes no network."""
    fits: list[core.AutomaticFit | None] = []

    def relay(nodes: int, error: float) -> None:
        if report:
            report(nodes + sum(len(fit.weights) - 1 for fit in fits if fit), error)

    for some in gen_batches(count, at_once):
        if fits and time.perf_counter() > deadline:
            break
        jobs = list(map(job, range(count)[some]))
        options.first_network = some.start
        if deadline < np.inf:
            options.seconds = (deadline - time.perf_counter()) * len(jobs) / (count - some.start)
        fits += core.fit_automatic(options, jobs, report=report and relay, threads=threads)
        del jobs
    return fits + [None] * (count - len(fits))
