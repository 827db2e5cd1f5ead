"""From the sum of a network's terms to its predictions: the link, limits, and quantiles' order."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from growelm._base.types import Array, Floats, Record

_MIN_SHARE_AT_A_LIMIT, _MIN_ROWS_AT_A_LIMIT = 0.01, 10
_FEW_VALUES, _PILE = 12, 1.5  # unless y is a rating, an end has so many times the next value's rows
_ROUNDING = 1e-12  # of y's usual size: less counts as zero
_WHOLES, _NEAR = (100.0, 1.0), 0.98  # of percentages and of shares


@dataclass(frozen=True, eq=False)
class Link(Record):
    """As `Link` in cpp/growelm/model/network.hpp. The steps are in the order of the fields."""

    name: str = "identity"
    limits: Floats | None = None  # (2, m): the floors and the ceilings, which may be infinite
    rising: tuple[int, ...] = ()  # outputs that are sorted into this order
    explains_logs: bool = False  # whether explanations add up to the prediction's logarithm

    @property
    def is_log(self) -> bool:
        return self.name == "log"

    @property
    def is_trivial(self) -> bool:
        return not self.is_log and self.limits is None and not self.rising

    def bounds(self, n_outputs: int) -> Floats:
        return (
            np.outer([-np.inf, np.inf], np.ones(n_outputs)) if self.limits is None else self.limits
        )

    def inner_bounds(self, n_outputs: int, dtype: np.dtype[np.floating]) -> Floats:
        """Finite values of this type, rounded inwards."""
        exact = self.bounds(n_outputs).clip(float(np.finfo(dtype).min), float(np.finfo(dtype).max))
        with np.errstate(under="ignore"):  # zero's neighbour is subnormal
            near = exact.astype(dtype)
            inner = np.nextafter(near, np.array([[np.inf], [-np.inf]], dtype))
        is_outside = np.array([near[0] < exact[0], near[1] > exact[1]]) & (exact[0] < exact[1])
        return np.where(is_outside, inner, near).astype(np.float64)

    def within(self, limits: Floats) -> "Link":
        """A floor of zero comes free with the log link."""
        limits = np.array([np.where(self.is_log & (limits[0] <= 0), -np.inf, limits[0]), limits[1]])
        return replace(self, limits=limits if np.isfinite(limits).any() else None)

    def __call__(self, sums: Floats) -> Floats:
        with np.errstate(over="ignore"):
            found = np.clip(np.exp(sums) if self.is_log else sums, *self.bounds(sums.shape[1]))
        found[:, self.rising] = np.sort(found[:, self.rising])
        return found

    def to_core(self, n_outputs: int) -> tuple[bool, Floats, Floats, tuple[int, ...]]:
        floor, ceiling = self.bounds(n_outputs)
        return self.is_log, floor, ceiling, self.rising


def limits_of(y: Floats, are_early: Sequence[Array] = ()) -> Floats:
    """(2, m): the floors and ceilings that y plainly has, and otherwise infinity.

    One is a least or greatest y at which rows pile up. Another is zero, if y keeps to one side of
    it. So are 1 and 100, if y lies between zero and them and many rows come close. What the early
    rows by some clock do not show is only as far as a trend has come.
    """
    y = np.where(np.abs(y) > _ROUNDING * np.quantile(np.abs(y), 0.99, axis=0), y, 0)
    low, high = y.min(axis=0), y.max(axis=0)
    many = max(_MIN_ROWS_AT_A_LIMIT, _MIN_SHARE_AT_A_LIMIT * len(y))
    limits = np.array([np.where(low >= 0, 0, -np.inf), np.where(high <= 0, 0, np.inf)])

    def are_lasting(is_near: Array) -> Array:
        early = [is_near[each].any(axis=0) for each in are_early]
        return np.asarray(np.all([is_near.sum(axis=0) >= many, *early], axis=0))

    for whole in _WHOLES:
        limits[1, (low >= 0) & (high <= whole) & are_lasting(y > _NEAR * whole)] = whole
    for j, (values, counts) in enumerate(np.unique(each, return_counts=True) for each in y.T):
        for end, step in (0, 1), (-1, -1):
            is_pile = len(values) <= _FEW_VALUES or counts[end] >= _PILE * counts[end + step]
            if is_pile and are_lasting(y[:, j, None] == values[end]):
                limits[end, j] = values[end]
    return limits
