"""The first step of an automatic fit: the rows that it will use, and each column's kind."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from growelm._auto import time_budget
from growelm._auto.folds import GroupsAndSplits
from growelm._auto.holdout import forward_splits
from growelm._auto.networks import Run
from growelm._auto.sparse_x import SparseX
from growelm._auto.table import target_columns
from growelm._base.types import Array, Floats
from growelm._data.frames import Table
from growelm._data.notices import Notices
from growelm._data.sparse import SparseRows
from growelm._features.kinds import Decided, decide_columns

_ORDERLY = 0.8  # of the steps from row to row go one way; in a random order, about half do


class Read(NamedTuple):
    """Its arrays have an entry for each of `rows`."""

    rows: Array  # among those given
    columns: list[Decided]
    sparse: SparseX | None  # of such an X, `columns` are the dense ones
    y: Array
    weights: Floats  # all positive
    counts: Floats  # of the observations that each stands for
    splitting: GroupsAndSplits
    width: int  # in columns, as the time budget counts them
    is_sample: bool  # because time is short

    @classmethod
    def of(
        cls,
        raw: Table,
        kinds: Any,
        y: Array,
        weights: Floats,
        counts: Floats,
        splitting: GroupsAndSplits,
        run: Run,
        notices: Notices,
    ) -> "Read":
        sparse, seed = None, run.seed
        if isinstance(X := raw.array, SparseRows):
            sparse = SparseX.of(X, target_columns(y), weights)
            raw = sparse.narrow(X)
        skipped = time_budget.columns_to_skip(run.seconds, raw, y, seed)
        width = raw.shape[1] - len(skipped)
        sample = time_budget.sample_for(run.seconds, width, y, weights, seed)
        rows, weights = sample or (np.flatnonzero(weights), weights[weights > 0])
        columns = decide_columns(raw, kinds, skipped, rows, counts[rows], notices)
        if run.seconds < np.inf:  # only now is it known how long the texts are
            width += time_budget.sparse_cells(columns, sparse.entries if sparse else None)
        own = sparse and sparse.take(rows), y[rows], weights, counts[rows], splitting.take(rows)
        read = cls(rows, columns, *own, width, sample is not None or bool(skipped))
        if fewer := time_budget.sample_for(run.seconds, width, read.y, weights, seed):
            return read.take(fewer[0])._replace(weights=fewer[1], is_sample=True)
        return read

    def take(self, kept: Array) -> "Read":
        return self._replace(
            columns=[each.take(kept) for each in self.columns],
            sparse=self.sparse and self.sparse.take(kept),
            splitting=self.splitting.take(kept),
            **{name: getattr(self, name)[kept] for name in ("rows", "y", "weights", "counts")},
        )

    def in_time_order(self, raw: Table, notices: Notices) -> "Read":
        """For TimeSeriesSplit, which goes by position.

        Series that follow one another, or rows with the newest first, are split as if sorted. A
        time in no order may be a date of birth, and the rows in their true order after all.
        """
        roles, by_position = self.splitting.roles, np.argsort(self.rows)
        times = {j: x for j, x in self.times.items() if np.fmin.reduce(x) < np.fmax.reduce(x)}
        if roles is None or not times or forward_splits(self.splitting.sides, times.values()):
            return self

        def orderliness(j: int) -> float:
            x = times[j][by_position]
            steps = np.diff(x[~np.isnan(x)])
            return abs(float(np.mean(steps[steps != 0] > 0)) - 0.5) + 0.5

        j = max(times, key=orderliness)
        if orderliness(j) < _ORDERLY:
            notices.about(raw.label(j))(
                "is not in order, but TimeSeriesSplit goes by position. If this is the time at "
                "which a row was observed, sort the rows by it."
            )
            return self
        moved = np.empty_like(roles)
        moved[:, np.lexsort([self.rows, np.fmax(times[j], -np.inf)])] = roles[:, by_position]
        return self._replace(splitting=replace(self.splitting, roles=moved))

    @property
    def times(self) -> dict[int, Floats]:
        return {
            j: np.asarray(each.column)
            for j, each in enumerate(self.columns)
            if each.reading.kind == "time"
        }
