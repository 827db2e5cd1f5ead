"""Trees in C: a row adds the weights of each box that it falls in."""

from typing import TYPE_CHECKING

import numpy as np

from growelm._base.types import Array, Floats
from growelm._firmware.fixed_point import NODE_BITS
from growelm._firmware.fragment import Fragment, whole_numbers

if TYPE_CHECKING:
    from growelm._firmware.program import Program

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


def fragment(program: "Program", boxes: Floats, coef: Array) -> Fragment:
    """`boxes` is (n, 5), and `coef` (n, m)."""
    c = program.fragment(_CODE, _BLOCK)
    place, parent, feature, threshold, above = boxes.T
    if program.dtype == "int16":
        threshold = np.floor(threshold / program.feature_unit).clip(-(2**30), 2**30).astype("int32")
    c.fields |= {"n_boxes": len(boxes), "one": 2**NODE_BITS}
    c.walk("box_coef", coef)
    c.index("box", box_place=whole_numbers(place), box_rule=whole_numbers(2 * parent + above))
    c.index("box", box_feature=whole_numbers(feature), box_threshold=threshold)
    return c
