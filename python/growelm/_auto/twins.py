"""Finds twins: small clusters of rows that are near copies of each other, y included.

A row that is validated while its twin is trained on says little of new rows.
"""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from growelm._auto import recipe
from growelm._base.types import Array, Floats
from growelm._data.cells import Text
from growelm._features.kinds import Decided
from growelm._features.target_encoding import standardised

TWINS = (
    "X has rows that are near copies of each other, y included, as when one person is measured "
    "several times. If new rows will be of other people, name each row's in fit(groups=...)."
)
_DIMENSIONS, _MAX_COLUMNS = 12, 64  # distances are taken in a random projection of the columns
_QUERIES, _MAX_SIZE, _MIN_CLUSTERS = 96, 64, 30
_GAP = 2  # the nearest other row is so many times as far as the farthest twin
_MIN_SHARE = 0.5  # of the rows with twins, beyond the share if the columns were independent
_ALIKE = 0.5  # the squared difference of twins' targets, over that to the nearest other row's
_SMALL, _FEW_VALUES, _ROWS_TO_COUNT = 6, 32, 1000
_MOST = 0.9  # of the rows
_LINKS = 8  # to its nearest twins join a row's cluster


def twins_among(columns: list[Decided], rows: Array, y: Array, targets: Floats) -> Array | None:
    """Large clusters must agree in all columns, or else they are the series of a panel.

    Small ones may differ in their times, categories and small numbers, as a person's visits do.
    """
    numbers = [np.asarray(each.column) for each in columns if each.reading.kind == "number"]
    others = [each.column for each in columns if each.reading.kind in ("time", "category")]
    if len(numbers) < 2:
        return None
    fine = [x for x in numbers if len(np.unique(x[rows[:_ROWS_TO_COUNT]])) > _FEW_VALUES]
    clusters = twins_of([*numbers, *others], rows, targets)
    if clusters is None and 2 < len(fine) < len(numbers) + len(others):
        clusters = twins_of([*fine], rows, targets)
        clusters = None if clusters is None or _are_large(clusters) else clusters
    if clusters is not None and y.ndim == 1:  # to hold back a cluster must not hide a class
        spans = np.bincount(np.unique(y.astype(np.int64) * len(y) + clusters) // len(y))
        return clusters if np.mean(spans[y] >= recipe.FOLDS) > _MOST else None
    return clusters


def _are_large(clusters: Array) -> bool:
    return bool(np.median(np.bincount(clusters)[clusters]) > _SMALL)


def are_cells(columns: list[Decided], rows: Array, clusters: Array) -> bool:
    """Many exact copies are the observations of a few shops or the like, which will come again."""
    x = sum(
        np.nan_to_num(np.asarray(each.column)[rows]) / len(columns)
        for each in columns
        if each.reading.kind == "number"
    )
    return _are_large(clusters) and len(np.unique(x)) <= clusters.max() + 1


def twins_of(columns: list[Floats | Text], rows: Array, targets: Floats) -> Array | None:
    """The cluster of each of these rows, which are in random order. None without twins."""
    size = min(_MAX_SIZE, len(rows) // _MIN_CLUSTERS)
    if size < 2 or not columns:
        return None
    rng = np.random.default_rng(0)
    directions = np.linalg.qr(rng.normal(size=(_MAX_COLUMNS, _DIMENSIONS)))[0]
    directions = np.eye(_DIMENSIONS) if len(columns) <= _DIMENSIONS else directions
    parts = np.empty((min(len(columns), _MAX_COLUMNS), len(rows)), np.float32)
    for part, column in zip(parts, columns, strict=False):
        if isinstance(column, Text):  # no order is meant, but two values are seldom close
            part[:] = standardised(
                rng.permutation(len(column.values) + 1)[column.index[rows]].astype(float)
            )
        else:
            part[:] = standardised(column[rows].astype(np.float64))
    directions = directions[: len(parts)].astype(np.float32)
    points = np.einsum("ji,jk->ik", parts, directions)
    nearest, distances, last = _neighbours(points, size)
    queries = np.flatnonzero(last > 0)
    if len(queries) < _MIN_SHARE * len(last):
        return None
    shuffled = np.einsum("ji,jk->ik", rng.permuted(parts, axis=1), directions)
    if np.mean(last > 0) - np.mean(_neighbours(shuffled, size)[2] > 0) < _MIN_SHARE:
        return None
    ends = last[queries], last[queries] + 1
    twin, other = (
        np.square(targets[nearest[queries, each]] - targets[queries]).sum() for each in ends
    )
    if twin >= _ALIKE * other:
        return None
    inner, outer = (np.median(distances[queries, each]) for each in ends)
    distinct, place = np.unique(points, axis=0, return_inverse=True)
    radius = max(np.sqrt(inner * outer), outer / 8)
    found = KDTree(distinct).query(distinct, _LINKS, distance_upper_bound=radius)[1]
    first, k = np.nonzero(found < len(distinct))
    links = coo_array((np.ones(len(k)), (first, found[first, k])), (len(distinct),) * 2)
    clusters = connected_components(links, directed=False)[1][place.ravel()]
    # Where the rows lie densely, links form long chains. Those are no twins.
    is_chain = np.bincount(clusters)[clusters] > 2 * size
    clusters = np.where(is_chain, len(rows) + np.arange(len(rows)), clusters)
    return np.unique(clusters, return_inverse=True)[1]


def _neighbours(points: Array, size: int) -> tuple[Array, Array, Array]:
    """For the first rows: the nearest ones, their distances, and how many of those are twins."""
    first = points[:_QUERIES]
    columns, sizes = np.ascontiguousarray(points.T), np.square(points).sum(axis=1) / 2
    roughly = (sizes - np.einsum("k,kj->j", each, columns) for each in first)
    nearest = np.array([np.argpartition(each, size)[: size + 1].copy() for each in roughly])
    distances = np.linalg.norm(points[nearest] - first[:, None], axis=2)
    distances[nearest == np.arange(len(first))[:, None]] = -1
    order = np.argsort(distances, axis=1, kind="stable")
    nearest, distances = (np.take_along_axis(each, order, axis=1) for each in (nearest, distances))
    # The widest gap: within a cluster, some rows are much closer than others by chance.
    gaps = np.where(distances[:, 2:] > _GAP * distances[:, 1:-1], np.diff(distances[:, 1:]), 0)
    return nearest, distances, np.where(gaps.any(axis=1), gaps.argmax(axis=1) + 1, 0)
