"""The term of trees. Each split is a column, its box: 1 for a row that the split takes, else 0."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from growelm._base.fixed_point import NODE_BITS, unsigned
from growelm._base.types import Array, Floats
from growelm._model.terms.term import Grid, Quantised, Term

_CODE = {"base": (41, 71, 52), "outputs": (36, 71, 43)}

_BLOCK = """\
/* A row starts in leaf 0 of a tree. A box takes it from its parent's leaf into its own, if
   (feature > threshold) == above, and then adds its weights. A rule is 2 * parent + above. */
{{pointer("box_coef", "c")}};
long leaf = 0;
for (long box = 0; box < {{n_boxes}}; ++box, c += {{n_outputs}}) {
  if ({{box_place}} == 1) leaf = 0;
  if (2 * leaf + (features[{{box_feature}}] > {{box_threshold}}) != {{box_rule}}) continue;
  leaf = {{box_place}};
  for (i = 0; i < {{n_outputs}}; ++i)
    sums[i] += ({{sum}}){{read("box_coef", "c + i")}}{{" * " ~ one if integers}};
}
"""


@dataclass(frozen=True, eq=False)
class Trees(Term):
    """The fields of each `Split` in cpp/growelm/terms/tree_grower.hpp."""

    kind = "trees"
    leaf: Floats
    parent: Floats
    feature: Floats
    threshold: Floats
    above: Floats

    @classmethod
    def sum_of(cls, parts: list[dict[str, Floats]]) -> Self:
        joined = {name: np.vstack([part[name] for part in parts]) for name in parts[0]}
        return cls(joined.pop("coef"), **{name: each[:, 0] for name, each in joined.items()})

    def summary(self) -> str:
        return f"{len(self)} boxes"

    def importances(self, sizes: Floats, n_features: int) -> Floats:
        return np.bincount(self.feature.astype(np.intp), sizes, n_features) / 4

    def on_features(self, places: Array, units: Floats) -> Self:
        feature = np.searchsorted(places, self.feature)
        return replace(
            self, feature=feature.astype(np.float64), threshold=self.threshold / units[feature]
        )

    def describe(self) -> dict[str, Any]:
        return {"boxes": np.c_[self.leaf, self.parent, self.feature, self.threshold, self.above]}

    @classmethod
    def restore(cls, fields: Any, coef: Floats, n_features: int) -> Self | None:
        if not fields.has("boxes"):
            return None
        boxes = fields.array("boxes", None, 5)
        are_whole = (boxes[:, :3] % 1 == 0).all() and np.isin(boxes[:, 4], [0, 1]).all()
        fields.require(are_whole, "boxes", "whole numbers, but for the thresholds")
        return cls(coef[: len(boxes)], *boxes.T)

    def to_onnx(self, graph: Any, features: str) -> str:
        """A split is reached by one outcome of one earlier split, and that one likewise."""
        earlier, outcome = np.arange(len(self)), np.zeros(len(self), bool)  # a root is its own
        last: dict[float, tuple[int, bool]] = {}  # for each leaf: its split, and if that passed
        for split, (leaf, parent) in enumerate(zip(self.leaf, self.parent, strict=True)):
            if leaf > 1:
                earlier[split], outcome[split] = last[parent]
            last[parent], last[leaf] = (split, False), (split, True)
        tested = graph("Gather", features, self.feature.astype(np.int64), axis=1)
        passes = graph("Xor", graph("Greater", tested, self.threshold), self.above == 0)
        follows = graph("Xor", graph("Gather", passes, earlier, axis=1), ~outcome)
        reached = graph("Or", follows, self.leaf == 1)
        while (earlier[earlier] != earlier).any():  # each step doubles the stretch that is checked
            reached = graph("And", reached, graph("Gather", reached, earlier, axis=1))
            earlier = earlier[earlier]
        return str(graph("Cast", graph("And", reached, passes), to=graph.real_type))

    def quantised(self, grid: Grid) -> Quantised:
        return Quantised.of(self, 2.0**-NODE_BITS, grid, threshold=grid.threshold(self.threshold))

    def to_c(self, program: Any, integers: Quantised | None) -> Any:
        c = program.fragment(_CODE, _BLOCK)
        c.fields |= {"n_boxes": len(self), "one": 2**NODE_BITS}
        c.walk("box_coef", (integers or self).coef)
        c.index(
            "box", box_place=unsigned(self.leaf), box_rule=unsigned(2 * self.parent + self.above)
        )
        threshold = (integers or self).arrays["threshold"]
        c.index("box", box_feature=unsigned(self.feature), box_threshold=threshold)
        return c
