"""Smooth nodes in C, and their rounding to integers for "int16"."""

from typing import Any

import numpy as np

from growelm._base.fixed_point import (
    NODE_BITS,
    fewest_bits,
    power_above,
    signed,
    step_for,
    unsigned,
)
from growelm._base.types import Array, Floats
from growelm._model.terms.term import Grid

INPUT_BITS = 22  # after the point, in an activation's argument
SQUARE_SHIFT, FACTOR_BITS = 14, 24  # of a radial node's squares, and after the point in its b
BIAS_BITS = 3  # by which a bias is finer than its node's weights

_CODE = {
    "base": (29, 51, 53),
    "dense": (55, 13, 15),
    "sparse": (32, 60, 49),
    "skips": (12, 16, 24),
    "relu": (0, 31, 45),
    "sigmoid": (90, 43, 83),
    "tanh": (116, 33, 0),
    "sine": (57, 50, 14),
    "gaussian": (112, 17, 42),
}
_CURVES = {
    "sigmoid": ["halving", "reciprocal"],
    "tanh": ["halving", "reciprocal"],
    "gaussian": ["halving"],
    "sine": ["sine"],
}

_REAL_HELPERS = """\
static {{real}} {{name}}_activate({{real}} z) {
  return {{ {"relu": "z > 0 ? z : 0",
             "gaussian": "exp" ~ f ~ "(-z)",
             "sigmoid": "1 / (1 + exp" ~ f ~ "(z < -80 ? 80 : -z))",
             "tanh": "tanh" ~ f ~ "(z)",
             "sine": "sin" ~ f ~ "(z)"}[activation] }};
}
"""

_INTEGER_HELPERS = """\
% if activation in ("sigmoid", "tanh", "gaussian")
/* exp(-z), from units of 2^-22 to units of 2^-30. */
static int32_t {{name}}_decay(int64_t z) {
  uint32_t halvings;
  if (z >= (int64_t)21 << 22) return 0;
  halvings = (uint32_t)((uint64_t)(uint32_t)z * 1549082005u >> 26);
  return {{name}}_curve({{halving}}, (int32_t)(halvings << 6 >> 2)) >> (halvings >> 26);
}

% endif
static int32_t {{name}}_activate(int64_t z) {
% if activation == "relu"
  return z > 0 ? (int32_t)z : 0;
% elif activation == "gaussian"
  return {{name}}_decay(z);
% elif activation == "sigmoid"
  const int32_t s = {{name}}_curve({{reciprocal}}, {{name}}_decay(z < 0 ? -z : z));
  return z < 0 ? ((int32_t)1 << 30) - s : s;
% elif activation == "tanh"
  const int32_t s = {{name}}_curve({{reciprocal}}, {{name}}_decay(z < 0 ? -2 * z : 2 * z));
  return (z < 0 ? -2 : 2) * (s - ((int32_t)1 << 29));
% elif activation == "sine"
  /* In units of 2^-32 turns; whole turns wrap round. */
  const uint32_t angle = (uint32_t)((uint64_t)z * UINT64_C(699970842190) >> 32);
  const uint32_t within = (angle >> 30 & 1 ? ~angle : angle) << 2 >> 2;
  return (angle >> 31 ? -1 : 1) * {{name}}_curve({{sine}}, (int32_t)within);
% endif
}
"""

_BLOCK = """\
% set w = read("weights", "w")
{{pointer("weights", "w")}}, *end;
{{pointer("coef", "c")}};
% if has.sparse
{{pointer("places", "p")}}; /* of the features whose weights are not zero */
% endif
for (long node = 0; node < {{n_nodes}}; ++node) {
  end = w + {{count}};
% if has.dense
  const {{value}} *f = features;
% endif
% if activation == "gaussian"
  {{sum}} z = 0;
  do {
    const {{value}} d = *f++ - ({{value}}){{w}}{{" * " ~ centre_factor if integers}};
    z += ({{sum}})d * d{{" >> " ~ square_shift if integers}};
  } while (++w != end);
  % if integers
  z >>= {{shift}};
  z = (int64_t)(z > INT32_MAX ? INT32_MAX : (int32_t)z) * {{bias}} >> {{factor_bits}};
  % else
  z *= {{bias}};
  % endif
% else
  {{sum}} z = ({{sum}}){{bias}}{{" * " ~ bias_factor if integers}};
  % if has.dense
  {{"if (end - w == %s) " % n_features if has.sparse -}}
  do z += ({{sum}}){{w}} * *f++; while (++w != end);
  % endif
  % if has.sparse
  {{"else " if has.dense -}}
  do z += ({{sum}}){{w}} * features[{{read("places", "p++")}}]; while (++w != end);
  % endif
  % if integers
  z >>= {{shift}};
  % endif
% endif
  const {{value}} h = {{name}}_activate(z);
% if has.skips
  if (h == 0) { c += {{n_outputs}}; continue; }
% endif
  for (i = 0; i < {{n_outputs}}; ++i) sums[i] += ({{sum}}){{read("coef", "c++")}} * h;
}
"""


def rounded(
    activation: str, w: Floats, b: Floats, grid: Grid
) -> tuple[Floats, Floats, dict[str, Any]]:
    """The rounded [w; b], the units of the nodes' values, and the integers for `fragment`.

    A node's sum is shifted right by its entry of `shifts`, to its activation's argument.
    """
    point, units = -int(np.log2(grid.unit)), np.full(len(b), 2.0**-NODE_BITS)
    if activation == "gaussian":
        step = float(np.clip(step_for(w.ravel(), 16), grid.unit, grid.limit / 2**15))
        headroom = 2 * point - SQUARE_SHIFT - INPUT_BITS
        shifts = np.clip(headroom - np.log2(power_above(b)), 0, 62)
        steps = 2.0 ** (headroom - shifts - FACTOR_BITS)
        weights, biases = signed(w / step, 16), signed(b / steps, 32)
        parameters = np.vstack([weights * step, biases * steps])
        return (
            parameters,
            units,
            {"weights": weights, "biases": biases, "shifts": shifts, "centre_step": step},
        )
    bits = grid.weight_bits or fewest_bits(w)
    steps = np.maximum(step_for(w, bits), step_for(b[None] * 2**BIAS_BITS, 2 * bits) * (b != 0))
    if activation != "relu":  # so that the shift is from 0 to 62
        steps = steps.clip(2.0 ** (point - INPUT_BITS - 62), 2.0 ** (point - INPUT_BITS))
    weights, shifts = signed(w / steps, bits), point - INPUT_BITS - np.log2(steps)
    biases = signed((b + grid.means @ (w - weights * steps)) / steps * 2**BIAS_BITS, 2 * bits)
    parameters = np.vstack([weights, biases / 2**BIAS_BITS]) * steps
    if activation == "relu":
        sums = np.abs(parameters[:-1]).sum(axis=0) * grid.limit + np.abs(parameters[-1])
        shifts[:] = max(np.frexp((sums / steps).max(initial=0))[1] + point - 31, 0)
        units = steps * 2.0 ** (shifts - point)
    return parameters, units, {"weights": weights, "biases": biases, "shifts": shifts}


def fragment(
    program: Any,
    activation: str,
    coef: Array,
    weights: Array,
    biases: Array,
    shifts: Array | None = None,
    centre_step: float = 0,
) -> Any:
    c = program.fragment(_CODE, _BLOCK, _REAL_HELPERS if shifts is None else _INTEGER_HELPERS)
    weights = c.reals(weights.T) if shifts is None else weights.T
    places = np.broadcast_to(unsigned(np.arange(weights.shape[1])), weights.shape)
    is_kept = weights != 0
    is_kept[:, 0] |= ~is_kept.any(axis=1)
    # A node keeps its few zeros if the places of the rest would take more room.
    is_dense = is_kept.sum(axis=1) * (weights.itemsize + places.itemsize) >= weights[0].nbytes
    is_dense |= activation == "gaussian"
    is_kept[is_dense] = True
    c.has |= {activation: True, "dense": is_dense.any(), "sparse": not is_dense.all()}
    c.has["skips"] = activation == "relu" and c.has["outputs"]
    c.fields |= {"activation": activation, "n_nodes": len(biases)}
    c.multiply_adds = int(is_kept.sum()) + coef.size
    c.walk("coef", coef)
    c.walk("weights", weights[is_kept])
    if c.has["sparse"]:
        c.walk("places", places[is_kept & ~is_dense[:, None]])
    c.index("node", count=unsigned(is_kept.sum(axis=1)), bias=biases)
    if shifts is not None:
        c.index("node", shift=unsigned(shifts))
        c.fields |= program.curves(*_CURVES.get(activation, ())) | {
            "bias_factor": int(2.0**-BIAS_BITS / program.feature_unit),
            "centre_factor": int(centre_step / program.feature_unit),
            "square_shift": SQUARE_SHIFT,
            "factor_bits": FACTOR_BITS,
        }
    return c
