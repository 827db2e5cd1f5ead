"""Extremely randomised trees, boosted from a constant, and their blend with a network.

Their leaves hold a few rows each, so they serve tables where close rows have close targets.
"""

import time
from typing import NamedTuple

import numpy as np

from growelm._base.types import Array, Floats
from growelm._core import core
from growelm._deep.pieces import Binning, Objective, Outline, Piece, narrow

TREES = 16
_RATE, _RIDGE = 0.3, 0.1
_SHARE_OF_ROWS, _MAX_VALUES = (
    0.8,
    20_000,
)  # a tree is grown on so many rows times the root of the outputs
_FEW_COLUMNS = 32  # a tree sees half of the columns, but at least so many
_NEWTON_STEPS = 6


class Randomised(NamedTuple):
    rows: Piece  # with the constant as their outputs
    trees: list[Outline]
    leaves: list[Array]
    outputs: Array  # of all rows, from the trees that have not seen the late ones

    @classmethod
    def grown(
        cls,
        rows: Piece,
        binning: Binning,
        objective: Objective,
        seed: tuple[int, ...],
        deadline: float,
    ) -> "Randomised | None":
        rng, (n, m) = np.random.default_rng(seed), rows.targets.shape
        share = min(_SHARE_OF_ROWS, _MAX_VALUES / (n * m**0.5))
        now, trees, leaves, d = rows, [], [], len(binning.features)
        for _ in range(TREES):
            if time.perf_counter() > deadline:
                return None
            plan, number = (
                binning.plan(max(0.5, _FEW_COLUMNS / d), np.ones(d), m, rng),
                int(rng.integers(2**62)),
            )
            slopes = now.derivatives(objective, of_all=False)
            (sample,) = core.draw_samples(rows.bins, *slopes[1:], [plan], share, number)
            tree = core.grow_randomised(
                *sample, binning.thresholds[:, plan.columns], _RIDGE, number
            )
            trees.append(tree := plan.on_all_columns(tree))
            leaves.append(own := core.find_leaves(tree, rows.bins))
            sums = slopes.by_leaf(own, len(tree[1]) + 1)
            now = now.moved([own], [_RATE * core.newton_steps(tree, sums, _RIDGE, 0)[0]])
        return cls(rows, trees, leaves, now.outputs - rows.outputs)

    def refitted(
        self, binning: Binning, objective: Objective, factor: float
    ) -> list[dict[str, Floats]]:
        """The same splits, with values from all rows, times this factor."""
        now, found = self.rows, []
        for tree, leaves in zip(self.trees, self.leaves, strict=True):
            sums = now.derivatives(objective).by_leaf(leaves, len(tree[1]) + 1)
            steps, tree, values = core.newton_steps(tree, sums, _RIDGE, 0)
            now = now.moved([leaves], [_RATE * steps])
            found.append(binning.on_features(tree, factor * _RATE * values))
        return found


class Blend(NamedTuple):
    """outputs + Σ factor · part + shift."""

    factors: Floats
    shift: Floats
    loss: float

    @classmethod
    def of(cls, rows: Piece, parts: list[Array], objective: Objective, ridge: float) -> "Blend":
        """Of least loss on these rows, by Newton's method with the Hessian's diagonal.

        The ridge is on the factors, and on the shift about the parts' means. `loss` includes it.
        """
        D = np.array(parts, np.float64).reshape(len(parts), *rows.outputs.shape)
        D -= (means := D.mean(axis=1))[:, None]
        factors, shift = np.zeros(len(parts)), np.zeros(rows.outputs.shape[1])
        best = cls(factors, shift, np.inf)
        for _ in range(_NEWTON_STEPS):
            outputs = rows.outputs + np.einsum("k,kij->ij", factors, D) + shift
            loss, G, H = rows._replace(outputs=narrow(outputs)).derivatives(objective)
            loss += ridge * float(factors @ factors + shift @ shift) / 2
            if (gain := best.loss - loss) > 0:
                best = cls(factors, shift - factors @ means, loss)
            if not gain > 1e-4 * abs(loss):
                break
            # The shift is eliminated, as its block of the Hessian is diagonal.
            mass, cross = H.sum(axis=0) + ridge + 1e-9, np.einsum("kij,ij->kj", D, H)
            alone = -(G.sum(axis=0) + ridge * shift) / mass
            hessian = np.einsum("kij,lij->kl", D * H, D) - cross / mass @ cross.T
            slope = np.einsum("kij,ij->k", D, G) + ridge * factors + cross @ alone
            step = -np.linalg.lstsq(hessian + ridge * np.eye(len(D)), slope, 1e-9)[0]
            factors, shift = factors + step, shift + np.clip(alone - step @ cross / mass, -1, 1)
        return best
