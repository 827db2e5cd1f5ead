"""The linear term: direct links from the features to the outputs, as in an RVFL network."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from growelm._base.fixed_point import unsigned
from growelm._base.types import Array, Floats
from growelm._model.terms.term import Grid, Quantised, Term

_CODE = {"base": (50, 45, 44), "outputs": (65, 57, 3)}

_BLOCK = """\
{{pointer("links", "w")}};
for (long link = 0; link < {{n_links}}; ++link) {
  const {{value}} g = features[{{link_feature}}];
  for (i = 0; i < {{n_outputs}}; ++i) sums[i] += ({{sum}}){{read("links", "w++")}} * g;
}
"""


@dataclass(frozen=True, eq=False)
class Linear(Term):
    """`coef` has a row for each feature."""

    kind, are_nodes = "linear", False

    @classmethod
    def sum_of(cls, parts: list[dict[str, Floats]]) -> Self:
        return cls(
            np.sum([part["coef"] for part in parts if len(part["coef"])] or [parts[0]["coef"]], 0)
        )

    def summary(self) -> str:
        return "direct links"

    def importances(self, sizes: Floats, n_features: int) -> Floats:
        return np.asarray(sizes * self.coef.any(axis=1))

    def on_features(self, places: Array, units: Floats) -> Self:
        return replace(self, coef=self.coef[places] * units[:, None])

    def describe(self) -> dict[str, Any]:
        return {"links": self.coef}

    @classmethod
    def restore(cls, fields: Any, coef: Floats, n_features: int) -> Self | None:
        return (
            cls(fields.array("links", n_features, coef.shape[1])) if fields.has("links") else None
        )

    def to_onnx(self, graph: Any, features: str) -> str:
        return features

    def quantised(self, grid: Grid) -> Quantised:
        return Quantised.of(self, grid.unit, grid)

    def to_c(self, program: Any, integers: Quantised | None) -> Any:
        """Rows of zeros are left out if that saves bytes."""
        weights = (integers or self).coef
        dense, sparse = (program.fragment(_CODE, _BLOCK) for _ in range(2))
        places = np.flatnonzero(weights.any(axis=1)) if weights.any() else np.arange(1)
        dense.fields["link_feature"] = "link"
        sparse.index("link", link_feature=unsigned(places))
        for c, kept in (dense, weights), (sparse, weights[places]):
            c.walk("links", kept)
            c.fields["n_links"], c.multiply_adds = len(kept), kept.size
        return min(dense, sparse, key=lambda c: c.flash)
