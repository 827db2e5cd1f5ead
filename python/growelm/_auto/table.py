"""Makes a user's table into the rows that the automatic networks train on."""

from dataclasses import dataclass

import numpy as np

from growelm._auto import recipe
from growelm._auto.rows import spread_classes_evenly, training_rows, unit_free
from growelm._base.types import Array, Floats
from growelm._data.frames import Codebook, Column, Text
from growelm._data.sources import Chunk
from growelm._features import mixed
from growelm._features.encoding import Encoding
from growelm._features.means import CategoryMeans
from growelm._model.network import Layers

_ROWS_AT_ONCE = 50_000


@dataclass(frozen=True)
class TrainingTable:
    encoding: Encoding
    features: Array  # float32
    y: Array  # (N, m) values, or class indices
    weights: Floats  # with a mean of 1
    means: list[CategoryMeans]

    def split(self, training: slice, held: slice) -> tuple[Chunk, Chunk]:
        """One network's rows; `training` may wrap round the end.

        Mean targets are learned anew without the held-back rows. Were those only left out of their
        own means, the network could still read their targets off the other rows' means.
        """
        n = len(self.y)
        wraps = training.stop > n
        rows = np.arange(training.start, training.stop) % n if wraps else training
        seen, unseen = self.features[rows], self.features[held]
        if self.means:
            seen, unseen = seen if wraps else seen.copy(), unseen.copy()
            weights = self.weights.copy()
            weights[held] = 0
            for means in self.means:
                by_category, by_row = means.learn(weights)
                gain = self.encoding.features[means.feature, 5]
                seen[:, means.feature] = by_row[rows] * gain
                unseen[:, means.feature] = by_category[means.slot[held]] * gain
        return (
            Chunk(seen, self.y[rows], self.weights[rows]),
            Chunk(unseen, self.y[held], self.weights[held]),
        )


def _as_floats(column: Column) -> Floats:
    return np.where(column.index < 0, np.nan, column.index) if isinstance(column, Text) else column


def _target_columns(y: Array) -> Floats:
    """The outputs within [0, 1]; for classes, their indicators, or random codes if many."""
    if y.ndim == 2:
        return np.column_stack(
            [unit_free(output) / 2**20 for output in y.T[: recipe.MOST_TARGET_MEANS]]
        )
    counts = np.bincount(y)
    if len(counts) - 1 > recipe.MOST_TARGET_MEANS:
        return np.asarray(
            np.random.default_rng(0).random((len(counts), recipe.MOST_TARGET_MEANS))[y]
        )
    commonest = np.argsort(-counts, kind="stable")[:-1]  # the last follows from the others
    return np.asarray(y[:, None] == commonest, dtype=np.float64)


def prepare_table(
    columns: list[Column],
    names: tuple[str, ...] | None,
    y: Array,
    weights: Floats,
    counts: Floats,
    seed: int,
) -> TrainingTable:
    """`y` is (N, m) values or (N,) class indices."""
    # A category is hashed by its spelling's rank among the rows that count.
    counted = weights > 0
    columns = [c.among(counted) if isinstance(c, Text) else c for c in columns]
    is_text = [isinstance(column, Text) for column in columns]
    rows, weights = training_rows(list(map(_as_floats, columns)), is_text, y, weights, counts, seed)
    if y.ndim == 1:
        order = spread_classes_evenly(y[rows])
        rows, weights = rows[order], weights[order]
    y = y[rows]
    targets = _target_columns(y)

    features = mixed.FeatureList()
    categories: list[tuple[str, ...] | None] = []
    numbers = np.empty((len(rows), len(columns)), order="F")
    shares = weights[: recipe.SCALING_ROWS] / weights[: recipe.SCALING_ROWS].sum()
    n_numeric = is_text.count(False)
    for j, column in enumerate(columns):
        if not isinstance(column, Text):
            categories.append(None)
            numbers[:, j] = column[rows]
            mixed.add_numeric(features, j, numbers[: recipe.SCALING_ROWS, j], shares, n_numeric)
            continue
        known = mixed.frequent_categories(column.values, column.index[rows])
        categories.append(known)
        codes = numbers[:, j] = Codebook(known).codes(column)[rows]
        mixed.add_one_hot(features, j, codes, len(known), weights / weights.sum())
        mixed.add_target_means(features, j, codes, len(known), targets, weights)

    # Nodes need one feature to stand on, even if it is always zero.
    table = np.array(features.rows or [(0, 0, 0, 1, 0, 0)], dtype=np.float64)
    lookup = np.concatenate([np.empty(0), *features.lookup])
    encoding = Encoding(len(columns), table, names, tuple(categories), lookup)
    return TrainingTable(encoding, _encode(encoding, numbers), y, weights, features.means)


def _encode(encoding: Encoding, numbers: Floats) -> Array:
    width = len(encoding.features)
    encoder = Layers(encoding, "sigmoid", np.empty((width + 1, 0)), np.empty((0, 1)), np.zeros(1))
    encoded = np.empty((len(numbers), width), np.float32)
    for first in range(0, len(numbers), _ROWS_AT_ONCE):
        part = slice(first, first + _ROWS_AT_ONCE)
        encoded[part] = encoder.run("encode", numbers[part], 1)
    return encoded
