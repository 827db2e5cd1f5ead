"""One plain fit: pose the problem, sketch the rows, run the core, and record what it found."""

import copy
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from growelm._base.types import Array, Floats
from growelm._core import core
from growelm._data.arrays import check_total_weight
from growelm._data.containers import with_columns
from growelm._data.notices import Notices
from growelm._data.sources import Moments, Source
from growelm._features.encoding import Encoding, Kind
from growelm._fit.passes import passes_over
from growelm._fit.progress import progress_bar
from growelm._fit.sketch import SKETCH_SIZE, Sketch, count_distinct, sketches, smallest_hashes
from growelm._model.background import background_of, renewed, with_tails
from growelm._model.fitted import Fitted, Growth
from growelm._model.problem import Factor, Problem
from growelm._plain import rare_classes
from growelm._plain.deterministic_rounding import rounded_moments, rounded_sketch
from growelm._plain.late_columns import with_late_columns
from growelm._plain.scaling import initial_encoding, robust_encoding
from growelm._targets import Classes, Reconstruction, Targets

_MAX_CANDIDATES = 10**6
# A table of counts: the least mean weight of a distinct row, the most values of a column, and the
# most rows that independent columns would make for each one that occurs.
_RECURRENCES, _LEVELS, _ROOM = 4, 16, 10
_SAME_UNITS = 5  # the widest ratio of two outputs' deviations


@dataclass(frozen=True)
class Settings:
    """An estimator's parameters, checked. Those outside `options` depend on the rows' units."""

    options: core.FitOptions
    alpha: float | None  # None for "auto"
    target_error: float | None
    scale_inputs: bool | str
    fit_intercept: bool
    direct_links: bool
    forgetting: float
    threads: int
    verbose: bool

    def options_for(self, problem: Problem, seed: int) -> core.FitOptions:
        options, alpha, target = copy.copy(self.options), self.alpha, self.target_error
        options.seed = seed
        options.ridge = None if alpha is None else alpha / problem.weight_unit
        options.target_error = None if target is None else target / problem.error_unit
        options.error_units = problem.error_units
        return options

    def moments(self, source: Source) -> Moments:
        moments = Moments.of(source)
        return rounded_moments(moments) if self._in_integers else moments

    def sketches(
        self, source: Source, problem: Problem, far_size: int = 0, size: int = SKETCH_SIZE
    ) -> list[Sketch]:
        found = sketches(source, problem, far_size, size)
        return [rounded_sketch(s) if self._in_integers and len(s.hashes) else s for s in found]

    @property
    def _in_integers(self) -> bool:
        return self.options.precision == core.Precision.int16


def grow(
    settings: Settings,
    source: Source,
    targets: Targets,
    names: tuple[str, ...] | None,
    seed: int,
    kept: Fitted | None = None,
) -> Fitted:
    """`kept` gives the scaling and the first nodes."""
    if (k := settings.options.candidates) > _MAX_CANDIDATES:
        raise ValueError(f"n_candidates must be at most {_MAX_CANDIDATES:,}; got {k:,}.")
    moments = settings.moments(source)
    check_total_weight(weight := moments.x.weight)
    if kept:
        kept = with_late_columns(kept, moments, settings.scale_inputs)
        encoding, nodes = kept.layers.encoding, kept.layers.nodes.parameters
        draws_used = kept.growth.draws_used.tolist()
        with Notices() as notices:
            encoding.reader.tell_if_far(
                np.array([moments.x.low, moments.x.high]), notices, counts=False
            )
    else:
        encoding = initial_encoding(settings.scale_inputs, moments.x, moments.n_rows, names)
        nodes, draws_used = np.empty((len(encoding.features) + 1, 0)), []
    offset, scales = targets.units(moments.y, centred=settings.fit_intercept)
    # A power of four: dividing by it, and by its root, rounds nothing.
    unit = 4.0 ** round(math.log(weight / moments.n_rows, 4))
    each_alike = isinstance(targets, Reconstruction) and settings.scale_inputs
    scales = _fair(scales, offset, 1 if each_alike else _SAME_UNITS)
    problem = Problem(
        encoding, targets, offset, scales, settings.fit_intercept, unit, settings.direct_links
    )
    start = core.Start(nodes, draws_used, np.empty((0, 2)), None)
    with progress_bar(
        settings.verbose, settings.options.max_nodes, "training RMSE", problem.error_unit
    ) as report:
        far_size = settings.options_for(problem, seed).far_sample_size(
            problem.to_core(), moments.n_rows
        )
        (sketch, far), total = settings.sketches(source, problem, far_size), weight / unit
        # Wild cells can make distinct rows hash alike, so repeat while the sample still grows.
        n_sampled = 0
        while settings.scale_inputs == "auto" and not kept and len(sketch.hashes) > n_sampled:
            robust = robust_encoding(encoding, moments.x, sketch.rows, targets)
            if robust is problem.encoding:
                break
            problem, n_sampled = replace(problem, encoding=robust), len(sketch.hashes)
            sketch, far = settings.sketches(source, problem, far_size)
        typical = background_of(with_columns(sketch.rows.X, encoding.filled), sketch.rows.weights)
        background = with_tails(typical, moments.x.of_columns(encoding.filled))
        hashes = smallest_hashes(sketch.hashes)
        rows = _Rows(source, moments, sketch, far, background, hashes, total, total)
        fitted = _run(settings, problem, rows, start, seed, names, report)
        if report and len(path := fitted.growth.error_path) > 0:
            report(len(path), path[-1] / problem.error_unit)
    return fitted


def _fair(scales: Floats, offsets: Floats, widest_ratio: float) -> Floats:
    """The outputs' scales, which decide how much each counts in the choice of nodes and ridge.

    Outputs of about one size share a scale, as in the papers. Others must be in different units.
    """
    varies, largest = scales > 1e-12 * np.abs(offsets), scales.max() or 1
    if (scales[varies] * widest_ratio >= largest).all():
        return np.full_like(scales, largest)
    return np.where(varies, scales, largest)


def learn_batch(settings: Settings, source: Source, targets: Targets, earlier: Fitted) -> Fitted:
    """Solve for the same nodes on the earlier rows and these: the growth loop, with all kept."""
    moments = settings.moments(source)
    earlier = with_late_columns(earlier, moments, settings.scale_inputs)
    growth = earlier.growth
    problem, factor, inverse_temperature = growth.problem, growth.factor, growth.inverse_temperature
    platt = (
        None if growth.platt is None else growth.platt * np.repeat([1, settings.forgetting], [2, 5])
    )
    old = problem.targets
    if (
        isinstance(old, Classes)
        and isinstance(targets, Classes)
        and len(targets.labels) > len(old.labels)
    ):
        factor = factor.with_classes(old.labels, targets.labels, intercept=problem.intercept)
        inverse_temperature, platt = inverse_temperature * [1, 0.1], None
    if targets is not old:
        offset, scale = targets.units(moments.y, centred=False)
        problem = replace(problem, targets=targets, target_offset=offset, target_scale=scale)

    factor, weight = factor.reweighted(settings.forgetting), moments.x.weight / problem.weight_unit
    total = factor.total_weight + weight
    check_total_weight(total * problem.weight_unit)
    ridge = settings.options_for(problem, growth.seed).growing_ridge(total)
    if ridge < factor.ridge * (1 - 1e-9):
        factor = factor.with_lower_ridge(ridge, intercept=problem.intercept)
    sketch, far = settings.sketches(source, problem)
    # The calibration rests on about the last sketch's worth of rows.
    fading = settings.forgetting * (1 - len(sketch.hashes) / SKETCH_SIZE)
    start = core.Start(
        earlier.layers.nodes.parameters,
        growth.draws_used.tolist(),
        inverse_temperature * [1, fading],
        factor.to_core(problem),
    )
    hashes = smallest_hashes(growth.hashes, sketch.hashes)
    seen = growth.unforgotten_weight + weight
    filled = problem.encoding.filled
    batch = sketch.rows._replace(X=with_columns(sketch.rows.X, filled))
    x = moments.x.of_columns(filled)
    background = renewed(earlier.layers.typical_rows, batch, x, weight / total, seen)
    rows = _Rows(source, moments, sketch, far, background, hashes, total, seen, platt)
    fitted = _run(settings, problem, rows, start, growth.seed, earlier.feature_names, None)
    return replace(fitted, history=replace(fitted.growth, stop_reason=growth.stop_reason))


class _Rows(NamedTuple):
    source: Source
    moments: Moments
    sketch: Sketch
    far: Sketch
    background: Floats  # these four count earlier rows too
    hashes: Array
    total_weight: float
    unforgotten_weight: float
    platt: Floats | None = None  # of the earlier rows


def _n_observations(rows: _Rows, problem: Problem) -> float:
    """Copies of a row count once, except in a table of counts, whose few possible rows recur."""
    n_distinct, weight = count_distinct(rows.hashes), rows.unforgotten_weight * problem.weight_unit
    if weight < _RECURRENCES * n_distinct:
        return n_distinct
    X = rows.background  # it lacks the light rows, and the sample lacks earlier batches
    sample = with_columns(rows.sketch.rows.X[: len(X)], problem.encoding.filled)
    if (np.diff(np.sort(np.vstack([X, np.asarray(sample)]).T)) > 0).sum(axis=1).max() >= _LEVELS:
        return n_distinct
    entropy = -np.log((X[:, None] == X).mean(axis=0)).mean(axis=0).sum()
    return weight if entropy < math.log(_ROOM * n_distinct) else n_distinct


def _feature_size(encoding: Encoding, moments: Moments) -> float:
    """The root mean square of the features. Those under asinh were made to have about 1."""
    kind, _, center, width = encoding.features[:, :4].T
    mean, deviation = moments.x.of_columns(encoding.filled)[1:3]
    with np.errstate(over="ignore"):
        sizes = np.hypot(mean - center, deviation) / width
        sizes[kind == Kind.ASINH.value] = 1
        return math.sqrt(sizes.dot(sizes) / len(sizes))


def _run(
    settings: Settings,
    problem: Problem,
    rows: _Rows,
    start: core.Start,
    seed: int,
    names: tuple[str, ...] | None,
    report: Callable[[int, float], None] | None,
) -> Fitted:
    options = settings.options_for(problem, seed)
    survey = core.Survey(
        problem.rows(rows.sketch.rows),
        problem.rows(rows.far.rows),
        rows.far.hashes.tolist(),
        distinct_rows=_n_observations(rows, problem) * rows.total_weight / rows.unforgotten_weight,
        feature_size=_feature_size(problem.encoding, rows.moments),
    )
    fit = core.fit_plain(
        options,
        rows=passes_over(rows.source, problem),
        survey=survey,
        total_weight=rows.total_weight,
        start=start,
        report=report,
        threads=settings.threads,
    )
    growth = Growth(
        problem=problem,
        factor=Factor(*fit.factor.arrays(), fit.factor.ridge, rows.total_weight),
        error_path=problem.error_path(fit.factor),
        ridge=fit.ridge,
        seed=seed,
        draws_used=np.array(fit.draws_used, np.uint64),
        hashes=rows.hashes,
        unforgotten_weight=rows.unforgotten_weight,
        inverse_temperature=fit.sharpness,
        stop_reason=fit.stop,
        solver=fit.solver,
        dtype=fit.precision.name,
    )
    dtype = "float32" if options.precision == core.Precision.float32 else "float64"
    nodes = fit.take_nodes()

    def fitted_with(growth: Growth) -> Fitted:
        return growth.fitted(options.activation, nodes, fit.weights, dtype, rows.background, names)

    if settings.alpha is not None or not (size := rare_classes.sample_size(growth)):
        return fitted_with(growth)
    sample, weight = rows.sketch, rows.moments.x.weight / problem.weight_unit
    if size > SKETCH_SIZE == len(sample.hashes):
        sample = settings.sketches(rows.source, problem, 0, size)[0]
    platt = rare_classes.platt_scaling(
        growth, options.activation, nodes, sample.rows, weight, rows.platt, settings.threads
    )
    scaled = fitted_with(replace(growth, platt=platt))
    if fit.stop != "target_error" or (target := settings.target_error) is None:
        return scaled
    is_missed = rare_classes.training_error(scaled, rows.source) > target * (1 + 1e-12)
    return fitted_with(growth) if is_missed else scaled
