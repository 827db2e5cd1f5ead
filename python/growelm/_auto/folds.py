"""Which rows each automatic network trains on, and which it is validated on."""

import itertools
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from sklearn.model_selection import check_cv

from growelm._auto import recipe
from growelm._base.types import Array, Floats
from growelm._core.threads import dot
from growelm._data.cells import Cells
from growelm._features.means import PARTS

_TRAINS, _VALIDATES = 1, 2  # a row's role in a split; 0 is none
_MIN_PARTS, _MAX_CLASSES = 3, 16
_OVERLAP_ONE_IN, _MAX_OVERLAP = 8, 200  # of a fold's rows
# Among validation rows that are to stop deep trees; and among those that are to judge all alone.
_MIN_TELLING, _TELLING_TO_SHARE, _MIN_GROUPS = 200, 2000, 1000


class Fold(NamedTuple):
    training: slice | Array
    held: slice | Array
    informs: Array  # a mask of the rows whose targets the mean targets may use
    parts: Array
    others: Array | None = None  # on neither side; they join the last solve
    weight: float = 1.0  # of the held rows there
    is_shared: bool = False  # whether all networks are validated on the same rows


@dataclass(frozen=True)
class GroupsAndSplits:
    """What the user said of the rows: each one's group, and its role in each split."""

    groups: Array | None = None
    roles: Array | None = None  # (splits, N)
    names: Any = None  # of the groups

    @classmethod
    def of(cls, groups: Any, cv: Any, X: Any, y: Array, *, classes: bool) -> "GroupsAndSplits":
        names, codes = (None, None) if groups is None else _group_codes(groups, len(y))
        if cv is None:
            return cls(codes, None, names)
        splits = check_cv(cv, y, classifier=classes).split(X, y, groups)
        roles = [
            _roles(training, held, len(y), codes)
            for training, held in itertools.islice(splits, recipe.MAX_NETWORKS + 1)
        ]
        if not 0 < len(roles) <= recipe.MAX_NETWORKS:
            raise ValueError(f"cv must give from 1 to {recipe.MAX_NETWORKS} splits.")
        return cls(codes, np.array(roles), names)

    def take(self, rows: Array) -> "GroupsAndSplits":
        roles = None if self.roles is None else self.roles[:, rows]
        if self.groups is None:
            return GroupsAndSplits(None, roles)
        kept, groups = np.unique(self.groups[rows], return_inverse=True)
        return GroupsAndSplits(groups, roles, self.names[kept])

    @property
    def trains_last(self) -> Array | None:
        return None if self.roles is None else self.roles[-1] == _TRAINS

    @property
    def sides(self) -> tuple[Array, Array]:
        """(splits, N): the masks of the training rows, and those of the validation rows."""
        roles = np.empty((0, 0)) if self.roles is None else self.roles
        return roles == _TRAINS, roles == _VALIDATES

    def tags(self) -> list[Floats]:
        """Columns in which equal rows must agree too, or they may not be merged."""
        tags = [] if self.groups is None else [self.groups]
        return [
            tag.astype(np.float64) for tag in [*tags, *([] if self.roles is None else self.roles)]
        ]

    def units(self, rows: slice | Array, n_rows: int) -> int:
        """How many of these rows are independent."""
        labels = np.arange(n_rows) if self.groups is None else self.groups
        return int(np.count_nonzero(np.bincount(labels[rows])))

    def effective_units(self, rows: Array, y: Array) -> int:
        """The rows over Kish's design effect, which is 1 if a group's targets are unrelated."""
        count = self.units(rows, len(y))
        if self.groups is None:
            return count
        own = y[rows] * 1.0 if y.ndim == 2 else 1.0 * (y[rows, None] == np.unique(y)[:_MAX_CLASSES])
        own /= np.abs(own).max(axis=0) + np.finfo(float).tiny
        own -= own.mean(axis=0)
        effects = (
            np.square(np.bincount(self.groups[rows], x)).sum() / (dot(x, x) + 1e-300) for x in own.T
        )
        return max(count, int(len(rows) / max(1, *effects)))

    def parts(self, n_rows: int, seed: int) -> Array:
        """Rows that belong together share a part, so that they learn no means from each other."""
        if self.groups is not None:
            return np.asarray(
                np.random.default_rng(seed).permutation(self.groups.max() + 1)[self.groups] % PARTS
            )
        if self.roles is None:
            return np.arange(n_rows) % PARTS
        is_held = self.roles == _VALIDATES
        parts = np.where(is_held.any(axis=0), is_held.argmax(axis=0), -1) % PARTS
        return _or_at_random(parts, slice(None))

    def folds(
        self,
        y: Array,
        weights: Floats,
        parts: Array,
        count: int,
        most: int,
        seed: int,
        *,
        overlaps: bool,
    ) -> list[Fold]:
        """A network trains on `most` rows at most.

        Those of a long table all take one split if that can judge alone. Their average is then
        validated itself.
        """
        roles = self.roles
        if roles is None and self.groups is not None:
            roles = _of_groups(self.groups, y, count, seed)
        if len(y) > recipe.LONG_TABLE and self.roles is None:
            size = 1.2 * _TELLING_TO_SHARE * len(y) / max(telling_rows(y, weights), 1)
            size = int(np.clip(size, recipe.MAX_VALIDATION_ROWS, recipe.TRAINING_ROWS[1]))
            if roles is None:  # the rows are in random order
                role = np.full(len(y), _TRAINS, np.uint8)
                role[: min(len(y) // 10, size)] = _VALIDATES
            folds = self._folds_of(role if roles is None else roles[-1], parts, count, most, size)
            held = folds[0].held
            has_units = self.groups is None or self.units(held, len(y)) >= _MIN_GROUPS
            needed = np.clip(len(y[held]) // 3, _MIN_TELLING, _TELLING_TO_SHARE)
            if has_units and can_judge(y[held], weights[held], needed):
                # In the last solve, a held row counts as much in the average as any other.
                n_known = np.count_nonzero(folds[0].informs)
                weight = min(
                    len(y[folds[0].training]) / n_known * (len(y) - n_known) / len(y[held]), 1
                )
                return [each._replace(weight=weight, is_shared=True) for each in folds]
        if roles is None:
            return _in_runs(len(y), parts, count, most, overlaps=overlaps)
        # Of too many splits, the last: they know most.
        sizes = count, most, recipe.MAX_VALIDATION_ROWS
        return [
            self._folds_of(roles[k % len(roles)], parts, *sizes, k)[0] for k in range(-count, 0)
        ]

    def _folds_of(
        self, role: Array, parts: Array, count: int, most: int, n_held: int, only: int | None = None
    ) -> list[Fold]:
        """For each network, or only one, its share of this split's training rows."""
        informs, held = role == _TRAINS, np.flatnonzero(role == _VALIDATES)[:n_held].copy()
        if min(len(training := np.flatnonzero(informs)), len(held)) == 0:
            raise ValueError("Each split of cv needs rows of some weight on both of its sides.")
        parts = parts if self.groups is not None else _or_at_random(parts, training)
        networks = range(count) if only is None else [only % count]
        shares = [training[_share(len(training), network, count, most)] for network in networks]
        # A network that knew only early rows would otherwise spoil the average on late ones.
        others = None if role.all() else np.flatnonzero(role == 0)[: recipe.TRAINING_ROWS[1]].copy()
        return [Fold(share, held, informs, parts, others) for share in shares]


def telling_rows(y: Array, weights: Floats) -> float:
    """Kish's effective number of those that differ from the usual y, in the output with fewest."""
    columns = y.reshape(len(y), -1).T
    own = (weights[each != np.median(each[:1001])] for each in columns if np.ptp(each) > 0)
    return min((w.sum() ** 2 / (dot(w, w) + 1e-300) for w in own), default=0.0)


def can_judge(y: Array, weights: Floats, least: int = _MIN_TELLING) -> bool:
    """Whether these rows alone can stop and calibrate a model."""
    varies = np.ptp(y, axis=0).all()
    return bool(varies and telling_rows(y, weights) >= least)


def folds_of_all(n_rows: int, parts: Array, count: int, most: int) -> list[Fold]:
    """With nothing held back, for when other rows validate the networks."""
    informs = np.ones(n_rows, bool)
    shares = (_share(n_rows, network, count, most) for network in range(count))
    return [Fold(each, slice(0), informs, parts, is_shared=True) for each in shares]


def _share(n_rows: int, network: int, count: int, most: int) -> slice | Array:
    """The rows that a network trains on, as far from the others' as they can be."""
    if n_rows <= max(most, recipe.LONG_TABLE):
        return slice(0, n_rows)
    return _run(n_rows * network // count, most, n_rows)


def _or_at_random(parts: Array, rows: slice | Array) -> Array:
    """Too few parts would leave a row no others to learn from."""
    are_enough = np.count_nonzero(np.bincount(parts[rows])) >= _MIN_PARTS
    return parts if are_enough else np.arange(len(parts)) % PARTS


def _run(start: int, size: int, n_rows: int) -> slice | Array:
    return (
        slice(start, start + size)
        if start + size <= n_rows
        else np.arange(start, start + size) % n_rows
    )


def _in_runs(n_rows: int, parts: Array, count: int, most: int, *, overlaps: bool) -> list[Fold]:
    """The rows are in random order. Those for training follow the validation ones.

    Where two folds overlap, two networks' errors on the same rows show what an average gains.
    """
    n_folds, folds = min(max(recipe.FOLDS, count), n_rows), []
    shared = min(n_rows // n_folds // _OVERLAP_ONE_IN, _MAX_OVERLAP) * overlaps
    for fold in (network % n_folds for network in range(count)):
        start, end = (n_rows * k // n_folds - shared * fold for k in (fold, fold + 1))
        end = min(end, start + recipe.MAX_VALIDATION_ROWS)
        size, informs = min(max(n_rows - (end - start), 1), most), np.ones(n_rows, bool)
        informs[start:end] = n_rows == 1
        folds.append(Fold(_run(end, size, n_rows), slice(start, end), informs, parts))
    return folds


def _of_groups(groups: Any, y: Array, count: int, seed: int) -> Array:
    """Deals the groups out at random, those with the same rarest class one after another."""
    n_groups = groups.max() + 1
    if n_groups < 2:
        raise ValueError(
            "groups must hold at least two groups: one to learn from, one to judge by."
        )
    rarest = np.full(n_groups, len(y))
    if y.ndim == 1:
        np.minimum.at(rarest, groups, np.argsort(np.argsort(np.bincount(y)))[y])
    order = np.lexsort([np.random.default_rng([seed, 1]).random(n_groups), rarest])
    n_folds = min(max(recipe.FOLDS, count), n_groups)
    is_held = (np.argsort(order) % n_folds)[groups] == np.arange(min(n_folds, count))[:, None]
    return np.where(is_held, np.uint8(_VALIDATES), np.uint8(_TRAINS))


def _group_codes(groups: Any, n_rows: int) -> tuple[Array, Array]:
    labels = np.array(groups, object) if isinstance(groups, list | tuple) else np.asarray(groups)
    if labels.shape not in ((n_rows,), (n_rows, 1)):
        raise ValueError(f"groups has shape {labels.shape}; expected ({n_rows},).")
    names, codes = Cells.of(labels.ravel()).text()
    if codes.min() < 0:
        raise ValueError(f"groups is missing in row {codes.argmin()}: every row needs its group.")
    return np.array(names, object), codes


def _roles(training: Any, held: Any, n_rows: int, groups: Array | None) -> Array:
    roles = np.zeros(n_rows, np.uint8)
    try:
        roles[np.asarray(training)] = _TRAINS
        roles[np.asarray(held)] += _VALIDATES
    except IndexError as error:
        raise ValueError(f"A split of cv must be two arrays of row numbers: {error}.") from error
    if (roles > _VALIDATES).any():
        raise ValueError(f"cv puts row {roles.argmax()} on both sides of a split.")
    if groups is not None and np.isin(groups[roles == _VALIDATES], groups[roles == _TRAINS]).any():
        raise ValueError(
            "cv puts one of the groups on both sides of a split. Use a splitter that knows of "
            "groups, such as GroupKFold, or give only one of cv and groups."
        )
    return roles
