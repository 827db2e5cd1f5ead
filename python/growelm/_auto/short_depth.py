"""The deep trees of a short table, whose networks each have their own fold.

Boosting goes on from each network whose boxes ran out. Then randomised trees are blended in, if the
folds together show a gain.
"""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from growelm._auto.depth import Deepening, Depth
from growelm._auto.networks import Run
from growelm._base.types import Array, Floats
from growelm._core.threads import map_in_threads
from growelm._data.sources import Chunk
from growelm._deep.boosting import Boosted, Booster, Start
from growelm._deep.pieces import Objective, Piece, narrow
from growelm._deep.randomised import Blend, Randomised
from growelm._deep.workers import Workers
from growelm._targets import Values

_MIN_ROWS_FOR_RANDOMISED = 500
# A blend must gain this share of the loss, with this z statistic. After each batch of folds it is
# given up if it falls short of that course by so many deviations of what is still to come.
_PRIOR_ROWS = 2  # for a blend that changes nothing
_MIN_GAIN, _SURE, _FUTILE = 0.01, 3.0, 1.3


class _Trial(NamedTuple):
    forest: Randomised
    objective: Objective
    held: Piece  # with the network's outputs
    outputs: Array  # the forest's, on those rows


class ShortDeepening(Deepening):
    def here(self, run: Run) -> Depth:
        capped = [index for index, fit in self.fits.items() if "trees" in fit.capped]
        if not self.plan.takes_trees:
            return Depth(stops=frozenset([self.cap] if capped else []))
        held: dict[int, Array] = {k: fit.validation_outputs for k, fit in self.fits.items()}
        boost = partial(self._continued, run, self.room // max(len(capped), 1))
        found = dict(zip(capped, map_in_threads(boost, capped, run.threads), strict=True))
        depth = Depth(
            held | {index: each.held.outputs for index, each in found.items()},
            [_scaled(tree, 1 / len(held)) for each in found.values() for tree in each.trees],
            stops=frozenset(each.stop for each in found.values()),
        )
        room = self.room - sum(len(tree["threshold"]) for tree in depth.trees)
        is_left = self.table.has_twins or len(self.table.y) < _MIN_ROWS_FOR_RANDOMISED
        if is_left or room == 0 or run.seconds < 0:
            return depth
        return self._blended(depth, room, run) if len(self.cutter.binning.features) else depth

    def _pieces(self, index: int) -> tuple[Piece, Piece]:
        """All of a network's rows, of which only those for training are not late; and the held."""
        chunks = self.plan.rows(index)[0]
        rows = Chunk(*map(np.concatenate, zip(*chunks, strict=True)))
        first, count = len(chunks[0].y), len(chunks[1].y)
        is_late = np.arange(len(rows.y)) >= first
        piece = self.cutter.piece(rows, self.fits[index].outputs, [], is_late=is_late)
        held = Piece.joined([(piece, slice(first, first + count))])
        return piece.without_late() if self.plan.validation else piece, held

    def _continued(self, run: Run, room: int, index: int) -> Boosted:
        rows, held = self._pieces(index)
        start = Start(
            self.objective, self.cutter.binning, held, [], (run.seed, 2, index), room, self.cap
        )
        # The late rows do not join: the network's last solve has fitted them already.
        rows = rows.without_late()._replace(is_late=False)
        return Booster(start, [[rows]], Workers(1), run.deadline).run()

    def _trial(self, depth: Depth, run: Run, index: int) -> _Trial | None:
        rows, held = self._pieces(index)
        held = held._replace(outputs=narrow(depth.held[index]))
        objective, rows = self.objective.suited_to(held), rows._replace(outputs=0 * rows.outputs)
        constant = Blend.of(rows.without_late(), [], objective, 0).shift
        rows = rows._replace(outputs=narrow(rows.outputs + constant))
        seed, first = (run.seed, 3, index), np.argmax(rows.is_late)
        if forest := Randomised.grown(rows, self.cutter.binning, objective, seed, run.deadline):
            return _Trial(forest, objective, held, forest.outputs[first:][: len(held.weights)])
        return None

    def _blended(self, depth: Depth, room: int, run: Run) -> Depth:
        indices, trials = list(self.fits), list[_Trial]()
        while batch := indices[len(trials) :][: len(trials) or 1]:
            found = map_in_threads(
                partial(self._trial, depth, run), batch, min(run.threads, len(batch))
            )
            if not all(found):
                return replace(depth, stops=depth.stops | {"time_limit"})
            trials += found
            share = len(trials) / len(indices)
            if not (blend := self._judged(trials, share)):
                return depth
            if sum(len(cuts) for each in trials for _, cuts in each.forest.trees) > room * share:
                return replace(depth, stops=depth.stops | {self.cap})
        assert blend
        factor, of_trees = 1 + blend.factors[0], blend.factors[1]
        trees, held = [_scaled(tree, factor) for tree in depth.trees], {}
        for index, (forest, objective, rows, outputs) in zip(indices, trials, strict=True):
            trees += forest.refitted(self.cutter.binning, objective, of_trees / len(trials))
            held[index] = factor * rows.outputs + of_trees * outputs + blend.shift
        return Depth(held, trees, {}, factor, blend.shift, depth.stops)

    def _judged(self, trials: list[_Trial], share: float) -> Blend | None:
        """A likelihood-ratio test against the networks, rescaled. `share` of the folds are in."""
        _, objectives, pieces, outputs = zip(*trials, strict=True)
        if self.plan.validation:  # all met the same rows, so the averages are judged
            mean = np.mean([each.outputs for each in pieces], axis=0)
            held, part, seen = (
                pieces[0]._replace(outputs=narrow(mean)),
                np.mean(outputs, axis=0),
                1.0,
            )
        else:
            held = Piece.joined((each, slice(None)) for each in pieces)
            part, seen = np.concatenate(outputs), share
        _, gradient, curvature = held.derivatives(objectives[0])
        dispersion = (np.square(gradient).sum() + 1e-12) / (curvature.sum() + 1e-12)
        # A few rows that are all classified rightly show no more certainty than that.
        dispersion = max(dispersion, 0 if isinstance(self.plan.targets, Values) else 1)
        ridge, unit = _PRIOR_ROWS * float(dispersion), dispersion / 2
        alone = Blend.of(held, [held.outputs], objectives[0], ridge)
        blend = Blend.of(held, [held.outputs, part], objectives[0], ridge)
        z = np.sqrt(max(alone.loss - blend.loss, 0) / unit) * np.sign(blend.factors[1])
        if blend.factors[0] <= -1:  # it would turn the networks round
            return None
        needed = max(_SURE * seen**0.5, np.sqrt(_MIN_GAIN * abs(alone.loss) / unit))
        return blend if z > needed - _FUTILE * np.sqrt(1 - share) else None


def _scaled(tree: dict[str, Floats], factor: float) -> dict[str, Floats]:
    return tree | {"values": tree["values"] * factor}
