"""The "growth" section of a file: what a plain estimator needs to shrink, grow on and learn on."""

from typing import Any

import numpy as np
from sklearn.base import is_classifier

from growelm._file import classes
from growelm._file.fields import Fields
from growelm._growth import Grown, calibrated_sizes
from growelm._native import core
from growelm._network import Network
from growelm._plain import Buffer
from growelm._problem import Problem, Reduced
from growelm._sources import SKETCH_SIZE, smallest_hashes
from growelm._types import Array


def describe(model: Any) -> dict[str, Any]:
    grown: Grown = model._grown
    problem, reduced = grown.problem, grown.reduced
    return {
        "stop_reason": grown.stop_reason,
        "solver": grown.solver,
        "train_error_path": model.train_error_path_,
        "seed": grown.seed,
        "draws_used": grown.draws_used,
        "has_intercept": problem.intercept,
        "target_offset": problem.target_offset,
        "target_scale": problem.target_scale,
        "weight_unit": problem.weight_unit,
        "factor": {
            "upper_triangle": reduced.R[_upper(len(reduced.R))],
            "projected_targets": reduced.Z,
            "residual_squares": reduced.rss,
            "ridge": reduced.ridge,
            "total_weight": reduced.total_weight,
        },
        "output_ridge": grown.ridge,
        "unforgotten_weight": grown.unforgotten_weight,
        "row_hashes": grown.hashes,
        "sharpness": grown.sharpness,
        "provisional_rows": None if model._buffer is None else _describe_rows(model),
    }


def restore(model: Any, network: Network, fields: Fields) -> None:
    encoding, (n_nodes, n_outputs) = network._encoding, network.coef.shape
    if encoding.takes_missing or len(encoding.features) != encoding.n_columns:
        raise ValueError(f"an {type(model).__name__} has one feature a column, and no categories.")
    problem = Problem(
        encoding=encoding,
        activation=network.activation,
        dtype=network.dtype,
        intercept=fields.flag("has_intercept"),
        classes=is_classifier(model),
        target_offset=fields.array("target_offset", n_outputs),
        target_scale=fields.number("target_scale", positive=True),
        weight_unit=fields.number("weight_unit", positive=True),
    )
    n_calibrated = len(calibrated_sizes(n_nodes)) if problem.classes else 0
    grown = Grown(
        problem=problem,
        reduced=_restore_factor(fields.section("factor"), problem, n_nodes),
        nodes=np.asfortranarray(network._nodes),
        seed=fields.integer("seed", 0, 2**64 - 1),
        draws_used=fields.array("draws_used", n_nodes, dtype="uint64"),
        hashes=fields.array("row_hashes", SKETCH_SIZE, dtype="uint64"),
        unforgotten_weight=fields.number("unforgotten_weight", positive=True),
        ridge=fields.number("output_ridge"),
        sharpness=fields.array("sharpness", n_calibrated, 2, least=0),
        stop_reason=fields.choice("stop_reason", ("max_nodes", "target_error", "rank")),
        solver=fields.choice("solver", core.SOLVERS),
    )
    draws, hashes = grown.draws_used, grown.hashes
    fields.require((draws[:-1] <= draws[1:]).all(), "draws_used", "sorted")
    fields.require((hashes == smallest_hashes(hashes)).all(), "row_hashes", "distinct and sorted")
    model._adopt((grown, network, fields.array("train_error_path", n_nodes, least=0)))
    model._buffer = None
    if not fields.is_null("provisional_rows"):
        model._buffer = _restore_rows(model, fields.section("provisional_rows"))


def _upper(size: int) -> Array:
    return ~np.tri(size, k=-1, dtype=bool)


def _restore_factor(fields: Fields, problem: Problem, n_nodes: int) -> Reduced:
    size = problem.intercept + n_nodes
    n_targets = problem.n_outputs + (problem.classes and not problem.intercept)
    triangle = fields.array("upper_triangle", size * (size + 1) // 2)
    # Column-major, as the core returns them: NumPy's sums round by the order in memory.
    R = np.zeros((size, size), order="F")
    R[_upper(size)] = triangle
    return Reduced(
        R=R,
        Z=np.asfortranarray(fields.array("projected_targets", size, n_targets)),
        rss=fields.array("residual_squares", n_targets, least=0),
        ridge=fields.number("ridge"),
        total_weight=fields.number("total_weight", positive=True),
    )


def _describe_rows(model: Any) -> dict[str, Any]:
    rows: Buffer = model._buffer
    if is_classifier(model):
        y = np.searchsorted(model.classes_, rows.y).astype(np.uint64)
    else:
        y = rows.y.astype(np.float64)
    return {"X": rows.X, "y": y, "weights": rows.weights}


def _restore_rows(model: Any, fields: Fields) -> Buffer:
    X = fields.array("X", None, model.n_features_in_)
    weights = fields.array("weights", len(X), least=0)
    if is_classifier(model):
        index = fields.array("y", len(X), dtype="uint64")
        fields.require((index < len(model.classes_)).all(), "y", "indices of classes")
        classes.check_size(fields, "y", len(index), model.classes_.dtype)
        return Buffer(X, model.classes_[index], weights)
    outputs = () if model._y_is_flat else model._grown.problem.target_offset.shape
    return Buffer(X, fields.array("y", len(X), *outputs), weights)
