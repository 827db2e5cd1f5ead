"""Platt scaling for a classifier that has a rare class or label.

Least squares pulls a rare class's output towards −1, so that it seldom wins however well it ranks
the rows. A slope and a bias for each output turn the outputs into logits.
"""

import operator
from dataclasses import replace
from functools import partial

import numpy as np

from growelm._base.types import Floats
from growelm._core import core
from growelm._data.sources import Chunk, Source
from growelm._fit.sketch import SKETCH_SIZE
from growelm._model.fitted import Fitted, Growth
from growelm._model.layers import Layers, batches
from growelm._targets import Classes, Labels, Targets

_RARE = 0.49  # of the share that each class would have if all were alike
_ROWS_OF_THE_RAREST, _MAX_ROWS, _MAX_CELLS = 100, 2**16, 2**24


def sample_size(growth: Growth) -> int:
    """How many rows the scaling should rest on. 0 if the outputs need none, or can take no bias."""
    problem, factor = growth.problem, growth.factor
    if not (isinstance(problem.targets, Classes | Labels) and problem.intercept):
        return 0
    shares, m = (1 + factor.Z[0] / factor.R[0, 0]) / 2, problem.targets.n_outputs
    is_softmax = isinstance(problem.targets, Classes) and m > 1
    shares = shares if is_softmax else np.r_[shares, 1 - shares]
    shares = shares[shares > 1e-7]  # a class may be announced, and have no rows
    if shares.min() * (len(shares) if is_softmax else 2) >= _RARE:
        return 0
    width = len(factor.R) + 4 * m + min(len(problem.encoding.features), 256)
    wanted = 2 ** int(np.ceil(np.log2(_ROWS_OF_THE_RAREST / shares.min()) + 1e-3))
    return max(min(wanted, _MAX_ROWS, _MAX_CELLS // width), SKETCH_SIZE)


def platt_scaling(
    growth: Growth,
    activation: str,
    nodes: Floats,
    sample: Chunk,
    batch_weight: float,
    earlier: Floats | None,
    threads: int,
) -> Floats | None:
    """See cpp/growelm/outputs/platt.hpp."""
    if len(sample.X) == 0:
        return earlier
    problem, table = growth.problem, np.empty((0, 7))
    if earlier is not None:
        # Earlier rows were scored by an earlier network, so they fade as the stream grows.
        fading = max(1 - batch_weight / growth.factor.total_weight, 1e-3) ** 3
        table = earlier * np.repeat([1, fading], [2, 5])
    columns = np.hstack([np.zeros((len(nodes), problem.n_links)), nodes])
    return core.platt_scaling(
        growth.final_factor(),
        activation,
        columns,
        problem.rows(sample),
        batch_weight,
        table,
        threads,
    )


def training_error(fitted: Fitted, source: Source) -> float:
    """The share of the weight that is misclassified."""
    targets = fitted.head.targets
    if isinstance(targets, Classes):  # the source holds indices
        targets = replace(targets, labels=np.arange(len(targets.labels)))
    wrong, total = source.reduce(partial(_weight_wrong, fitted.layers, targets), operator.add)
    return float(wrong / total)


def _weight_wrong(layers: Layers, targets: Targets, chunk: Chunk, threads: int) -> Floats:
    sums = np.zeros(2)
    weights = np.ones(len(chunk.X)) if chunk.weights is None else chunk.weights
    for part in batches(len(chunk.X), chunk.X.shape[1] + targets.n_outputs):
        if (counts := weights[part] > 0).any():
            outputs = layers.run("predict", chunk.X[part][counts], threads)
            error = targets.error(outputs, chunk.y[part][counts], weights[part][counts])
            sums += weights[part].sum() * np.array([error, 1])
    return sums
