"""What deep trees add to the average of the networks, and what short and long tables share."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from growelm._auto import recipe
from growelm._auto.networks import averaged
from growelm._auto.plan import Grown, Plan
from growelm._auto.sparse_inputs import Input
from growelm._base.types import Array, Floats
from growelm._data.sources import Chunk
from growelm._deep.pieces import Binning, Objective, Piece, narrow
from growelm._model.layers import Layers
from growelm._model.problem import Problem
from growelm._targets import Classes, Labels

_BINS_OF_LONG, _BINS_OF_SHORT, _ROWS_TO_A_BIN = 2048, 512, 8
_FAR = 1e9  # its square fits in float32
_MAX_FEATURES = 128  # that are binned, at two bytes a row


@dataclass(frozen=True)
class Depth:
    """In the core's units: outputs = factor · the networks' + shift + the trees' + the weights'."""

    held: dict[int, Array] = field(default_factory=dict)  # each network's, on its validation rows
    trees: list[dict[str, Floats]] = field(default_factory=list)
    categories: dict[Input, Floats] = field(default_factory=dict)  # weights, (codes, m)
    factor: float = 1.0
    shift: Floats | float = 0.0
    stops: frozenset[str] = frozenset()


class Cutter(NamedTuple):
    """Makes pieces of encoded rows."""

    problem: Problem
    binning: Binning

    def piece(self, rows: Chunk, outputs: Array, codes: list[Any], **more: Any) -> Piece:
        problem, (X, y, weights) = self.problem, rows
        if isinstance(problem.targets, Classes):
            y = y[:, None] == np.arange(len(problem.targets.labels))[-problem.targets.n_outputs :]
        elif not isinstance(problem.targets, Labels):
            y = ((y - problem.target_offset) / problem.target_scale).clip(-_FAR, _FAR)
        slots = np.empty((len(y), len(codes)), np.int32, order="F")
        for slot, own in zip(slots.T, codes, strict=True):
            slot[:] = np.fmax(np.ravel(own), -1) + 1
        floats = narrow(y), narrow(np.asarray(weights)), narrow(outputs)
        return Piece(self.binning.bins(X), slots, *floats, **more)


class Deepening:
    def __init__(self, plan: Plan, grown: list[Grown | None]) -> None:
        self.plan, self.table, options = plan, plan.table, plan.recipe()
        self.fits = {index: each.fit for index, each in enumerate(grown) if each}
        self.objective = Objective(options.loss, (options.parameters, 1, 1))
        # Trees that read no monotone feature break no constraint.
        self._plain = np.array([j for j in options.plain_features if not options.signs[j]], np.intp)
        allowed = sum(most for _, most in plan.budgets)
        by_nodes = allowed - sum(fit.n_nodes for fit in self.fits.values())
        by_size = recipe.MAX_BYTES_OF_TREES // (12 + 4 * plan.targets.n_outputs)
        # The most splits, and what `stop_reason_` says if they run out.
        self.room, self.cap = min((by_nodes, "max_nodes"), (by_size, "size_limit"))

    @cached_property
    def networks(self) -> Layers:
        """Their average, but for the sparse term."""
        m = self.plan.targets.n_outputs
        return averaged(list(self.fits.values()), self.table.encoding, np.zeros(m), np.ones(m))

    @cached_property
    def cutter(self) -> Cutter:
        """Of too many features, it bins those on which the networks lean most."""
        table, places = self.table, self._plain
        if len(places) > _MAX_FEATURES:
            terms, n_features = self.networks.terms, self.networks.n_features
            sizes = sum(each.importances((each.coef**2).sum(axis=1), n_features) for each in terms)
            ranks = np.argsort(-np.asarray(sizes)[places], kind="stable")
            places = np.sort(places[ranks[:_MAX_FEATURES]])
        n_bins = _BINS_OF_LONG if table.is_long else _BINS_OF_SHORT
        rows = np.r_[: min(n_bins * _ROWS_TO_A_BIN, len(table.y)), table.rare_rows]
        return Cutter(self.plan.problem(), Binning.of(table.encoded(rows), places.tolist(), n_bins))
