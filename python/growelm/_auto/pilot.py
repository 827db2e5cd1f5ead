"""Two small networks, each validated on the other's rows. They answer a question cheaply."""

from typing import NamedTuple

import numpy as np

from growelm._auto import recipe
from growelm._auto.networks import Job, Recipe, Run, averaged, grow_networks
from growelm._auto.table import TrainingTable
from growelm._base.types import Array, Floats
from growelm._data.sources import Chunk
from growelm._features.encoding import Encoding
from growelm._model.layers import Layers
from growelm._model.problem import Problem
from growelm._targets import Values
from growelm._targets.losses import Loss


class Pilot(NamedTuple):
    layers: Layers  # their average, in the loss's own units
    outputs: Floats  # likewise, from the network that held each row back
    predictions: Floats  # those in y's units


def pilot(
    rows: Chunk,
    parts: Array,
    encoding: Encoding,
    loss: Loss,
    run: Run,
    plain: list[int] | None = None,
) -> Pilot | None:
    """Rows that belong together share a part. None if the rows or the time are too few."""
    X, y, weights = map(np.asarray, rows)
    weights = weights / weights.mean()
    halves = [np.flatnonzero(parts % 2 == half) for half in (0, 1)]
    if min(map(len, halves)) < recipe.MIN_ROWS_OF_A_PILOT or run.seconds < 0:
        return None
    problem = Problem(encoding, Values(y.shape[1:]), *loss.units(y, weights))
    sides = [problem.rows(Chunk(X[half], y[half], weights[half])) for half in halves]

    def job(index: int) -> Job:
        own = [sides[1 - index], sides[index]]
        return Job(index, own, True, len(halves[index]), *recipe.PILOT_BUDGET)

    features = range(X.shape[1]) if plain is None else plain
    options = Recipe(
        **loss.options(y, weights),
        plain_features=features,
        signs=np.zeros(X.shape[1]),
        n_networks=2,
    )
    fits = list(filter(None, grow_networks(options, job, range(2), 2, run._replace(report=None))))
    if len(fits) < 2:
        return None
    outputs, m = np.empty(y.shape), y.shape[1]
    for half, fit in zip(halves, fits, strict=True):
        outputs[half] = fit.validation_outputs
    offset, scale = loss.output_units(problem.target_offset, problem.target_scale)
    layers = averaged(fits, encoding, np.zeros(m), np.ones(m))
    return Pilot(layers, outputs, loss.link(offset + scale * outputs))


def pilot_on(
    table: TrainingTable, rows: Array, loss: Loss, run: Run, parts: Array | None = None
) -> Floats | None:
    """The predictions for these rows of the table."""
    chunk = table.chunk(
        rows, [each.learn(table.weights, table.parts) for each in table.means], table.parts
    )
    encoding, parts = (
        Encoding.as_given(chunk.X.shape[1]),
        table.parts[rows] if parts is None else parts,
    )
    found = pilot(
        chunk, parts, encoding, loss, run.share(recipe.SHARE_OF_PILOTS), table.plain_features
    )
    return found and found.predictions
