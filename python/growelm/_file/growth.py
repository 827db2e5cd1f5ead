"""The "growth" section of a file: what a plain estimator needs to shrink, grow on and learn on."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array

from growelm._base.types import Array
from growelm._core import core
from growelm._data.containers import Rows
from growelm._data.sources import Chunk
from growelm._data.sparse import SparseRows
from growelm._file import classes
from growelm._file.fields import Fields
from growelm._fit.sketch import SKETCH_SIZE, smallest_hashes
from growelm._model.fitted import Growth
from growelm._model.layers import Layers
from growelm._model.problem import Factor, Problem
from growelm._targets import Classes, Labels, Reconstruction, Targets


def describe(growth: Growth) -> dict[str, Any]:
    problem, factor, rows = growth.problem, growth.factor, growth.provisional_rows
    return {
        "stop_reason": growth.stop_reason,
        "solver": growth.solver,
        "dtype": growth.dtype,
        "train_error_path": growth.error_path,
        "seed": growth.seed,
        "draws_used": growth.draws_used,
        "has_intercept": problem.intercept,
        "target_offset": problem.target_offset,
        "target_scale": float(problem.target_scale.max()),
        "own_scales": problem.target_scale if len(problem.error_units) else None,
        "weight_unit": problem.weight_unit,
        "factor": {
            "upper_triangle": factor.R[_upper(len(factor.R))],
            "projected_targets": factor.Z,
            "residual_squares": factor.rss,
            "ridge": factor.ridge,
            "total_weight": factor.total_weight,
        },
        "output_ridge": growth.ridge,
        "unforgotten_weight": growth.unforgotten_weight,
        "row_hashes": growth.hashes,
        "sharpness": growth.inverse_temperature,
        "platt": growth.platt,
        "provisional_rows": rows and _describe_rows(problem.targets, rows),
    }


def restore(layers: Layers, targets: Targets, fields: Fields) -> Growth:
    n_nodes, n_outputs = layers.n_nodes, targets.n_outputs
    scale = np.full(n_outputs, fields.number("target_scale", positive=True))
    if not fields.is_null("own_scales"):
        scale = fields.array("own_scales", n_outputs, least=5e-324)
    problem = Problem(
        layers.encoding,
        targets,
        target_offset=fields.array("target_offset", n_outputs),
        target_scale=scale,
        intercept=fields.flag("has_intercept"),
        weight_unit=fields.number("weight_unit", positive=True),
        links=len(layers.coef) > n_nodes,
    )
    n_sizes = len(core.calibrated_sizes(n_nodes))
    platt = None if fields.is_null("platt") else fields.array("platt", n_sizes * n_outputs, 7)
    may_scale = targets.n_temperatures and problem.intercept
    fields.require(platt is None or may_scale, "platt", "null")
    fields.require(platt is None or (platt[:, [0, 2, 4, 5, 6]] >= 0).all(), "platt", "well formed")
    growth = Growth(
        problem=problem,
        factor=_restore_factor(fields.section("factor"), problem, n_nodes),
        error_path=fields.array("train_error_path", n_nodes, least=0),
        seed=fields.integer("seed", 0, 2**64 - 1),
        draws_used=fields.array("draws_used", n_nodes, dtype="uint64"),
        hashes=fields.array("row_hashes", SKETCH_SIZE, dtype="uint64"),
        unforgotten_weight=fields.number("unforgotten_weight", positive=True),
        ridge=fields.number("output_ridge"),
        inverse_temperature=fields.array("sharpness", n_sizes * targets.n_temperatures, 2, least=0),
        platt=platt,
        stop_reason=fields.choice("stop_reason", ("max_nodes", "target_error", "rank")),
        solver=fields.choice("solver", core.SOLVERS),
        dtype=fields.choice("dtype", core.Precision.__members__),
        provisional_rows=None
        if fields.is_null("provisional_rows")
        else _restore_rows(problem, fields.section("provisional_rows")),
    )
    draws, hashes = growth.draws_used, growth.hashes
    fields.require((draws[:-1] <= draws[1:]).all(), "draws_used", "sorted")
    fields.require((hashes == smallest_hashes(hashes)).all(), "row_hashes", "distinct and sorted")
    return growth


def _upper(size: int) -> Array:
    return ~np.tri(size, k=-1, dtype=bool)


def _restore_factor(fields: Fields, problem: Problem, n_nodes: int) -> Factor:
    size = problem.intercept + problem.n_links + n_nodes
    n_targets = problem.targets.n_outputs + (
        isinstance(problem.targets, Classes) and not problem.intercept
    )
    triangle = fields.array("upper_triangle", size * (size + 1) // 2)
    # Column-major, as the core returns them: NumPy's sums round by the order in memory.
    R = np.zeros((size, size), order="F")
    R[_upper(size)] = triangle
    return Factor(
        R=R,
        Z=np.asfortranarray(fields.array("projected_targets", size, n_targets)),
        rss=fields.array("residual_squares", n_targets, least=0),
        ridge=fields.number("ridge"),
        total_weight=fields.number("total_weight", positive=True),
    )


def _describe_rows(targets: Targets, rows: Chunk) -> dict[str, Any]:
    section = {"X": rows.X, "y": None, "weights": rows.weights}
    if isinstance(X := rows.X, SparseRows):
        starts, places = X.starts.astype(np.uint64), X.places.astype(np.uint64)
        section |= {"X": None, "sparse": {"starts": starts, "places": places, "values": X.values}}
    if isinstance(targets, Classes):
        section["y"] = targets.coded(None, rows).y.astype(np.uint64)
    elif not isinstance(targets, Reconstruction):
        section["y"] = rows.y.astype(np.float64)
    return section


def _restore_x(fields: Fields, n_columns: int) -> Rows:
    if not fields.is_null("X"):
        return fields.array("X", None, n_columns)
    sparse = fields.section("sparse")
    places, starts = (sparse.array(name, None, dtype="uint64") for name in ("places", "starts"))
    sparse.require((places < n_columns).all(), "places", f"below {n_columns}")
    are_valid = starts[:1].tolist() == [0] and starts[-1] == len(places)
    sparse.require(are_valid and (starts[:-1] <= starts[1:]).all(), "starts", "sorted, from 0")
    parts = sparse.array("values", len(places)), places.astype(np.int64), starts.astype(np.int64)
    return SparseRows.of(csr_array(parts, (len(starts) - 1, n_columns)), ensure_min_samples=0)


def _restore_rows(problem: Problem, fields: Fields) -> Chunk:
    X, targets = _restore_x(fields, problem.encoding.n_columns), problem.targets
    weights = fields.array("weights", len(X), least=0)
    if isinstance(targets, Reconstruction):
        fields.require(fields.is_null("y"), "y", "null")
        return Chunk(X, X, weights)
    if not isinstance(targets, Classes):
        y = fields.array("y", len(X), *targets.shape)
        fields.require(not isinstance(targets, Labels) or np.isin(y, [0, 1]).all(), "y", "0 or 1")
        return Chunk(X, y, weights)
    index = fields.array("y", len(X), dtype="uint64")
    fields.require((index < len(targets.labels)).all(), "y", "indices of classes")
    classes.check_size(fields, "y", len(index), targets.labels.dtype)
    return Chunk(X, targets.labels[index], weights)
