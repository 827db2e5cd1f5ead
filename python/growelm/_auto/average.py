"""Averages the automatic networks into one, with what deep trees add, and calibrates it."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

from growelm._auto import recipe
from growelm._auto.calibration import FEW_ROWS, ValidationRows, calibrate
from growelm._auto.depth import Depth
from growelm._auto.folds import Fold
from growelm._auto.networks import Fit, Run, averaged
from growelm._auto.plan import Grown, Plan
from growelm._auto.sparse_weights import Weights
from growelm._auto.table import TrainingTable
from growelm._base.types import Array, Floats
from growelm._data.sources import Chunk
from growelm._model.fitted import Validation
from growelm._model.head import Head
from growelm._model.intervals import unit_of_errors
from growelm._model.layers import Layers, batches, on_features
from growelm._model.terms import Forest
from growelm._targets import Classes, Labels, Values
from growelm._targets.losses import Loss

_LEEWAY = 0.02  # of a logarithm
_MOST_OF_A_CLASS = 4  # times as many of its rows held back as are left for training
_MIN_PAIRS, _FAR_ERROR = 20, 0.95  # errors count as no larger than this quantile


class Held(NamedTuple):
    """Some of the validation rows, each as the network that held it back saw it."""

    evaluated: ValidationRows
    rows: Array | None  # in the table; None for rows of their own, which no network trained on
    features: Array
    read: list[int]  # the places of those among the encoded features
    parts: Array  # rows that belong together share one
    units: int  # of all validation rows, how many are independent
    n_folds: int  # how many different sets they are in
    gain: Floats | float = 1.0  # the average's error over a single network's: see `_gain`


class Average(NamedTuple):
    layers: Layers
    head: Head
    loss: Loss
    record: Validation
    held: Held
    sparse: Weights  # which `layers` lack


def average_of(plan: Plan, grown: list[Grown | None], depth: Depth, run: Run) -> Average:
    table, validation, loss, quota = plan.table, plan.validation, plan.loss, plan.quota
    problem, results = plan.problem(), [each and each.fit for each in grown]
    offset, scale = loss.output_units(problem.target_offset, problem.target_scale)
    fits = {index: fit for index, fit in enumerate(results) if fit is not None}
    outputs = [
        depth.held.get(index, fit.validation_outputs) * scale + offset
        for index, fit in fits.items()
    ]
    features = [each.held_features for each in grown if each]
    rows = [np.r_[plan.folds[index].held] for index in fits]
    if plan.shares_validation:  # so the average itself can be calibrated
        outputs, features, rows = [np.mean(outputs, axis=0)], features[:1], rows[:1]
    some = np.flatnonzero(np.concatenate([np.arange(len(each)) for each in outputs]) < quota)
    if validation:
        pairs = np.empty((2, 0), np.intp)
        evaluated = ValidationRows(outputs[0], validation.y, np.asarray(validation.weights))
        units, own, parts = len(validation.y), None, some
    else:
        own = np.concatenate(rows)
        evaluated = ValidationRows(np.vstack(outputs), table.y[own], table.weights[own])
        pairs = _pairs(own)
        units, own = table.splitting.effective_units(own, table.y), own[some]
        parts = table.parts[own]
    training = Chunk(table.encoded(slice(FEW_ROWS)), table.y, table.weights)
    networks, n_folds, as_held = list(fits.values()), len(outputs), evaluated
    if not validation and isinstance(plan.targets, Classes):
        folds = [plan.folds[index] for index in fits][:n_folds]
        is_lost = np.repeat([_loses_a_class(fold, table.y) for fold in folds], list(map(len, rows)))
        if is_lost.any():
            bare = on_features(averaged(networks, table.encoding, offset, scale))
            lost = bare.run("predict", table.encoded(np.concatenate(rows)[is_lost]), run.threads)
            evaluated = _with_lost_classes(evaluated, is_lost, lost, table)
    found = calibrate(plan.targets, loss, evaluated, units, training)
    offset, scale = offset * found.scale + found.shift, scale * found.scale
    if loss.link.is_log:
        # Deep trees follow their training rows too closely for those to tell their mean.
        bare = on_features(averaged(networks, table.encoding, offset, scale))
        sparse = Weights.of(table, networks, n_folds, scale)
        shift = balance(
            table, partial(bare.run, "predict", n_threads=run.threads), sparse, loss.power
        )
        shift -= _rise(plan, fits, depth, scale)
        found, offset = replace(found, shift=found.shift + shift), offset + shift
    trees = [tree for tree in depth.trees if len(tree["threshold"])]
    stumps = sum(tree["values"][0] for tree in depth.trees if len(tree["threshold"]) == 0)
    offset = offset + scale * (depth.shift + stumps)
    layers = averaged(networks, table.encoding, offset, scale * depth.factor)
    terms = [*layers.terms, *([Forest.sum_of(trees).scaled(scale)] if trees else [])]
    layers = layers.changed(terms=terms, link=loss.link, background=table.background)
    sparse = Weights.of(table, networks, n_folds, scale * depth.factor)
    sparse = sparse.with_categories(table, depth.categories, scale)
    record = _record(plan, results, depth, problem.error_unit, *found.scores(as_held, loss))
    evaluated = found.applied_to(evaluated)
    gain = _gain(evaluated, pairs, loss, n_folds) if isinstance(plan.targets, Values) else 1.0
    evaluated = ValidationRows(*(each[some] for each in evaluated))
    held = Held(evaluated, own, np.vstack(features), plan.read, parts, units, n_folds, gain)
    return Average(layers, found.head, loss, record, held, sparse)


def _loses_a_class(fold: Fold, y: Array) -> bool:
    """Whether it holds back nearly all of one, as groups or cv can."""
    held, known = (
        np.bincount(y[rows], minlength=y.max() + 1) for rows in (fold.held, fold.informs)
    )
    return bool((held > np.maximum(recipe.FEW_OF_A_CLASS, _MOST_OF_A_CLASS * known)).any())


def _with_lost_classes(
    held: ValidationRows, is_lost: Array, outputs: Floats, table: TrainingTable
) -> ValidationRows:
    """Rows to calibrate on, where a network was validated on a class that it hardly trained on.

    The average has learned that class, and needs no bias for it. So that fold's rows take the
    average's `outputs`, and each class is reweighted to its share of the table.
    """
    mended = held.outputs.copy()
    mended[is_lost] = outputs
    of_all, of_held = (np.bincount(each.y, each.weights)[held.y] for each in (table, held))
    weights = held.weights * of_all / of_held
    return ValidationRows(mended, held.y, weights * held.weights.sum() / weights.sum())


def _pairs(rows: Array) -> Array:
    """(2, n): the places of those that occur twice."""
    order = np.argsort(rows, kind="stable")
    first = np.flatnonzero(np.diff(rows[order]) == 0)
    return np.array([order[first], order[first + 1]])


def _gain(held: ValidationRows, pairs: Array, loss: Loss, n_networks: int) -> Floats | float:
    """If networks' errors have the correlation r, K of them leave r + (1 - r) / K of the MSE.

    The mean of two leaves (1 + r) / 2. An average has lighter tails, so its middling errors gain
    less than its large ones. The rows of the result are for those: by a low moment, and the second.
    """
    if pairs.shape[1] < _MIN_PAIRS:
        return 1.0
    predictions = loss.link(held.outputs[pairs.ravel()])
    errors = (held.y[pairs.ravel()] - predictions) / unit_of_errors(loss.power, predictions)
    far = np.quantile(np.abs(errors), _FAR_ERROR, axis=0) + np.finfo(float).tiny
    errors, powers = errors.clip(-far, far) / far, np.array([[0.5], [2]])
    of_two, of_one = (
        np.mean(np.abs(each) ** powers[..., None], axis=1) + 1e-30
        for each in (sum(np.split(errors, 2)) / 2, errors)
    )
    left = 1 - 2 * (1 - (of_two / of_one) ** (2 / powers)) * (1 - 1 / n_networks)
    return np.asarray(np.sqrt(left.clip(1 / n_networks, 1)))


def _rise(plan: Plan, fits: dict[int, Fit], depth: Depth, scale: Floats) -> Floats | float:
    """The logarithm of the factor by which deep trees raise the validation rows' total."""
    if not depth.held:
        return 0.0
    given = plan.validation
    weights = [
        given.weights if given else plan.table.weights[plan.folds[k].held] for k in depth.held
    ]
    before, after = [fits[k].validation_outputs for k in depth.held], list(depth.held.values())
    if plan.shares_validation:
        before, after, weights = [np.mean(before, axis=0)], [np.mean(after, axis=0)], weights[:1]
    shares = np.hstack(list(map(np.asarray, weights)))[:, None]
    first, second = (logsumexp(np.vstack(each) * scale, 0, shares) for each in (before, after))
    return np.asarray(second - first)


def balance(
    table: TrainingTable, outputs_of: Callable[[Array], Floats], sparse: Weights, power: float
) -> Floats:
    """What makes exp(outputs) total y. To average or shrink logarithms lowers their exp's mean.

    A few large rows could then inflate all others. So it stays near the shift of least loss, at
    which the sum of w·(y - mean)·mean^(1 - power) is zero.
    """
    shares, sums = table.weights[:, None] / table.weights.sum(), []
    for part in batches(len(shares), len(table.encoding.features)):
        logs = outputs_of(table.encoded(part)) + sparse.sums(part)
        with np.errstate(divide="ignore"):
            each = logs, np.log(table.y[part]) + (1 - power) * logs, (2 - power) * logs
        sums.append(logsumexp(np.array(each) + np.log(shares[part]), 1))
    total, above, below = logsumexp(sums, 0)
    best = above - below
    return np.asarray(
        np.clip(np.log(shares[:, 0] @ table.y) - total, best - _LEEWAY, best + _LEEWAY)
    )


def _record(
    plan: Plan, fits: list[Fit | None], depth: Depth, unit: float, error: float, loss: float
) -> Validation:
    stops = {fit.stop if fit else "time_limit" for fit in fits} | depth.stops
    if plan.budgets[0][0] < len(plan.table.y) and any(f and "nodes" in f.capped for f in fits):
        stops.add("size_limit")
    if are_losses := not isinstance(plan.targets, Values):
        unit = 1 / (plan.targets.n_outputs if isinstance(plan.targets, Labels) else 1)
    rounds = [
        (index, size, training * unit, held * unit, size == fit.n_nodes)
        for index, fit in enumerate(fits)
        if fit
        for size, *scores in fit.rounds
        for training, held in [scores[2:] if are_losses else scores[:2]]
    ]
    stop_reason = min(
        stops, key=("time_limit", "max_nodes", "size_limit", "validation", "rank").index
    )
    return Validation(stop_reason, error, loss, np.array(rounds), are_losses)
