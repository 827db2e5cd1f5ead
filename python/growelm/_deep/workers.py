"""Who takes the steps of boosting: this process's threads, or the workers of a Dask cluster."""

from collections.abc import Callable, Sequence
from itertools import chain, cycle
from typing import Any

import numpy as np

from growelm._core.threads import map_in_threads


class Workers:
    def __init__(self, threads: int) -> None:
        self.threads = threads

    def map(self, function: Callable[..., Any], *lists: Sequence[Any], **shared: Any) -> list[Any]:
        calls = list(zip(*lists, strict=True))
        threads = min(self.threads, len(calls))
        return map_in_threads(lambda each: function(*each, **shared), calls, threads)

    def get(self, results: Any) -> Any:
        return results

    def shards(self, tasks: list[Any]) -> list[Any]:
        """From Dask tasks that each give a list of pieces."""
        import dask

        return [[piece] for piece in chain(*dask.compute(*tasks))]


class ClusterWorkers(Workers):
    """A result is a future. A `map`'s k-th call stays with the k-th worker while that lives."""

    def __init__(self, client: Any) -> None:
        self._client = client
        self._places = [
            name for name, count in sorted(client.nthreads().items()) for _ in range(count)
        ]
        super().__init__(max(len(self._places), 1))

    def map(self, function: Callable[..., Any], *lists: Sequence[Any], **shared: Any) -> list[Any]:
        options = {"allow_other_workers": True, "pure": False}
        return [
            self._client.submit(function, *each, workers=[place], **options, **shared)
            for *each, place in zip(*lists, cycle(self._places), strict=False)
        ]

    def get(self, results: Any) -> Any:
        return self._client.gather(results)

    def shards(self, tasks: list[Any]) -> list[Any]:
        """One for each thread. They have about as many rows, and most lie there already."""
        parts = self._client.compute(tasks)
        sizes = self.get(self._client.map(_n_rows, parts))
        where = self._client.who_has(parts)
        order = sorted(range(len(parts)), key=lambda k: sorted(where.get(parts[k].key, ())))
        shares = np.array(sizes)[order] / sum(sizes)
        owners = ((np.cumsum(shares) - shares / 2) * self.threads).astype(int)
        each = [
            [parts[k] for k in np.array(order)[owners == owner]]
            for owner in np.unique(owners[shares > 0])
        ]
        return self.map(_joined, each)


def _n_rows(pieces: list[Any]) -> int:
    return sum(len(piece.weights) for piece in pieces)


def _joined(parts: list[list[Any]]) -> list[Any]:
    return list(chain(*parts))
