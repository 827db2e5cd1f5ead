"""Direct links in C: sums += features · weights."""

from typing import TYPE_CHECKING

import numpy as np

from growelm._base.types import Array
from growelm._firmware.fragment import Fragment, whole_numbers

if TYPE_CHECKING:
    from growelm._firmware.program import Program

_CODE = {"base": (50, 45, 44), "outputs": (65, 57, 3)}

_BLOCK = """\
{{pointer("links", "w")}};
for (long link = 0; link < {{n_links}}; ++link) {
  const {{value}} g = features[{{link_feature}}];
  for (i = 0; i < {{n_outputs}}; ++i) sums[i] += ({{sum}}){{read("links", "w++")}} * g;
}
"""


def fragment(program: "Program", weights: Array) -> Fragment:
    """`weights` is (features, m). Its rows of zeros are left out if that saves bytes."""
    dense, sparse = (program.fragment(_CODE, _BLOCK) for _ in range(2))
    places = np.flatnonzero(weights.any(axis=1)) if weights.any() else np.arange(1)
    dense.fields["link_feature"] = "link"
    sparse.index("link", link_feature=whole_numbers(places))
    for c, kept in (dense, weights), (sparse, weights[places]):
        c.walk("links", kept)
        c.fields["n_links"], c.multiply_adds = len(kept), kept.size
    return min(dense, sparse, key=lambda c: c.flash)
