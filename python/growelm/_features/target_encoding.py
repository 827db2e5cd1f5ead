"""Target encoding of a many-valued column: each category's mean target, and its slopes."""

import numpy as np

from growelm._base.types import Array, Floats
from growelm._core.threads import dot
from growelm._features.means import CategoryMeans
from growelm._features.mixed import MAX_ONE_HOT, FeatureList

_MAX_MEANS, _MAX_SLOPES = 8, 2  # features for one column
_ROWS_TO_EVALUATE, MAX_NUMBERS = 6000, 32
_MANY_CATEGORIES, _SURE = 32, 3  # the latter is a z statistic
_MIN_SHARE_OF_SLOPES = 0.03  # of a target's variance, beyond what chance would give


def _add(
    features: FeatureList,
    column: int,
    slot: Array,
    n_known: int,
    output: int,
    along: Floats | None = None,
) -> None:
    target = features.targets[:, output]
    means = CategoryMeans(
        len(features.rows), slot, n_known, target, features.are_independent, along
    )
    learned = means.learn(features.weights, features.parts)
    deviation, in_use = (
        float(np.sqrt(np.average(learned.of(slot, parts) ** 2, weights=features.weights)))
        for parts in (features.parts, None)
    )
    if deviation > 1e-9:
        # A category within one part is 0 in training, and must not be huge afterwards.
        features.add_lookup(column, learned.whole[:-1], 1 / max(deviation, in_use / 2))
        features.means.append(means)


def _slots(codes: Floats, n_known: int) -> Array:
    return np.where(codes >= 0, codes, n_known).astype(np.int32)


def _centred(values: Floats, slot: Array) -> Floats:
    return np.asarray(values - (np.bincount(slot, values) / np.maximum(np.bincount(slot), 1))[slot])


def _best_served(targets: Floats, slot: Array) -> list[int]:
    """The outputs of whose variance the categories explain the largest shares."""
    if targets.shape[1] <= _MAX_MEANS:
        return list(range(targets.shape[1]))
    slot, some = slot[:_ROWS_TO_EVALUATE], targets[:_ROWS_TO_EVALUATE].T
    left = [(_centred(each, slot).var() + 1e-30) / (each.var() + 1e-30) for each in some]
    return sorted(range(len(left)), key=lambda j: round(left[j], 9))[:_MAX_MEANS]


def may_matter(features: FeatureList, codes: Floats, n_known: int) -> bool:
    """False for many categories whose targets differ no more than by chance, such as random ids.

    Nodes would read their features all the same. The sparse term still tries them. This is a
    score test for a random effect: the products of two rows' errors within each category.
    """
    if n_known <= _MANY_CATEGORIES:
        return True
    slot, weights = _slots(codes, n_known), features.weights * (codes >= 0)
    mass, scores = np.maximum(np.bincount(slot, weights), 1), []
    for target in features.targets.T:
        errors = weights * (target - np.average(target, weights=weights))
        sums, squares, fourths = (np.bincount(slot, errors**power) for power in (1, 2, 4))
        variance = 2 * np.sum(np.maximum(squares**2 - fourths, 0) / mass**2)
        scores.append(np.sum((sums**2 - squares) / mass) / np.sqrt(variance + 1e-300))
    return bool(max(scores, default=0) > np.sqrt(_SURE**2 + 2 * np.log(max(len(scores), 1))))


def add_target_means(features: FeatureList, column: int, codes: Floats, n_known: int) -> None:
    """Encodes each category by its shrunken mean target."""
    if n_known <= MAX_ONE_HOT:
        return
    slot = _slots(codes, n_known)
    for output in _best_served(features.targets, slot):
        _add(features, column, slot, n_known, output)


def add_target_slopes(
    features: FeatureList, column: int, codes: Floats, n_known: int, numbers: list[Floats]
) -> None:
    """And by a target's slope along a `standardised` number, if that differs by category."""
    if not MAX_ONE_HOT < n_known < len(codes) / 10 or not numbers:
        return
    slot = _slots(codes, n_known)
    some = slot[:_ROWS_TO_EVALUATE]
    outputs = _best_served(features.targets, slot)[:2]
    errors = [_centred(features.targets[:_ROWS_TO_EVALUATE, output], some) for output in outputs]
    found = []
    for place, x in enumerate(numbers):
        z = x[:_ROWS_TO_EVALUATE]
        squares = np.bincount(some, z * z) + 1
        for output, error in zip(outputs, errors, strict=True):
            products = z * (error - z * dot(z, error) / squares.sum())
            # What each category's own slope explains, less the part that is each row's own luck.
            gain = np.sum(
                (np.bincount(some, products) ** 2 - np.bincount(some, products**2)) / squares
            )
            found.append((round(gain / (dot(error, error) + 1e-30), 9), place, output))
    for share, place, output in sorted(found, reverse=True)[:_MAX_SLOPES]:
        if share > _MIN_SHARE_OF_SLOPES + 20 / len(some):
            along = numbers[place]
            _add(features, column, slot, n_known, output, along)


def standardised(x: Floats) -> Floats:
    """With gaps at the middle, and far values drawn in."""
    present = x[~np.isnan(x)]
    if len(present) == 0:
        return np.zeros(len(x))
    x = np.nan_to_num(
        x.clip(*np.quantile(present[:1000], [0.005, 0.995])) / 2 - np.median(present[:1000]) / 2
    )
    x = x / max(np.abs(x).max(), np.finfo(float).tiny)
    return np.asarray((x - x.mean()) / max(x.std(), 1e-9))
