"""Rows as deep trees take them, and what is done to one piece of them.

No function changes its arguments, so a lost worker's steps can be taken again. The loops are in
cpp/growelm/forest/boosting.hpp.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from growelm._base.types import Array, Floats
from growelm._core import core

Outline = tuple[Floats, Floats]  # a tree's features and thresholds
_MAX_COLUMNS, _MAX_OUTPUTS = 64, 5  # that one tree's splits are chosen on


def narrow(values: Array) -> Array:
    return np.asfortranarray(values, np.float32)


class Objective(NamedTuple):
    """The core's name of a loss, and its `LossShape`."""

    name: str
    shape: tuple[Sequence[float], float, float]

    def suited_to(self, rows: "Piece") -> "Objective":
        shape = core.loss_shape(*self, rows.outputs, rows.targets, rows.weights)
        return Objective(self.name, shape)


class Piece(NamedTuple):
    bins: Array
    codes: Array  # for each column of categories: 0 for an unknown one, or else 1 + its code
    targets: Array
    weights: Array
    outputs: Array  # of the model so far
    is_late: Array | bool = False  # whether a row is held back until the trees have been judged
    number: int = 0  # sets its draws apart

    @classmethod
    def joined(cls, parts: Iterable[tuple["Piece", slice | Array]]) -> "Piece":
        """From some rows of each. None of them is late."""
        fields = zip(*([each[rows] for each in piece[:5]] for piece, rows in parts), strict=True)
        return cls._make([*(np.asfortranarray(np.concatenate(each)) for each in fields), False, 0])

    def without_late(self) -> "Piece":
        return self._replace(weights=self.weights * np.logical_not(self.is_late))

    def derivatives(self, objective: Objective, *, of_all: bool = True) -> "Slopes":
        weights = (self if of_all else self.without_late()).weights
        return Slopes(*core.derivatives(*objective, self.outputs, self.targets, weights))

    def moved(self, leaves: Sequence[Array], steps: Sequence[Floats]) -> "Piece":
        """For each tree: the rows' leaves, and the leaves' steps, (m, leaves)."""
        return self._replace(outputs=core.add_steps(self.outputs, leaves, steps))


class Slopes(NamedTuple):
    loss: float  # summed over the rows
    gradient: Array
    curvature: Array

    def by_leaf(self, leaves: Array, n_leaves: int) -> Floats:
        return core.sum_by_leaf(leaves, n_leaves, self.gradient, self.curvature)


class TreePlan(NamedTuple):
    """What one tree's splits are chosen on."""

    columns: list[int]  # of the bins
    outputs: list[int]

    def on_all_columns(self, tree: Outline) -> Outline:
        return np.array([*self.columns, -1.0])[tree[0].astype(np.intp)], tree[1]


class Binning(NamedTuple):
    features: Array  # their places among the encoded ones
    thresholds: Array  # a column for each, padded with infinity

    @classmethod
    def of(cls, sample: Array, places: Sequence[int], max_bins: int) -> "Binning":
        """`sample` has all encoded features. Those that never vary are left out."""
        found = {j: core.find_thresholds(narrow(sample[:, j]), max_bins) for j in places}
        found = {j: own for j, own in found.items() if own}
        longest = max(map(len, found.values()), default=0)
        thresholds = np.full((longest, len(found)), np.inf, np.float32, order="F")
        for column, own in zip(thresholds.T, found.values(), strict=True):
            column[: len(own)] = own
        return cls(np.array(list(found), np.intp), thresholds)

    def bins(self, features: Array) -> Array:
        return core.find_bins(narrow(features[:, self.features]), self.thresholds)

    def plan(
        self, share: float, odds: Floats, n_outputs: int, rng: np.random.Generator
    ) -> TreePlan:
        """With this share of the columns, drawn by their odds."""
        count = int(np.clip(np.ceil(share * len(odds)), 2, _MAX_COLUMNS))
        columns = np.argsort(rng.exponential(size=len(odds)) / odds)[:count]
        outputs = rng.permutation(n_outputs)[:_MAX_OUTPUTS]
        return TreePlan(np.sort(columns).tolist(), outputs.tolist())

    def on_features(self, tree: Outline, values: Floats) -> dict[str, Floats]:
        """The arrays of a `Forest`, for a tree on the bins whose leaves have these values."""
        columns, bins = (each.astype(np.intp) for each in tree)
        return {
            "feature": np.r_[self.features, -1.0][columns],
            "threshold": self.thresholds[bins, columns[columns >= 0]].astype(np.float64),
            "values": values.T,
        }
