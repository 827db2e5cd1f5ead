"""The C that fills `features` from a raw row."""

from typing import TYPE_CHECKING

import numpy as np

from growelm._base.fixed_point import unsigned
from growelm._features.encoding import Encoding, Kind
from growelm._firmware.fragment import Fragment
from growelm._firmware.maths import ASINH

if TYPE_CHECKING:
    from growelm._firmware.program import Program

_FINE = 1e-4  # of a feature's width: a centre that rounds by more is held in two parts
_CODE = {
    "base": (149, 1, 48),
    "numbers": (57, 54, 95),
    "asinh": (175, 18, 52),
    "missing": (10, 37, 47),
    "equals": (18, 14, 24),
    "lookup": (34, 44, 56),
    "dials": (233, 257, 398),
    "gaps": (0, 7, 22),
    "limit": (0, 42, 56),
    "unrolled": (0, 0, 120),
}

_HELPERS = """\
% if has.dials
/* Columns from {{n_columns}} on are derived from times, such as the hour or the weekday. */
static {{real}} {{name}}_read(long column, const {{real}} *x) {
  const long dial = column - {{n_columns}};
  {{real}} time, slot;
  if (dial < 0) return x[column];
  time = x[{{dial_column}}];
  if (time - time != 0) return time;
  if ({{dial_period}} > 0) { /* the remainder by long division, which rounds nothing */
    {{real}} rest = time < 0 ? -time : time, part = {{dial_period}};
    while (part <= rest / 2) part *= 2;
    for (; part >= {{dial_period}}; part /= 2)
      if (rest >= part) rest -= part;
    slot = ((time < 0 ? {{dial_period}} - rest : rest) - {{dial_origin}}) / {{dial_step}};
    if (slot < 0) slot += {{dial_slots}};
  } else {
    slot = (time - {{dial_origin}}) / {{dial_step}};
  }
  return slot < 0 ? 0 : slot >= {{dial_slots}} ? {{dial_slots}} - 1 : ({{real}})(long)slot;
}

% endif
/* Feature i of a row, or NaN if the row cannot be used. */
static {{real}} {{name}}_encode(long i, const {{real}} *x) {
% if has.dials
  const {{real}} value = {{name}}_read({{column}}, x);
% else
  const {{real}} value = x[{{column}}];
% endif
  const int kind = {{kind}};
  {{real}} g = 0;
  (void)i;
% if has.numbers
  if (kind <= 1{{" && value == value" if has.gaps}}) {
    if (value - value != 0) return value - value;
    g = (value - {{center}}{{" - " ~ center_rest if has.fine_centers}}) / {{width}};
  % if has.asinh
    if (kind == 1) g = {{name ~ "_" if f}}asinh(g);
  % endif
  }
% endif
% if has.missing
  if (kind == 2 && value != value) g = 1;
% endif
% if has.equals
  if (kind == 3 && value == {{center}}) g = 1;
% endif
% if has.lookup
  if (kind == 4 && value >= 0 && value < {{width}}) {
    const long entry = (long){{center}} + (long)value;
    (void)entry;
    g = {{lookup}};
  }
% endif
% if has.scaled
  g = (g - {{offset}}) * {{gain}};
% endif
  return {% if has.limit %}g > {{limit}} ? {{limit}} : g < -{{limit}} ? -{{limit}} : {% endif %}g;
}
"""

_BLOCK = """\
for (i = 0; i < {{n_features}}; ++i) {
  const {{real}} g = {{name}}_encode(i, x);
  fault += g - g;
  features[i] = {% if integers %}g == g ? (int32_t)(g * {{factor}}) : 0{% else %}g{% endif %};
}
"""


def fragment(program: "Program", encoding: Encoding) -> Fragment:
    c = program.fragment(_CODE, _BLOCK, ASINH + _HELPERS)
    kind, column, center, width, offset, gain = encoding.features.T
    rest = np.where(kind <= Kind.ASINH, center - c.reals(center), 0)
    c.has |= {each.name.lower(): each in kind for each in Kind} | {
        "numbers": (kind <= Kind.ASINH).any(),
        "unrolled": len(kind) <= 3,
        "gaps": encoding.takes_missing,
        "dials": len(encoding.dials) > 0,
        "limit": np.isfinite(encoding.limit),
        "scaled": offset.any() or (gain != 1).any(),
        "fine_centers": (np.abs(rest) > _FINE * width).any(),
    }
    c.fields["factor"] = c.literal(1 / program.feature_unit)
    c.index("i", kind=unsigned(kind), column=unsigned(column), offset=offset, gain=gain)
    if (kind != Kind.MISSING).any():
        c.index("i", center=center)
    if c.has["numbers"] or c.has["lookup"]:
        c.index("i", width=np.maximum(width, np.finfo(c.real).tiny))
    if c.has["fine_centers"]:
        c.index("i", center_rest=rest)
    if c.has["asinh"]:
        c.fields |= program.curves("logarithm", "near", "far")
    if c.has["lookup"]:
        c.index("entry", lookup=encoding.lookup)
    if c.has["limit"]:
        c.fields["limit"] = c.literal(encoding.limit)
    if c.has["dials"]:
        column, origin, step, slots, wraps = encoding.dials.T
        c.index(
            "dial",
            dial_column=unsigned(column),
            dial_origin=np.where(wraps, origin % (step * slots), origin),
            dial_step=step,
            dial_slots=slots,
            dial_period=wraps * step * slots,
        )
    return c
