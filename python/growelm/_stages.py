"""The outputs of every smaller network, from one factor."""

from collections.abc import Iterator

import numpy as np

from growelm._growth import Grown
from growelm._network import Network
from growelm._types import Array, Floats

_MOST_VALUES = 2**24  # held at once


def staged_outputs(grown: Grown, X: Array, n_threads: int | None) -> Iterator[Floats]:
    """Node i adds q_i·z_i to the outputs, where Q = [1, H]·R⁻¹ and z_i is row i of Z.

    A run of Q's columns is itself the output of a network, with R⁻¹ as its output weights.
    """
    problem, ones = grown.problem, int(grown.problem.intercept)
    factor = grown.reduced.factor(problem, grown.ridge)
    inverse = factor.inverse()
    steps = factor.arrays()[1][:, : problem.n_outputs] * problem.target_scale
    outputs = np.tile(problem.target_offset, (len(X), 1))
    run = min(max(_MOST_VALUES // len(X), 4), 96)
    for first in range(0, len(steps), run):
        last = min(first + run, len(steps))
        weights = inverse[:last, first:last]
        part = Network._build(
            problem.encoding,
            problem.activation,
            grown.nodes[:, : last - ones],
            weights[ones:],
            weights[0] * ones,
        )
        for column, q in enumerate(part._predict_numbers(X, n_threads).T.copy(), first):
            outputs = outputs + q[:, None] * steps[column]
            if column >= ones:
                yield outputs.copy()
