"""A text column's mean targets, as features that give away no row's own target."""

from dataclasses import dataclass

import numpy as np

from growelm._base.types import Array, Floats

_PRIOR_ROWS = 10  # a category's mean is shrunk as if it had so many average rows more
PARTS = 5
# Among so many, a row's own target hardly shows. Means that differ by part would tell a box more.
_MANY_ROWS = 100.5


@dataclass(frozen=True)
class CategoryMeans:
    feature: int  # its place among the encoded features
    slot: Array  # each row's category; `n_known` for a missing or forgotten one
    n_known: int
    target: Floats
    are_independent: bool  # the rows
    along: Floats | None = None  # if set, the "mean" is the target's slope along this

    def learn(self, weights: Floats, parts: Array) -> tuple[Floats, Floats]:
        """Each slot's centred mean, and each row's without the part that the row is in."""
        cell = self.slot * np.int64(PARTS) + parts

        def by_part(values: Floats) -> Floats:
            sums = np.bincount(cell, values, PARTS * (self.n_known + 1))
            return sums.astype(np.float64).reshape(-1, PARTS)

        target = self.target - np.average(self.target, weights=weights)
        if self.along is None:
            mass, sums = by_part(weights), by_part(weights * target)
        else:
            mass, sums = by_part(weights * self.along**2), by_part(weights * self.along * target)
            sums -= mass * (sums.sum() / (mass.sum() + _PRIOR_ROWS))
        sums[-1] = 0
        whole_sums, whole_mass = sums.sum(1, keepdims=True), mass.sum(1, keepdims=True)
        others = (whole_sums - sums) / (whole_mass - mass + _PRIOR_ROWS)
        whole = whole_sums / (whole_mass + _PRIOR_ROWS)
        if self.are_independent:
            others = np.where(whole_mass > _MANY_ROWS, whole, others)
        return whole[:, 0], others.take(cell)
