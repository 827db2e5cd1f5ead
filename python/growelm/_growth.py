"""Fitting a plain estimator: from a source of rows, through the core, to a `Grown`."""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from growelm._alpha import NEGLIGIBLE, choose_ridge
from growelm._checks import check_total_weight
from growelm._encoding import Encoding
from growelm._native import core
from growelm._network import Network
from growelm._problem import Problem, Reduced
from growelm._progress import progress_bar
from growelm._sources import (
    SKETCH_SIZE,
    LocalSource,
    Moments,
    Passes,
    Sketch,
    Source,
    count_distinct,
    smallest_hashes,
)
from growelm._types import Array, Floats


@dataclass(frozen=True)
class Settings:
    """An estimator's parameters, checked. `alpha` is None for "auto"."""

    max_nodes: int
    n_candidates: int
    target_error: float | None
    step: int
    solver: str
    alpha: float | None
    activation: str
    sampler: str
    scale_inputs: bool
    fit_intercept: bool
    dtype: str
    forgetting: float
    threads: int
    verbose: bool

    def ridge(self, problem: Problem, total_weight: float) -> float:
        """The ridge while growing, in the core's units."""
        return NEGLIGIBLE * total_weight if self.alpha is None else self.alpha / problem.weight_unit


@dataclass(frozen=True, eq=False)
class Grown:
    """All that a fitted model needs to predict, shrink, grow on and learn on. O(L²) in size."""

    problem: Problem
    reduced: Reduced  # under the ridge used while growing
    nodes: Floats  # [weights; biases]
    seed: int
    draws_used: Array  # the position in the stream of draws after each node
    hashes: Array  # see smallest_hashes
    unforgotten_weight: float  # what the total weight would be without forgetting
    ridge: float  # of the output weights
    sharpness: Floats  # classes only: a row (value, firmness) for each of `calibrated_sizes`
    stop_reason: str
    solver: str

    @property
    def n_nodes(self) -> int:
        return int(self.nodes.shape[1])

    def truncated(self, n_nodes: int) -> "Grown":
        return replace(
            self,
            reduced=self.reduced.leading(self.problem.intercept + n_nodes),
            nodes=self.nodes[:, :n_nodes].copy(),
            draws_used=self.draws_used[:n_nodes].copy(),
            sharpness=self.sharpness[: len(calibrated_sizes(n_nodes))].copy(),
            stop_reason="max_nodes" if n_nodes < self.n_nodes else self.stop_reason,
        )

    def solved(self) -> tuple["Grown", Network, Floats]:
        factor = self.reduced.factor(self.problem)
        path = _error_path(self.problem, factor)
        factor.raise_ridge(self.ridge)
        return self, self.problem.network(self.nodes, factor.solve()), path


Fitted = tuple[Grown, Network, Floats]  # the last is the training error at each size


def calibrated_sizes(n_nodes: int) -> list[int]:
    """The sizes of at most four significant bits. A network takes the sharpness of the last.

    No rows are kept to calibrate on later, so this is what lets `truncate` equal a direct fit.
    """
    octaves = range(max(n_nodes.bit_length() - 3, 1))
    sizes = {digits << octave for octave in octaves for digits in range(16)}
    return sorted(size for size in sizes if size <= n_nodes)


def _error_path(problem: Problem, factor: core.Factor) -> Floats:
    path = factor.error_path() * problem.target_scale
    if not np.isfinite(path).all():
        raise ValueError(
            "The squared error overflows: y or the weights are too large; rescale them."
        )
    return path[1:]


def _pose(
    settings: Settings,
    moments: Moments,
    n_codes: int | None,
    names: tuple[str, ...] | None,
    encoding: Encoding | None,
) -> Problem:
    weight, mean, deviation = moments.x
    if encoding is None and settings.scale_inputs:
        varies = deviation > 4 * np.finfo(float).eps * np.abs(mean)
        width = np.where(varies, deviation, np.maximum(np.abs(mean), 1))
        encoding = Encoding.linear(mean, width, names)
    elif encoding is None:
        encoding = Encoding.linear(np.zeros_like(mean), np.ones_like(mean), names)
    if n_codes is None:
        _, mean, deviation = moments.y
        offset = mean * settings.fit_intercept
        scale = float(np.hypot(deviation, mean - offset).max()) or 1.0
    else:
        offset, scale = np.zeros(n_codes), 1.0
    # A power of four: dividing by it, and by its root, rounds nothing.
    unit = 4.0 ** round(math.log(weight / moments.n_rows, 4))
    kind = settings.activation, settings.dtype, settings.fit_intercept, n_codes is not None
    return Problem(encoding, *kind, offset, scale, unit)


def _run_core(
    settings: Settings, source: Source, problem: Problem, sample: core.Rows, **plan: Any
) -> tuple[core.Factor, Floats, list[int], str, str]:
    is_local = isinstance(source, LocalSource)
    return core.fit(
        rows=problem.rows(source.chunk) if is_local else Passes(source, problem),  # type: ignore[attr-defined]
        sample=sample,
        activation=problem.activation,
        ridge_is_negligible=settings.alpha is None,
        single=problem.dtype == "float32",
        step=settings.step,
        threads=settings.threads,
        **plan,
    )


def grow(
    settings: Settings,
    source: Source,
    n_codes: int | None,
    names: tuple[str, ...] | None,
    seed: int,
    start: Grown | None = None,
) -> Fitted:
    """`n_codes` is the number of ±1 outputs of a classifier. `start` gives the first nodes."""
    moments = Moments.of(source)
    check_total_weight(moments.x[0])
    problem = _pose(settings, moments, n_codes, names, start.problem.encoding if start else None)
    total_weight = moments.x[0] / problem.weight_unit
    sketch = Sketch.of(source, problem)
    sample = problem.rows(sketch.rows)
    target, scale = settings.target_error, problem.target_scale
    with progress_bar(settings.verbose, settings.max_nodes, "training RMSE", scale) as report:
        factor, nodes, draws_used, stop_reason, solver = _run_core(
            settings,
            source,
            problem,
            sample,
            total_weight=total_weight,
            earlier=None,
            kept=start.nodes if start else np.empty((len(problem.encoding.features) + 1, 0)),
            draws_used=start.draws_used.tolist() if start else [],
            solver=settings.solver,
            sampler=settings.sampler,
            max_nodes=settings.max_nodes,
            candidates=settings.n_candidates,
            target_error=None if target is None else target / scale,
            ridge=(ridge := settings.ridge(problem, total_weight)),
            seed=seed,
            report=report,
        )
        factor.ridge = ridge
        path = _error_path(problem, factor)
        if report and len(path) > 0:
            report(len(path), path[-1] / scale)
    grown = Grown(
        problem,
        Reduced(*factor.arrays(), ridge, total_weight),
        nodes,
        seed,
        np.array(draws_used, np.uint64),
        smallest_hashes(sketch.hashes),
        total_weight,
        ridge,
        np.tile([2.0, 0.0], (len(calibrated_sizes(len(draws_used))) * problem.classes, 1)),
        stop_reason,
        solver,
    )
    return _finish(settings, grown, factor, path, sample, Passes(source, problem))


def learn_batch(settings: Settings, source: Source, earlier: Grown) -> Fitted:
    """Solve for the same nodes on the earlier rows and these: the growth loop, with all kept."""
    problem, old = earlier.problem, earlier.reduced.reweighted(settings.forgetting)
    weight = Moments.of(source).x[0]
    total_weight = old.total_weight + weight / problem.weight_unit
    check_total_weight(total_weight * problem.weight_unit)
    ridge = settings.ridge(problem, total_weight)
    if ridge < old.ridge * (1 - 1e-9):
        old = old.with_lower_ridge(ridge, problem.intercept)
    sketch = Sketch.of(source, problem)
    sample = problem.rows(sketch.rows)
    factor, *_ = _run_core(
        settings,
        source,
        problem,
        sample,
        total_weight=total_weight,
        earlier=old.factor(problem),
        kept=earlier.nodes,
        draws_used=earlier.draws_used.tolist(),
        solver=settings.solver if settings.solver in ("auto", "cholesky") else "qr",
        sampler="uniform",
        max_nodes=earlier.n_nodes,
        candidates=1,
        target_error=None,
        ridge=max(ridge - old.ridge, 0.0),
        seed=earlier.seed,
        report=None,
    )
    factor.ridge = ridge
    # The calibration rests on about the last sketch's worth of rows.
    retained = settings.forgetting * (1 - len(sketch.hashes) / SKETCH_SIZE)
    grown = replace(
        earlier,
        reduced=Reduced(*factor.arrays(), ridge, total_weight),
        hashes=smallest_hashes(earlier.hashes, sketch.hashes),
        unforgotten_weight=earlier.unforgotten_weight + weight / problem.weight_unit,
        ridge=ridge,
        sharpness=earlier.sharpness * [1, retained],
    )
    path = _error_path(problem, factor)
    return _finish(settings, grown, factor, path, sample if weight > 0 else None, None)


def _finish(
    settings: Settings,
    grown: Grown,
    factor: core.Factor,
    path: Floats,
    sample: core.Rows | None,
    passes: Passes | None,
) -> Fitted:
    """Choose the ridge, solve, and calibrate."""
    problem = grown.problem
    if settings.alpha is None:
        grown = replace(grown, ridge=_automatic_ridge(settings, grown, factor, path, passes))
        factor.raise_ridge(grown.ridge)
    if problem.classes and sample is not None:
        sizes = calibrated_sizes(grown.n_nodes)
        sharpness = factor.calibrate(
            problem.activation, grown.nodes, sample, sizes, grown.sharpness, settings.threads
        )
        grown = replace(grown, sharpness=sharpness)
    return grown, problem.network(grown.nodes, factor.solve()), path


def _automatic_ridge(
    settings: Settings, grown: Grown, factor: core.Factor, path: Floats, passes: Passes | None
) -> float:
    problem, weight, target = grown.problem, grown.reduced.total_weight, settings.target_error
    n_distinct = count_distinct(grown.hashes) * weight / grown.unforgotten_weight
    choose = partial(choose_ridge, factor, n_distinct, grown.n_nodes * (settings.n_candidates > 1))
    if target is None:
        return choose(None)

    def rmse_is_met(ridge: float, rss: float) -> bool:
        return problem.target_scale * math.sqrt(rss / (weight * problem.n_outputs)) <= target

    def share_is_met(ridge: float, rss: float) -> bool:
        assert passes is not None
        solution = grown.reduced.factor(problem, ridge).solve()
        no_shift, no_steps = np.zeros(grown.n_nodes), np.empty((0, problem.n_outputs))
        wrong = passes.mistakes(problem.activation, grown.nodes, no_shift, solution, no_steps)
        return bool(wrong[0] <= target * weight * (1 + 1e-12))

    if problem.classes:  # mistakes can be counted only while all rows are at hand
        is_met = passes is not None and grown.stop_reason == "target_error"
        return choose(share_is_met if is_met else None)
    is_met = len(path) > 0 and path[-1] <= target * (1 + 1e-9)
    return choose(rmse_is_met if is_met else None)
