"""What a model remembers of twins, whose like may or may not come again.

The networks were validated with each cluster kept together, so they serve new clusters. What they
miss is then fitted by terms that add little away from their own rows: a weight for each id, and an
average of many randomised trees, which mostly cancel where no training row is near.
"""

from dataclasses import replace

import numpy as np

from growelm._auto import recipe
from growelm._auto.average import Average
from growelm._auto.calibration import Calibration, ValidationRows
from growelm._auto.depth import Deepening
from growelm._auto.networks import Run
from growelm._base.types import Array, Floats
from growelm._core.threads import map_in_threads
from growelm._data.sources import Chunk
from growelm._deep.pieces import Objective, Piece, narrow
from growelm._deep.randomised import Randomised
from growelm._model.layers import on_features
from growelm._model.terms import Forest

_STEPS, _RIDGE, _MAX_STEP = 6, 0.02, 2  # of Newton's method for the ids
# The trees get the factor that best serves known clusters, among those that raise the loss on new
# ones by no more than a share. It grows with the root of a cluster's size: large ones recur.
_FACTORS, _MAX_COST = (0.5, 0.7, 0.85, 1, 1.05, 1.1, 1.2, 1.5, 2), 0.17
_ONE_IN = 12  # rows stands for a known cluster's new row


def remembering(average: Average, deep: Deepening, run: Run) -> Average:
    table, problem, sparse = deep.table, deep.cutter.problem, average.sparse
    offset, scale = average.loss.output_units(problem.target_offset, problem.target_scale)
    chunk, known = (
        Chunk(table.encoded(slice(None)), table.y, table.weights),
        table.encoding.categories,
    )
    outputs = on_features(average.layers).run("predict", chunk.X, run.threads)
    outputs = (outputs + sparse.sums(slice(None)) - offset) / scale
    n_clusters = table.splitting.units(slice(None), len(table.y))
    ids = [k for j, k in table.flagged.items() if 2 * len(known[j] or ()) >= n_clusters]
    rows = deep.cutter.piece(chunk, outputs, [table.cells[k] for k in ids])
    objective = deep.objective.suited_to(rows)
    for k, slots in zip(ids, rows.codes.T, strict=True):
        weights = _weights_of_ids(rows, slots, objective)
        rows = rows._replace(outputs=narrow(rows.outputs + weights[slots]))
        sparse = sparse.with_categories(table, {table.inputs[k]: weights[1:]}, scale)
    return _with_trees(average._replace(sparse=sparse), deep, rows, objective, scale, run)


def _weights_of_ids(rows: Piece, slots: Array, objective: Objective) -> Floats:
    weights = np.zeros((slots.max() + 1, rows.outputs.shape[1]))
    for _ in range(_STEPS):
        now = rows._replace(outputs=narrow(rows.outputs + weights[slots])).derivatives(objective)
        gradient, curvature = (
            np.array([np.bincount(slots, x) for x in each.T]).T for each in now[1:]
        )
        step = (gradient + _RIDGE * weights) / (curvature + _RIDGE)
        weights[1:] -= step[1:].clip(-_MAX_STEP, _MAX_STEP)
    return weights


def _with_trees(
    average: Average, deep: Deepening, rows: Piece, objective: Objective, scale: Floats, run: Run
) -> Average:
    """One forest without each network's validation rows shows what the trees cost new clusters."""
    binning, layers, held = deep.cutter.binning, average.layers, average.held
    if len(binning.features) == 0 or held.rows is None:
        return average
    lates = [~deep.plan.folds[k].informs for k in deep.fits]

    knowns = [(np.arange(len(each)) % _ONE_IN == k) & ~each for k, each in enumerate(lates)]

    def forest(k: int) -> Randomised | None:
        own = rows._replace(is_late=lates[k] | knowns[k]) if k < len(lates) else rows
        return Randomised.grown(own, binning, objective, (run.seed, 4, k), run.deadline)

    found = map_in_threads(forest, range(len(lates) + recipe.FOLDS), run.threads)
    if len(forests := list(filter(None, found))) < len(found):
        return average._replace(record=replace(average.record, stop_reason="time_limit"))
    added = np.zeros(rows.outputs.shape)
    for is_late, each in zip(lates, forests, strict=False):
        added[is_late] = each.outputs[is_late] * scale
    scores = Calibration(np.ones(len(scale)), np.zeros(len(scale)), average.head).scores
    size = len(rows.weights) / deep.table.splitting.units(slice(None), len(rows.weights))
    most = (1 + _MAX_COST * size**0.5) * scores(held.evaluated, average.loss)[1]
    trials: list[tuple[float, float, ValidationRows, float, float]] = []
    known = Piece.joined((rows, each) for each in knowns)
    theirs = np.vstack([each.outputs[own] for own, each in zip(knowns, forests, strict=False)])
    for factor in _FACTORS:
        outputs = held.evaluated.outputs + factor * added[held.rows]
        error, loss = scores(evaluated := held.evaluated._replace(outputs=outputs), average.loss)
        if loss <= most or not trials:
            moved = known._replace(outputs=narrow(known.outputs + factor * theirs))
            trials.append((moved.derivatives(objective).loss, factor, evaluated, error, loss))
    _, factor, evaluated, error, loss = min(trials, key=lambda each: each[0])
    each = (
        own.refitted(binning, objective, factor / recipe.FOLDS) for own in forests[len(lates) :]
    )
    trees = [tree for own in each for tree in own if len(tree["threshold"])]
    earlier = [term for term in layers.terms if isinstance(term, Forest)]
    size = sum(len(tree["threshold"]) for tree in trees)
    if not 0 < size <= deep.room - sum(term.n_nodes for term in earlier):
        return average
    parts = [term.arrays for term in [*earlier, Forest.sum_of(trees).scaled(scale)]]
    joined = Forest.sum_of([{name: own[name] for name in trees[0]} for own in parts]).scaled(1)
    return average._replace(
        layers=layers.changed(
            terms=[*(each for each in layers.terms if each not in earlier), joined]
        ),
        record=replace(average.record, error=error, loss=loss),
        held=held._replace(evaluated=evaluated),
    )
