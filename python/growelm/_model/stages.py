"""Every smaller network, from one factor."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from growelm._base.types import Floats
from growelm._core import core
from growelm._data.containers import Rows
from growelm._model.fitted import Fitted
from growelm._model.layers import Layers, plain_terms

_MAX_VALUES = 2**24  # held at once


def truncated(fitted: Fitted, n_nodes: int) -> Fitted:
    whole, layers, problem = fitted.growth, fitted.layers, fitted.growth.problem
    n_sizes, targets = len(core.calibrated_sizes(n_nodes)), problem.targets
    growth = replace(
        whole,
        factor=whole.factor.leading(problem.intercept + problem.n_links + n_nodes),
        error_path=whole.error_path[:n_nodes].copy(),
        draws_used=whole.draws_used[:n_nodes].copy(),
        inverse_temperature=whole.inverse_temperature[: n_sizes * targets.n_temperatures].copy(),
        platt=None if whole.platt is None else whole.platt[: n_sizes * targets.n_outputs].copy(),
        stop_reason="max_nodes" if n_nodes < layers.n_nodes else whole.stop_reason,
        provisional_rows=None,
    )
    nodes, solution = layers.nodes.parameters[:, :n_nodes], growth.final_factor().solve()
    return growth.fitted(
        layers.nodes.activation,
        nodes,
        solution,
        layers.dtype,
        layers.background,
        fitted.feature_names,
    )


def staged_outputs(fitted: Fitted, X: Rows, n_threads: int | None) -> Iterator[Floats]:
    """Node i adds q_i·z_i to the outputs, where Q = [1, H]·R⁻¹ and z_i is row i of Z.

    A run of Q's columns is itself the output of a network, with R⁻¹ as its output weights.
    """
    problem, layers, factor = fitted.growth.problem, fitted.layers, fitted.growth.final_factor()
    ones = int(problem.intercept)
    fixed = ones + problem.n_links
    inverse = factor.inverse()
    steps = factor.arrays()[1][:, : problem.targets.n_outputs]
    outputs = np.zeros((len(X), steps.shape[1]))
    run = min(max(_MAX_VALUES // len(X), 4), 96)
    for first in range(0, len(steps), run):
        last = min(first + run, len(steps))
        weights = inverse[: max(last, fixed), first:last]
        nodes = layers.nodes.parameters[:, : len(weights) - fixed]
        terms = plain_terms(layers.nodes.activation, nodes, weights[ones:])
        part = Layers(layers.encoding, terms, weights[0] * ones)
        for column, q in enumerate(part.run("predict", X, n_threads).T.copy(), first):
            outputs = outputs + q[:, None] * steps[column]
            if column >= fixed:
                offsets, scales = fitted.growth.output_units(column + 1 - fixed)
                yield offsets + scales * outputs
