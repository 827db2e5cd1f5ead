"""Hands the folds to the core, and joins the networks that come back."""

import time
from collections.abc import Callable
from operator import attrgetter
from typing import NamedTuple

import numpy as np
from sklearn.utils import gen_batches

from growelm._base.types import Floats
from growelm._core import core
from growelm._model.problem import output_layer

# The fields of a Fold in cpp/growelm/growth/fit.hpp.
Job = tuple[core.Rows, core.Rows, core.Rows | None, bool, float, int, int]


class Fit(NamedTuple):
    """A `core.AutomaticFit` in a form that can pass between processes."""

    nodes: Floats
    weights: Floats
    boxes: Floats
    held_outputs: Floats
    rounds: list[list[float]]
    stop: str


class Run(NamedTuple):
    """What a fit may use, and who hears of it."""

    seed: int
    deadline: float  # by time.perf_counter
    threads: int
    report: Callable[[int, float], None] | None = None

    @property
    def seconds(self) -> float:
        return self.deadline - time.perf_counter()

    def shortened(self, seconds: float) -> "Run":
        return self._replace(deadline=self.deadline - seconds)

    def share(self, share: float) -> "Run":
        """With this share of the time that is left."""
        return self._replace(deadline=time.perf_counter() + share * self.seconds)


def grow_networks(
    options: core.FitOptions,
    job: Callable[[int], Job],
    networks: range,
    at_once: int,
    run: Run,
    error_unit: float = 1,
) -> list[Fit | None]:
    """Only `at_once` jobs' rows are held at a time, which changes no network."""
    fits: list[Fit | None] = []

    def relay(nodes: int, error: float) -> None:
        if run.report:
            run.report(nodes + sum(len(fit.weights) - 1 for fit in fits if fit), error * error_unit)

    options.seed, count = run.seed, len(networks)
    for some in gen_batches(count, at_once):
        if fits and run.seconds < 0:
            break
        jobs = list(map(job, networks[some]))
        options.first_network = networks[some.start]
        if run.deadline < np.inf:
            options.seconds = run.seconds * len(jobs) / (count - some.start)
        found = core.fit_automatic(options, jobs, report=run.report and relay, threads=run.threads)
        fits += [Fit(*attrgetter(*Fit._fields)(fit)) if fit else None for fit in found]
        del jobs
    return fits + [None] * (count - len(fits))


def averaged(
    fits: list[Fit], offset: Floats, scale: Floats
) -> tuple[Floats, Floats, Floats, Floats]:
    """The nodes, boxes, coef and intercept of one hidden layer, with outputs in these units."""
    layers = [output_layer(fit.weights, offset, scale, intercept=True) for fit in fits]
    coefs, intercepts = zip(*layers, strict=True)
    parts = [np.split(coef, [fit.nodes.shape[1]]) for coef, fit in zip(coefs, fits, strict=True)]
    coef = np.vstack([part for kind in zip(*parts, strict=True) for part in kind]) / len(fits)
    intercept = intercepts[0] + np.mean(np.subtract(intercepts, intercepts[0]), axis=0)
    nodes, boxes = np.hstack([fit.nodes for fit in fits]), np.vstack([fit.boxes for fit in fits])
    return nodes, boxes, coef, intercept
