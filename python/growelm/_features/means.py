"""A text column's mean targets, as features that give away no row's own target."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from growelm._base.types import Array, Floats
from growelm._core.threads import dot

# A category's mean is shrunk as if it had up to so many average rows more.
_MIN_PRIOR_ROWS, _PRIOR_ROWS = 1e-3, 10
PARTS, _TINY = 5, 1e-300
# Among so many, a row's own target hardly shows. Means that differ by part would tell a box more.
_MANY_ROWS = 100.5


class LearnedMeans(NamedTuple):
    whole: Floats  # each slot's centred mean
    others: Floats  # (slots, parts): the same without one part

    def of(self, slot: Array, parts: Array | None) -> Floats:
        """With `parts`, for rows that it was learned from."""
        return self.whole[slot] if parts is None else self.others[slot, parts]


@dataclass(frozen=True)
class CategoryMeans:
    feature: int  # its place among the encoded features
    slot: Array  # each row's category; `n_known` for a missing or forgotten one
    n_known: int
    target: Floats
    are_independent: bool  # the rows
    along: Floats | None = None  # if set, the "mean" is the target's slope along this

    def learn(self, weights: Floats, parts: Array) -> LearnedMeans:
        cell = self.slot * np.int64(PARTS) + parts

        def by_part(values: Floats) -> Floats:
            sums = np.bincount(cell, values, PARTS * (self.n_known + 1))
            return sums.astype(np.float64).reshape(-1, PARTS)

        target = self.target - np.average(self.target, weights=weights)
        if self.along is None:
            mass, sums = by_part(weights), by_part(weights * target)
            prior = self._prior_rows(weights, target, mass[:-1].sum(1), sums[:-1].sum(1))
        else:
            mass, sums = by_part(weights * self.along**2), by_part(weights * self.along * target)
            prior = _PRIOR_ROWS
            sums -= mass * (sums.sum() / (mass.sum() + prior))
        sums[-1] = 0
        whole_sums, whole_mass = sums.sum(1, keepdims=True), mass.sum(1, keepdims=True)
        others = (whole_sums - sums) / (whole_mass - mass + prior)
        whole = whole_sums / (whole_mass + prior)
        if self.are_independent:
            others = np.where(whole_mass > _MANY_ROWS, whole, others)
        return LearnedMeans(whole[:, 0], others)

    def _prior_rows(self, weights: Floats, target: Floats, mass: Floats, sums: Floats) -> float:
        """Empirical Bayes: the variance within the categories over that between them."""
        weights, mass = weights * (self.slot < self.n_known), np.maximum(mass, _TINY)
        squares, weight = dot(weights, target**2), max(weights.sum(), _TINY)
        freedom = weight - np.sum(np.bincount(self.slot, weights**2, len(mass))[: len(mass)] / mass)
        within = (squares - np.sum(sums**2 / mass)) / max(freedom, 1)
        between = squares / weight - within
        if freedom < _PRIOR_ROWS or within >= _PRIOR_ROWS * between:
            return _PRIOR_ROWS
        return float(max(within / between, _MIN_PRIOR_ROWS))
