"""The deep trees of a long table are boosted on from the networks' average, on all rows.

If the networks share no validation rows, the last one stands for the average on its own. It errs
more, and the others have learned from those rows, so the trees' gain is understated.
"""

import time
from functools import cached_property, partial

import numpy as np
from sklearn.utils import gen_even_slices

from growelm._auto import recipe
from growelm._auto.depth import Deepening, Depth
from growelm._auto.networks import Run
from growelm._auto.sparse_weights import Weights
from growelm._base.types import Array
from growelm._deep.boosting import Boosted, Booster, Start
from growelm._deep.pieces import Piece
from growelm._deep.workers import Workers
from growelm._model.layers import Layers, on_features


def slices_of(n_rows: int) -> list[slice]:
    return list(gen_even_slices(n_rows, -(-n_rows // recipe.ROWS_OF_A_PIECE))) if n_rows else []


class LongDeepening(Deepening):
    def here(self, run: Run) -> Depth:
        start, workers = self.start(run.seed), Workers(run.threads)
        runs = np.array_split(np.arange(len(slices_of(len(self.table.y)))), run.threads)
        each = workers.map(partial(self.pieces, deadline=run.deadline), runs)
        if run.seconds < 0:
            return Depth(stops=frozenset(["time_limit"]))
        shards = [[piece] for pieces in each for piece in pieces]
        return self.depth(Booster(start, shards, workers, run.deadline).run())

    @cached_property
    def sparse(self) -> Weights:
        n_folds = 1 if self.plan.shares_validation else len(self.fits)
        return Weights.of(self.table, list(self.fits.values()), n_folds, np.ones(1))

    @cached_property
    def on_features(self) -> Layers:
        return on_features(self.networks, "float32")

    @property
    def _judges(self) -> list[int]:
        return list(self.fits) if self.plan.shares_validation else [max(self.fits)]

    def start(self, seed: int) -> Start:
        (_, held, *_), cells = self.plan.rows(-1, trains=False)
        outputs = np.mean([self.fits[k].validation_outputs for k in self._judges], axis=0)
        flagged, known = self.table.flagged, self.table.encoding.categories
        piece = self.cutter.piece(held, outputs, [cells[k][1] for k in flagged.values()])
        sizes = [len(known[j] or ()) for j in flagged]
        binning = self.cutter.binning
        return Start(self.objective, binning, piece, sizes, (seed, 2), self.room, self.cap)

    def pieces(self, numbers: Array, deadline: float = np.inf) -> list[Piece]:
        """A run of them, as far as there is time."""
        table, fold, means = self.table, self.plan.folds[-1], self.plan.means(-1)
        slices, pieces = slices_of(len(table.y)), list[Piece]()
        if len(numbers) == 0:
            return pieces
        # Many sparse weights take long to load, so their sums are found at once.
        first, end = slices[numbers[0]].start, slices[numbers[-1]].stop
        sums = self.sparse.sums(slice(first, end))
        sums = np.broadcast_to(sums, (end - first, self.plan.targets.n_outputs))
        for number in numbers.tolist():
            if time.perf_counter() > deadline:
                break
            chunk = table.chunk(rows := slices[number], means, fold.parts)
            outputs = self.on_features.run("predict", chunk.X, 1)
            outputs += sums[rows.start - first : rows.stop - first]
            codes = [table.cells[k][rows] for k in table.flagged.values()]
            more = {"is_late": ~fold.informs[rows], "number": number}
            pieces.append(self.cutter.piece(chunk, outputs, codes, **more))
        return pieces

    def depth(self, found: Boosted) -> Depth:
        inputs = [self.table.inputs[k] for k in self.table.flagged.values()]
        categories = {inputs[k]: weights for k, weights in found.categories.items()}
        held = dict.fromkeys(self._judges, found.held.outputs)
        return Depth(held, found.trees, categories, stops=frozenset([found.stop]))
