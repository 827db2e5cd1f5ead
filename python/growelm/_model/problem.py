"""The least-squares problem of a fit, and its reduced form."""

import math
from dataclasses import dataclass, replace

import numpy as np

from growelm._base.types import Array, Floats, Record
from growelm._core import core
from growelm._data.arrays import is_mapped
from growelm._data.sources import Chunk
from growelm._features.encoding import Encoding
from growelm._targets import Targets


@dataclass(frozen=True, eq=False)
class Problem(Record):
    """How raw rows become the numbers that the core solves for, all of them near 1."""

    encoding: Encoding
    targets: Targets
    target_offset: Floats  # (m,)
    target_scale: Floats  # (m,)
    intercept: bool = True
    weight_unit: float = 1.0
    links: bool = False  # whether the features are the first columns of H

    @property
    def n_links(self) -> int:
        return self.links * len(self.encoding.features)

    @property
    def error_unit(self) -> float:
        """The root mean square of the scales."""
        largest = max(scales := self.target_scale.tolist())
        return float(
            largest * math.sqrt(math.fsum((s / largest) ** 2 for s in scales) / len(scales))
        )

    @property
    def error_units(self) -> Floats:
        """Each output's scale over that; empty if they are alike."""
        are_alike = len(set(self.target_scale.tolist())) == 1
        return np.empty(0) if are_alike else self.target_scale / self.error_unit

    def to_core(self) -> core.Problem:
        kind = getattr(core.TargetKind, self.targets.kind)
        return core.Problem(
            self.encoding.to_core(watched=False),
            core.Targets(kind, self.target_offset, self.target_scale),
            intercept=self.intercept,
            weight_unit=self.weight_unit,
            links=self.links,
        )

    def rows(self, chunk: Chunk) -> core.Rows:
        return core.Rows(self.to_core(), *chunk, mapped=is_mapped(chunk.X))

    def error_path(self, factor: core.Factor) -> Floats:
        """The training RMSE with 1, 2, … nodes."""
        path = factor.error_path(self.error_units) * self.error_unit
        if not np.isfinite(path).all():
            raise ValueError(
                "The squared error overflows: y or the weights are too large; rescale them."
            )
        return path[1 + self.n_links :]


@dataclass(frozen=True, eq=False)
class Factor(Record):
    """The R factor of sqrt(w)·[1, H | T] over sqrt(ridge)·I: all that is kept of the rows.

    See cpp/growelm/factor/factor.hpp. With no intercept, classes have one more target, all -1.
    """

    R: Floats
    Z: Floats
    rss: Floats
    ridge: float
    total_weight: float

    def to_core(self, problem: Problem, ridge: float = 0.0) -> core.Factor:
        """A working copy, with its ridge raised to `ridge`."""
        factor = core.Factor(
            problem.to_core(), self.R, self.Z, self.rss, self.ridge, self.total_weight
        )
        factor.raise_ridge(ridge)
        return factor

    def leading(self, size: int) -> "Factor":
        rss = self.rss + np.square(self.Z[size:]).sum(axis=0)
        return replace(self, R=self.R[:size, :size].copy(), Z=self.Z[:size].copy(), rss=rss)

    def reweighted(self, share: float) -> "Factor":
        if share == 1:
            return self
        root = math.sqrt(share)
        scaled = (share * value for value in (self.ridge, self.total_weight))
        return Factor(root * self.R, root * self.Z, share * self.rss, *scaled)

    def with_zero_columns(self, places: Array) -> "Factor":
        """With columns of H that were zero in all rows, put in as by `np.insert`."""
        R = np.insert(np.insert(self.R, places, 0, axis=0), places, 0, axis=1)
        new = places + np.arange(len(places))
        R[new, new] = math.sqrt(self.ridge)
        return replace(self, R=R, Z=np.insert(self.Z, places, 0, axis=0))

    def with_lower_ridge(self, ridge: float, *, intercept: bool) -> "Factor":
        """Takes the difference off each squared singular value of the nodes' block."""
        first = int(intercept)
        left, old, right = np.linalg.svd(self.R[first:, first:])
        squares = old**2 - (self.ridge - ridge)
        alive = squares > 1e-14 * old**2
        new = np.sqrt(np.where(alive, squares, 0))
        rotated = (left.T @ self.Z[first:]) * (alive * old / np.where(alive, new, 1))[:, None]
        Q, triangle = np.linalg.qr(new[:, None] * right)
        R, Z = self.R.copy(), self.Z.copy()
        R[first:, first:], Z[first:] = triangle, Q.T @ rotated
        rss = np.maximum(self.rss + (self.Z**2 - Z**2).sum(axis=0), 0)
        return Factor(R, Z, rss, ridge, self.total_weight)

    def with_classes(self, old: Array, new: Array, *, intercept: bool) -> "Factor":
        """The same rows coded for more classes. A class that is new had the target -1 in all."""
        absent_z = -self.R[:, 0] if intercept else self.Z[:, -1]
        absent_rss = 0.0 if intercept else self.rss[-1]
        Z = np.tile(absent_z[:, None], len(new) + (not intercept))
        rss = np.full(Z.shape[1], absent_rss)
        # Up to two classes share one output, which is negative for the first.
        source = np.arange(len(old)) * (len(old) > 2)
        sign = np.where((np.arange(len(old)) == 0) & (len(old) <= 2), -1, 1)
        place = np.searchsorted(new, old)
        Z[:, place], rss[place] = sign * self.Z[:, source], self.rss[source]
        first = int(len(new) == 2)
        return replace(self, Z=Z[:, first:], rss=rss[first:])
