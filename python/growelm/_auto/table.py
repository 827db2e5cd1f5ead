"""Makes a user's table into the rows that the automatic networks train on."""

from dataclasses import dataclass, replace

import numpy as np

from growelm._auto import recipe
from growelm._auto.folds import Fold, Ties
from growelm._auto.rows import spread_classes_evenly, training_rows, unit_free
from growelm._base.types import Array, Floats
from growelm._data.cells import Text
from growelm._data.frames import Names
from growelm._data.notices import Notices
from growelm._data.sources import Chunk, ColumnMoments
from growelm._features.encoding import Encoding
from growelm._features.kinds import Decided
from growelm._features.learning import Numbers, learn_encoding
from growelm._features.means import CategoryMeans
from growelm._features.mixed import FeatureList
from growelm._firmware.essentials import with_features
from growelm._model.background import background_of, with_tails
from growelm._model.layers import encode

_MOST_CELLS_HELD = 2**25  # a longer table is encoded a fold at a time
_ROWS_FOR_BACKGROUND, _ROWS_FOR_TAILS = 1024, 2**17


@dataclass(frozen=True)
class TrainingTable:
    encoding: Encoding
    numbers: Numbers
    features: Array | None  # encoded in float32, unless the table is too long for that
    y: Array  # (N, m) values, or class indices
    weights: Floats  # with a mean of 1
    means: list[CategoryMeans]
    ties: Ties
    parts: Array
    plain_features: list[int]  # all but those that only reshape another
    background: Floats

    @property
    def is_long(self) -> bool:
        return self.features is None

    def encoded(self, rows: slice | Array, places: Array | None = None) -> Array:
        """All features, or those at these places."""
        if self.features is not None:
            return self.features[rows] if places is None else self.features[rows][:, places]
        encoding = self.encoding if places is None else with_features(self.encoding, places)
        return encode(encoding, replace(self.numbers, rows=self.numbers.rows[rows]), None)

    def split(self, fold: Fold) -> list[Chunk]:
        """One network's rows: for training, held back and, if the fold has them, the others.

        Mean targets are learned anew without the held-back rows. Were those only left out of their
        own means, the network could still read their targets off the other rows' means.
        """
        sides = [fold.training, fold.held, *([] if fold.others is None else [fold.others])]
        features = list(map(self.encoded, sides))
        if self.means:
            features = [each if each.base is None else each.copy() for each in features]
        for means in self.means:
            by_category, by_row = means.learn(self.weights * fold.informs, fold.parts)
            gain = self.encoding.features[means.feature, 5]
            features[0][:, means.feature] = by_row[fold.training] * gain
            for unseen, rows in zip(features[1:], sides[1:], strict=True):
                unseen[:, means.feature] = by_category[means.slot[rows]] * gain
        return [
            Chunk(each, self.y[rows], self.weights[rows])
            for each, rows in zip(features, sides, strict=True)
        ]


def _as_floats(column: Floats | Text) -> Floats:
    """A category is hashed by its spelling's rank."""
    return np.where(column.index < 0, np.nan, column.index) if isinstance(column, Text) else column


def _target_columns(y: Array) -> Floats:
    """The outputs within [0, 1]; for classes, their indicators, or random codes if many."""
    if y.ndim == 2:
        return np.column_stack([unit_free(output) / 2**20 for output in y.T])
    counts = np.bincount(y)
    if len(counts) - 1 > recipe.MOST_TARGET_MEANS:
        return np.asarray(
            np.random.default_rng(0).random((len(counts), recipe.MOST_TARGET_MEANS))[y]
        )
    commonest = np.argsort(-counts, kind="stable")[:-1]  # the last follows from the others
    return np.asarray(y[:, None] == commonest, dtype=np.float64)


def _background(numbers: Numbers, weights: Floats, encoding: Encoding) -> Floats:
    rows = background_of(numbers[:_ROWS_FOR_BACKGROUND], weights[:_ROWS_FOR_BACKGROUND])
    weights, moments = weights[:_ROWS_FOR_TAILS], np.zeros((4, encoding.n_columns))
    for j in encoding.used_columns():
        column = numbers.column(j, slice(_ROWS_FOR_TAILS))
        if (present := ~np.isnan(column)).any():
            found = ColumnMoments.of(column[present, None], weights[present], "X", 1)
            moments[:, j] = np.ravel(found[1:])
    are_codes = [each is not None for each in encoding.categories]
    return with_tails(rows, ColumnMoments(1, *moments), are_codes)


def prepare_table(
    columns: list[Decided],
    names: Names | None,
    y: Array,
    weights: Floats,
    counts: Floats,
    ties: Ties,
    seed: int,
    notices: Notices,
) -> TrainingTable:
    """`y` is (N, m) values or (N,) class indices, and `weights` are positive."""
    read = [each.column for each in columns if each.reading.kind != "ignore"]
    tags = ties.tags()
    is_text = [isinstance(column, Text) for column in read] + [True] * len(tags)
    rows, weights = training_rows(
        [*map(_as_floats, read), *tags], is_text, y, weights, counts, seed
    )
    if y.ndim == 1:
        order = spread_classes_evenly(y[rows])
        rows, weights = rows[order], weights[order]
    y, ties = y[rows], ties.take(rows)
    features = FeatureList(
        len(columns), weights, _target_columns(y), ties.parts(len(rows), seed), not tags
    )
    encoding, numbers = learn_encoding(columns, names, rows, ties.groups, features, notices)
    plain = sorted(set(range(len(encoding.features))) - features.reshaped)
    is_long = len(rows) * len(encoding.features) > _MOST_CELLS_HELD
    encoded = None if is_long else encode(encoding, numbers, None)
    background = _background(numbers, weights, encoding)
    return TrainingTable(
        encoding,
        numbers,
        encoded,
        y,
        weights,
        features.means,
        ties,
        features.parts,
        plain,
        background,
    )
