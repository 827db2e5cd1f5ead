"""Hands the folds to the core, and joins the networks that come back."""

import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils import gen_batches

from growelm._base.types import Array, Floats
from growelm._core import core
from growelm._features.encoding import Encoding
from growelm._model.layers import Layers
from growelm._model.terms import Linear, Nodes, Trees


class Recipe(NamedTuple):
    """`AutomaticOptions` of cpp/growelm/growth/automatic_fit.hpp."""

    first_loss: str
    loss: str
    plain_features: Sequence[int]
    signs: Floats
    n_networks: int
    first_parameters: Sequence[float] = (0,)
    parameters: Sequence[float] = (0,)
    dispersion: float = 1.0
    effort: float = 1.0
    cache_bytes: float = 2.0**30


class Job(NamedTuple):
    """Its `Fold`."""

    network: int
    parts: list[core.Rows]
    refits_on_all: bool
    validation_units: float
    max_smooth_nodes: int
    max_nodes: int
    inputs: Sequence[tuple[Any, list[Any]]] = ()  # of the sparse term, with their cells by part


class Fit(NamedTuple):
    """Its `AutomaticFit`."""

    terms: dict[str, dict[str, Floats]]
    intercept: Floats
    n_nodes: int
    validation_outputs: Floats
    rounds: list[list[float]]
    stop: str
    capped: list[str]
    outputs: Array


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
    recipe: Recipe,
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
            run.report(nodes + sum(fit.n_nodes for fit in fits if fit), error * error_unit)

    count = len(networks)
    for some in gen_batches(count, at_once):
        if fits and run.seconds < 0:
            break
        jobs = list(map(job, networks[some]))
        seconds = run.seconds * len(jobs) / (count - some.start)
        found = core.fit_automatic(
            recipe,
            jobs,
            seed=run.seed,
            seconds=seconds if seconds < np.inf else None,
            report=run.report and relay,
            threads=run.threads,
        )
        fits += [Fit(*fit) if fit else None for fit in found]
        del jobs
    return fits + [None] * (count - len(fits))


def averaged(fits: list[Fit], encoding: Encoding, offset: Floats, scale: Floats) -> Layers:
    """Their mean as one sum of terms, with outputs in these units. See also `Weights`."""
    linear, nodes, trees = (
        [fit.terms[kind.kind] for fit in fits] for kind in (Linear, Nodes, Trees)
    )
    smooth = Nodes.sum_of(nodes)  # of which a monotone fit leaves many at their bound
    terms = [
        Linear.sum_of(linear),
        smooth.only(np.asarray(smooth.coef.any(axis=1))),
        Trees.sum_of(trees),
    ]
    total = Layers(encoding, terms, np.sum([fit.intercept for fit in fits], axis=0))
    with np.errstate(over="ignore"):
        mean = total.scaled(scale / len(fits), offset)
    if not np.isfinite(mean.coef).all():
        raise ValueError("The output weights overflow: y is too large; rescale it.")
    return mean
