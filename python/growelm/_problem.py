"""The least-squares problem of a plain estimator, and its reduced form."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from growelm._checks import is_mapped
from growelm._encoding import Encoding
from growelm._native import core
from growelm._network import Network
from growelm._types import Array, Floats


class Chunk(NamedTuple):
    """Checked rows. For a classifier, `y` holds labels at first, and then class indices."""

    X: Array
    y: Array
    weights: Floats | None


@dataclass(frozen=True, eq=False)
class Problem:
    """How raw rows become the numbers that the core solves for, all of them near 1."""

    encoding: Encoding
    activation: str
    dtype: str
    intercept: bool
    classes: bool
    target_offset: Floats  # (m,)
    target_scale: float  # one for all outputs, so that their shares of the error stay
    weight_unit: float

    @property
    def n_outputs(self) -> int:
        return len(self.target_offset)

    def layout(self) -> core.Layout:
        features = len(self.encoding.features)
        return core.Layout(features, self.n_outputs, self.intercept, self.classes)

    def rows(self, chunk: Chunk) -> core.Rows:
        units = self.target_offset, self.target_scale, self.weight_unit
        encoding = self.encoding.to_core()
        return core.Rows(self.layout(), encoding, *units, *chunk, is_mapped(chunk.X))

    def network(self, nodes: Floats, solution: Floats) -> Network:
        """`solution` is in the core's units, with the intercept first if there is one."""
        weights = solution * self.target_scale
        coef = weights[int(self.intercept) :]
        intercept = self.target_offset + (weights[0] if self.intercept else 0)
        if not np.isfinite(weights).all():
            raise ValueError("The output weights overflow: y is too large; rescale it.")
        return Network._build(self.encoding, self.activation, nodes, coef, intercept, self.dtype)


@dataclass(frozen=True, eq=False)
class Reduced:
    """The R factor of sqrt(w)·[1, H | T] over sqrt(ridge)·I: all that is kept of the rows.

    See cpp/growelm/factor.hpp. Without an intercept, a classifier has one more target, all -1.
    """

    R: Floats
    Z: Floats
    rss: Floats
    ridge: float
    total_weight: float

    def factor(self, problem: Problem, ridge: float = 0.0) -> core.Factor:
        """A working copy, with its ridge raised to `ridge`."""
        factor = core.Factor(
            problem.layout(), self.R, self.Z, self.rss, self.ridge, self.total_weight
        )
        factor.raise_ridge(ridge)
        return factor

    def leading(self, size: int) -> "Reduced":
        rss = self.rss + np.square(self.Z[size:]).sum(axis=0)
        return replace(self, R=self.R[:size, :size].copy(), Z=self.Z[:size].copy(), rss=rss)

    def reweighted(self, share: float) -> "Reduced":
        if share == 1:
            return self
        root = math.sqrt(share)
        scaled = (share * value for value in (self.ridge, self.total_weight))
        return Reduced(root * self.R, root * self.Z, share * self.rss, *scaled)

    def with_lower_ridge(self, ridge: float, intercept: bool) -> "Reduced":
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
        return Reduced(R, Z, rss, ridge, self.total_weight)

    def with_classes(self, old: Array, new: Array, intercept: bool) -> "Reduced":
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
