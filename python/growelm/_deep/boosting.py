"""Gradient boosting on all rows: a weight for each category, and then deep trees.

A round grows a few trees side by side, each on its own importance sample of all pieces. Every piece
then sums its gradients by leaf, and the totals give the leaves' values. Only samples, trees and
sums pass between workers.
"""

import operator
import time
from dataclasses import dataclass, field
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from growelm._base.types import Array, Floats
from growelm._core import core
from growelm._deep.pieces import Binning, Objective, Outline, Piece, Slopes, TreePlan
from growelm._deep.workers import Workers

_RATE, _DECAY = 0.25, 0.7  # of each tree; it decays after a round that validation rejects
_SHARES_OF_COLUMNS = 1, 0.7, 0.45, 0.2  # of each tree in a round
_MAX_BYTES_OF_A_SAMPLE = 2**24  # a row takes 16, and 2 for each column
_RIDGE, _DOUBT = 3.0, 2.0  # as `newton_steps` takes them
# A gain counts if it is that of so many validation rows, or a hundredth of the loss. The trees end
# when so many rounds together have none, or two if those are the first.
_ROWS_TO_GAIN, _PATIENCE = 20, 4
_RIDGES, _MAX_STEP = [2.0**power for power in range(-3, 9)], 4  # of categories
_NO_LOSS = 1e-12  # a row's, as the targets are of unit size


class Start(NamedTuple):
    """All that boosting needs beside the pieces."""

    objective: Objective
    binning: Binning
    held: Piece  # the validation rows, with outputs from before any network saw them
    n_codes: list[int]  # for each column of categories
    seed: tuple[int, ...]
    room: int  # for splits
    cap: str  # the reason to stop, when that runs out


@dataclass
class Boosted:
    held: Piece
    trees: list[dict[str, Floats]] = field(default_factory=list)
    categories: dict[int, Floats] = field(default_factory=dict)  # by column of codes: (codes, m)
    stop: str = "validation"


Shard = list[tuple[Piece, Slopes]]  # what one worker holds


class Booster:
    """`shards` are the workers' results, and each is a list of pieces."""

    def __init__(self, start: Start, shards: list[Any], workers: Workers, deadline: float) -> None:
        self._start, self._workers, self._deadline = start, workers, deadline
        self._objective, self._room = start.objective.suited_to(start.held), start.room
        self._rng, self._found = np.random.default_rng(start.seed), Boosted(start.held)
        self._rate, self._to_gain = _RATE, 1 - min(_ROWS_TO_GAIN / len(start.held.weights), 0.01)
        # For each column: the splits that it got, times their trees' columns; and those trees.
        self._splits, self._chances = np.ones((2, len(start.binning.features)))
        self._rules: dict[str, Any] = {"objective": self._objective, "of_all": False}
        self._shards = workers.map(_started, shards, **self._rules)
        self._n_rows, self._n_late = np.sum(workers.get(workers.map(_count, self._shards)), axis=0)

    def run(self) -> Boosted:
        found = self._found
        columns = range(len(self._start.n_codes))
        ridges = [self._weigh_categories(column, None) for column in columns]
        before, shards, losses = found.held, self._shards, [self._loss(found.held)]
        while losses[-1] > _NO_LOSS * len(before.weights) and self._add_round(losses[-1]):
            losses.append(self._loss(found.held))
            if len(losses) > 2 and losses[-1] > self._to_gain * losses[-1 - _PATIENCE :][0]:
                break
        if losses[-1] > self._to_gain * losses[0]:
            found.held, found.trees, self._shards = before, [], shards
        if self._n_late == 0 or not (found.trees or any(ridges)):
            return found
        # The late rows join, for as many more rounds as they are more rows.
        self._rules["of_all"], share = True, min(self._n_late / self._n_rows, 1)
        self._move([None] * len(self._shards), [])
        for column in filter(ridges.__getitem__, columns):
            self._weigh_categories(column, ridges[column])
        for _ in range(round(share * len(found.trees) / len(_SHARES_OF_COLUMNS))):
            self._add_round(None)
        return found

    def _loss(self, held: Piece) -> float:
        return held.derivatives(self._objective).loss

    def _is_late(self) -> bool:
        if is_late := time.perf_counter() > self._deadline:
            self._found.stop = "time_limit"
        return is_late

    def _move(self, routes: list[Any], steps: Any) -> None:
        self._shards = self._workers.map(_moved, self._shards, routes, steps=steps, **self._rules)

    def _totals(self, routes: list[Any]) -> list[Any]:
        return self._workers.map(operator.attrgetter("sums"), routes)

    def _weigh_categories(self, column: int, ridge: float | None) -> float | None:
        """One Newton step. Without a ridge, it finds that which validates best, if any gains."""
        if self._is_late():
            return None
        workers, found, size = self._workers, self._found, self._start.n_codes[column]
        routes = workers.map(_by_code, self._shards, column=column, size=size)
        gradient, curvature, _ = np.split(_added(workers.get(self._totals(routes)))[0], 3)
        weights = found.categories.get(column, np.zeros((size, len(gradient))))

        def steps(ridge: float) -> Floats:
            own = -(gradient[:, 1:] + ridge * weights.T) / (curvature[:, 1:] + ridge)
            return np.pad(own.clip(-_MAX_STEP, _MAX_STEP), ((0, 0), (1, 0)))  # none if unknown

        if ridge is None:
            held = found.held
            tries = {each: held.moved([held.codes[:, column]], [steps(each)]) for each in _RIDGES}
            ridge = min(tries, key=lambda each: self._loss(tries[each]))
            if not self._loss(tries[ridge]) < self._to_gain * self._loss(held):
                return None
            found.held = tries[ridge]
        found.categories[column] = weights + steps(ridge)[:, 1:].T
        self._move(routes, [steps(ridge)])
        return ridge

    def _add_round(self, to_beat: float | None) -> bool:
        """Whether there was time and room. A round is dropped unless it beats this loss."""
        workers, found, binning = self._workers, self._found, self._start.binning
        if self._is_late() or len(binning.features) == 0:
            return False
        odds = (self._splits / self._chances) ** 2
        plans = [
            binning.plan(each, odds, found.held.outputs.shape[1], self._rng)
            for each in _SHARES_OF_COLUMNS
        ]
        size = self._n_rows * (16 + 2 * np.mean([len(plan.columns) for plan in plans]))
        share = min(1, _MAX_BYTES_OF_A_SAMPLE / size)
        seed = int(self._rng.integers(2**62))
        drawn = workers.map(_drawn, self._shards, plans=plans, share=share, seed=seed)
        samples = [workers.map(operator.itemgetter(k), drawn) for k in range(len(plans))]
        thresholds = [binning.thresholds[:, plan.columns] for plan in plans]
        trees = workers.map(_grown, samples, plans, thresholds)
        routes = workers.map(_routed, self._shards, trees=trees)
        (valued,) = workers.map(_valued, [self._totals(routes)], trees=trees, rate=self._rate)
        steps, outlines, values = workers.get(valued)
        if (n_splits := sum(len(cuts) for _, cuts in outlines)) > self._room:
            found.stop = self._start.cap if to_beat else found.stop
            return False
        for plan, (columns, _) in zip(plans, outlines, strict=True):
            uses = np.bincount(columns[columns >= 0].astype(int), minlength=len(odds))
            self._splits += uses * len(plan.columns)
            self._chances[plan.columns] += 1
        if to_beat:
            held = found.held
            held = held.moved([core.find_leaves(tree, held.bins) for tree in outlines], values)
            if not self._loss(held) < to_beat:
                self._rate *= _DECAY
                return True
            found.held, self._rules["objective"] = held, self._objective.suited_to(held)
        found.trees += map(binning.on_features, outlines, values)
        self._room -= n_splits
        self._move(routes, steps)
        return True


class _Routes(NamedTuple):
    leaves: list[list[Array]]  # by piece, and then by tree
    sums: list[Floats]  # by tree, over all pieces

    @classmethod
    def of(cls, shard: Shard, leaves: list[list[Array]], sizes: list[int]) -> "_Routes":
        each = (
            map(slopes.by_leaf, own, sizes) for (_, slopes), own in zip(shard, leaves, strict=True)
        )
        return cls(leaves, _added(each))


def _added(lists: Any) -> list[Floats]:
    return reduce(lambda first, second: list(map(operator.add, first, second)), map(list, lists))


def _started(pieces: list[Piece], objective: Objective, of_all: bool) -> Shard:
    return [(piece, piece.derivatives(objective, of_all=of_all)) for piece in pieces]


def _count(shard: Shard) -> tuple[int, int]:
    n_late = sum(int(np.count_nonzero(piece.is_late)) for piece, _ in shard)
    return sum(len(piece.weights) for piece, _ in shard) - n_late, n_late


def _moved(shard: Shard, routes: _Routes | None, steps: list[Floats], **rules: Any) -> Shard:
    leaves = routes.leaves if routes else [[]] * len(shard)
    pieces = [piece.moved(own, steps) for (piece, _), own in zip(shard, leaves, strict=True)]
    return _started(pieces, **rules)


def _by_code(shard: Shard, column: int, size: int) -> _Routes:
    return _Routes.of(shard, [[piece.codes[:, column]] for piece, _ in shard], [size + 1])


def _routed(shard: Shard, trees: list[Outline]) -> _Routes:
    leaves = [[core.find_leaves(tree, piece.bins) for tree in trees] for piece, _ in shard]
    return _Routes.of(shard, leaves, [len(cuts) + 1 for _, cuts in trees])


def _drawn(shard: Shard, plans: list[TreePlan], share: float, seed: int) -> list[dict[int, Any]]:
    """For each tree, a sample of each piece, by its number."""
    samples = {
        piece.number: core.draw_samples(piece.bins, *slopes[1:], plans, share, seed + piece.number)
        for piece, slopes in shard
    }
    return [{number: each[k] for number, each in samples.items()} for k in range(len(plans))]


def _grown(by_shard: list[dict[int, Any]], plan: TreePlan, thresholds: Array) -> Outline:
    """The same tree, wherever the pieces lie."""
    by_number = {number: sample for shard in by_shard for number, sample in shard.items()}
    samples = [by_number[number] for number in sorted(by_number)]
    bins, sums = (np.concatenate([a.T for a in each]).T for each in zip(*samples, strict=True))
    return plan.on_all_columns(core.grow_greedy(bins, sums, thresholds, _RIDGE))


def _valued(sums: list[list[Floats]], trees: list[Outline], rate: float) -> tuple[Any, ...]:
    """By tree: the steps of its leaves; and the pruned tree, with its values."""
    found = (
        core.newton_steps(*each, _RIDGE, _DOUBT) for each in zip(trees, _added(sums), strict=True)
    )
    steps, outlines, values = zip(*found, strict=True)
    return [rate * each for each in steps], outlines, [rate * each for each in values]
