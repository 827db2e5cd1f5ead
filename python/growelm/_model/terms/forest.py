"""The term of deep trees: a value for each leaf."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from growelm._base.fixed_point import NODE_BITS, signed, step_for, unsigned
from growelm._base.types import Array, Floats
from growelm._model.terms.term import Grid, Quantised, Term

_CODE = {"base": (120, 150, 140), "outputs": (40, 70, 50)}

_BLOCK = """\
/* A place is a fork of a deep tree or, from {{n_forks}} on, a leaf. */
{{pointer("leaf_values", "v")}};
for (long tree = 0; tree < {{n_trees}}; ++tree) {
  long place = {{tree_root}};
  while (place < {{n_forks}})
    place = features[{{fork_feature}}] > {{fork_threshold}}
        ? {{fork_above}} : {{fork_below}};
  place = (place - {{n_forks}}) * {{n_outputs}};
  for (i = 0; i < {{n_outputs}}; ++i)
    sums[i] += ({{sum}}){{read("leaf_values", "v + place + i")}}{{one}};
}
"""


@dataclass(frozen=True, eq=False)
class Forest(Term):
    """Its columns of the hidden layer are its sums, so `coef` is the identity.

    The nodes come tree by tree, each in level order. Thresholds and values have float32's digits.
    """

    kind, are_nodes = "forest", False
    feature: Floats  # for each node; -1 for a leaf
    threshold: Floats  # for each fork
    values: Floats  # (leaves, m)

    @classmethod
    def sum_of(cls, parts: list[dict[str, Floats]]) -> Self:
        joined = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        return cls(np.eye(joined["values"].shape[1]), **joined)

    @property
    def n_nodes(self) -> int:
        return len(self.threshold)

    def scaled(self, factors: Floats | float) -> Self:
        narrow, units = _in_float32(self.values * factors)
        return replace(self, values=narrow * units)

    def summary(self) -> str:
        return f"{len(self.values) - self.n_nodes} deep trees with {len(self.values)} leaves"

    @property
    def _tested(self) -> Array:
        return self.feature[self.feature >= 0].astype(np.intp)

    def importances(self, sizes: Floats, n_features: int) -> Floats:
        return np.bincount(self._tested, minlength=n_features) / max(self.n_nodes, 1)

    def on_features(self, places: Array, units: Floats) -> Self:
        feature = np.where(self.feature < 0, -1.0, np.searchsorted(places, self.feature))
        own = units[np.searchsorted(places, self._tested)]
        return replace(self, feature=feature, threshold=self.threshold / own)

    def describe(self) -> dict[str, Any]:
        values, units = _in_float32(self.values)
        nodes = {"feature": (self.feature + 1).astype(np.uint32)}
        nodes["threshold"] = self.threshold.astype(np.float32)
        return {"forest": nodes | {"values": values, "units": units}}

    @classmethod
    def restore(cls, fields: Any, coef: Floats, n_features: int) -> Self | None:
        if not fields.has("forest"):
            return None
        own, m = fields.section("forest"), coef.shape[1]
        feature = own.array("feature", None, dtype="uint32") - 1.0
        own.require((feature >= 0).any(), "feature", "that of some fork")
        with np.errstate(over="ignore"):
            values = own.array("values", None, m, dtype="float32") * own.array("units", m)
        own.require(np.isfinite(values).all(), "units", "small enough for the values")
        return cls(np.eye(m), feature, own.array("threshold", None, dtype="float32"), values)

    def _links(self) -> tuple[Array, Array]:
        """The places of the roots, and of each fork's two sides. Leaves come after all forks."""
        is_fork = self.feature >= 0
        place = np.where(is_fork, np.cumsum(is_fork), self.n_nodes + np.cumsum(~is_fork)) - 1
        # A tree ends where it has one more leaf than forks. All other nodes are sides, in order.
        ended = np.maximum.accumulate(np.cumsum(np.where(is_fork, -1, 1)).clip(0))
        is_root = np.diff(np.r_[-1, 0, ended[:-1]]) > 0
        return place[is_root], place[~is_root].reshape(-1, 2)

    def to_onnx(self, graph: Any, features: str) -> str:
        """All trees go down a level at a time. Both sides of a leaf lead back to it."""
        (roots, sides), n_leaves = self._links(), len(self.values)
        below, above = (
            graph.constant(np.r_[each, self.n_nodes + np.arange(n_leaves)].astype(np.int32))
            for each in sides.T
        )
        tested = graph.constant(np.r_[self._tested, np.zeros(n_leaves)].astype(np.int32))
        thresholds = graph.constant(graph.rounded(np.r_[self.threshold, np.zeros(n_leaves)]))
        shape = graph("Add", graph("Mul", graph("Shape", features), [1, 0]), [0, len(roots)])
        place, level = graph("Expand", roots.astype(np.int32), shape), roots
        while len(level := level[level < self.n_nodes]):
            x = graph("GatherElements", features, graph("Gather", tested, place), axis=1)
            is_above = graph("Greater", x, graph("Gather", thresholds, place))
            place = graph("Where", is_above, *(graph("Gather", s, place) for s in (above, below)))
            level = np.unique(sides[level])
        found = graph("Gather", self.values, graph("Sub", place, np.int32(self.n_nodes)))
        return str(graph("ReduceSum", found, [1], keepdims=0))

    def quantised(self, grid: Grid) -> Quantised:
        steps = step_for(self.values, 16)
        rounded = replace(self, values=np.rint(self.values / steps) * steps)
        threshold = grid.threshold(self.threshold)
        return Quantised(rounded, steps, steps * 2.0**-NODE_BITS, 16, {"threshold": threshold})

    def to_c(self, program: Any, integers: Quantised | None) -> Any:
        c, (roots, sides) = program.fragment(_CODE, _BLOCK), self._links()
        c.walk("leaf_values", signed(self.values / integers.steps, 16) if integers else self.values)
        c.index("tree", tree_root=unsigned(roots))
        c.index("place", fork_below=unsigned(sides[:, 0]), fork_above=unsigned(sides[:, 1]))
        threshold = (integers or self).arrays["threshold"]
        c.index("place", fork_feature=unsigned(self._tested), fork_threshold=threshold)
        c.fields |= {"n_trees": len(roots), "n_forks": self.n_nodes}
        c.fields["one"] = f" * {2**NODE_BITS}" if integers else ""
        return c


def _in_float32(values: Floats) -> tuple[Array, Floats]:
    """And for each output, a power of two that is their unit."""
    units = np.ldexp(1.0, np.frexp(np.abs(values).max(axis=0))[1] - 1)
    return (values / units).astype(np.float32), units
