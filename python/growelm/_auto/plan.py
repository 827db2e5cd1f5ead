"""Grows the automatic networks on the folds of a table."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from growelm._auto import recipe
from growelm._auto.folds import Fold, can_judge
from growelm._auto.networks import Fit, Job, Recipe, Run, grow_networks
from growelm._auto.table import TrainingTable
from growelm._base.types import Array
from growelm._data.cells import Text
from growelm._data.containers import Rows
from growelm._data.sources import Chunk
from growelm._features.encoding import GAIN, Encoding
from growelm._features.means import LearnedMeans
from growelm._model.problem import Problem
from growelm._targets import Labels, Targets, Values
from growelm._targets.losses import Loss


def node_budgets(n_networks: int | None, max_nodes: int | None) -> list[tuple[int, int]]:
    """For each network: the most sigmoid nodes, and the most nodes of any kind."""
    if max_nodes is None:
        return [(recipe.MAX_NODES, 2**31)] * (n_networks or recipe.FOLDS)
    count = min(
        n_networks or min(recipe.FOLDS, max(1, max_nodes // recipe.SMALL_NETWORK)), max_nodes
    )
    shares = [(max_nodes + i) // count for i in range(count)]
    return [(min(share, recipe.MAX_NODES_IF_ASKED), share) for share in shares]


class Grown(NamedTuple):
    fit: Fit
    held_features: Array


@dataclass(frozen=True)
class Plan:
    """All that the networks of one average are grown from. Each can be grown apart."""

    table: TrainingTable
    validation: Chunk | None  # encoded rows that validate every network, in place of folds
    validation_cells: list[Rows]  # what the sparse term reads of those
    validation_texts: dict[int, Text]  # their columns of many categories
    targets: Targets
    loss: Loss
    budgets: list[tuple[int, int]]
    read: list[int]  # the features that are kept of the validation rows
    folds: list[Fold]
    takes_trees: bool  # deep ones

    @property
    def shares_validation(self) -> bool:
        return self.folds[0].is_shared

    @cached_property
    def boosts_on_all(self) -> bool:
        """Whether deep trees are boosted on from the average, as the last fold judges them."""
        table, held = self.table, self.folds[-1].held
        can_stop = self.shares_validation or can_judge(table.y[held], table.weights[held])
        has_any = bool(table.flagged or table.encoding.features[:, GAIN].any())  # beside words
        return self.takes_trees and table.is_long and can_stop and has_any

    @property
    def share_of_networks(self) -> float:
        """Of the time for growth. The trees of a short table take only what is left over."""
        return 1 - recipe.SHARE_OF_TREES * self.boosts_on_all

    def means(self, index: int) -> list[LearnedMeans]:
        """Learned anew without this network's validation rows.

        Were those only left out of their own means, the network could still read their targets off
        the other rows' means.
        """
        return (
            self._last_means
            if self.folds[index].informs is self.folds[-1].informs
            else self._means_of(self.folds[index])
        )

    @cached_property
    def _last_means(self) -> list[LearnedMeans]:
        return self._means_of(self.folds[-1])

    def _means_of(self, fold: Fold) -> list[LearnedMeans]:
        weights = self.table.weights * fold.informs
        return [each.learn(weights, fold.parts) for each in self.table.means]

    def rows(self, index: int, *, trains: bool = True) -> tuple[list[Chunk], list[list[Rows]]]:
        """A network's training rows, validation rows and any others; and each input's cells."""
        table, fold, means = self.table, self.folds[index], self.means(index)
        training, *unseen = sides = table.sides(fold)
        sides[0] = training = training if trains else slice(0)
        chunks = [
            table.chunk(training, means, fold.parts),
            *(table.chunk(r, means) for r in unseen),
        ]
        chunks[1] = self.validation or chunks[1]._replace(
            weights=table.weights[fold.held] * fold.weight
        )
        cells = [[each[rows] for rows in sides] for each in table.cells]
        for own, given in zip(cells, self.validation_cells, strict=False):
            own[1] = given
        return chunks, cells

    def problem(self) -> Problem:
        table, targets = self.table, self.targets
        units = np.zeros(targets.n_outputs), np.ones(targets.n_outputs)
        units = self.loss.units(table.y, table.weights) if isinstance(targets, Values) else units
        return Problem(Encoding.as_given(len(table.encoding.features)), targets, *units)

    @property
    def quota(self) -> int:
        """Of one network's validation rows, for the intervals."""
        return recipe.MAX_ROWS_FOR_INTERVALS // (1 if self.shares_validation else len(self.folds))

    def grow(self, networks: range, run: Run) -> list[Grown | None]:
        table, validation, problem = self.table, self.validation, self.problem()
        y, held_features = table.y, dict[int, Array]()

        def job(index: int) -> Job:
            fold, (most_sigmoids, most_nodes) = self.folds[index], self.budgets[index]
            chunks, cells = self.rows(index)
            held_features[index] = chunks[1].X[: self.quota, self.read]
            most_sigmoids = min(most_sigmoids, len(y))  # no use for more than rows
            units = len(validation.y) if validation else table.splitting.units(fold.held, len(y))
            parts = list(map(problem.rows, chunks))
            inputs = list(zip(table.inputs, cells, strict=True))
            return Job(index, parts, not validation, units, most_sigmoids, most_nodes, inputs)

        # Calibration passes over all validation outputs a few dozen times.
        folds = [self.folds[index] for index in networks]
        n_held = sum(len(validation.y if validation else np.r_[fold.held]) for fold in folds)
        n_outputs = n_held * problem.targets.n_outputs
        run = run.shortened(n_outputs * recipe.SECONDS_TO_CALIBRATE_AN_OUTPUT)
        at_once = run.threads if table.is_long or table.features is None else len(networks)
        fits = grow_networks(self.recipe(), job, networks, at_once, run, problem.error_unit)
        return [fit and Grown(fit, held_features[i]) for i, fit in zip(networks, fits, strict=True)]

    def recipe(self) -> Recipe:
        y, names = self.table.y, dict[str, Any](first_loss="squared_hinge", loss="log_loss")
        if isinstance(self.targets, Labels):
            names = {"first_loss": "hinge_of_labels", "loss": "logistic"}
        elif isinstance(self.targets, Values):
            names = self.loss.options(y, self.table.weights)
        effort = recipe.EFFORT_ON_QUANTILES if len(self.loss.link.rising) > 1 else 1.0
        are_few = sum(most for _, most in self.budgets) <= 2 * recipe.SMALL_NETWORK
        return Recipe(
            **names,
            plain_features=self.table.plain_features if np.ptp(y, axis=0).any() else [],
            signs=self.table.signs,
            effort=recipe.EFFORT_ON_FEW_NODES if are_few else effort,
            n_networks=len(self.budgets),
        )
