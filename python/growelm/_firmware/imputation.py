"""The C that answers a row with new cells: see _model/imputation.py."""

from math import log
from typing import TYPE_CHECKING

from growelm._base.fixed_point import unsigned
from growelm._firmware.fragment import Fragment
from growelm._model.imputation import DRAWS, Imputation

if TYPE_CHECKING:
    from growelm._firmware.program import Program

_CODE = {
    "base": (330, 330, 400),
    "outputs": (60, 60, 60),
    "shifts": (170, 170, 220),
    "codes": (90, 90, 130),
    "logs": (440, 300, 380),
}

_HELPERS = """\
/* Whether a cell is of a sort that training never showed. */
static int {{name}}_is_new(long j, const {{real}} *x) {
  const {{real}} cell = x[{{new_column}}];
  (void)j;
% if has.codes
  if ({{new_size}} > 0) return !(cell >= 0 && cell < ({{real}}){{new_size}});
% endif
  return cell != cell;
}

% if has.logs
/* log(exp(a) + exp(b)) */
static {{real}} {{name}}_add_logs({{real}} a, {{real}} b) {
  const {{real}} high = a > b ? a : b, gap = a > b ? b - a : a - b;
  if (gap != gap) return gap;
  % if integers
  const int32_t rest = (int32_t)({{name}}_exp(gap) * 1073741824.0f);
  return high + (float){{name}}_curve({{logarithm}}, rest) / 1073741824.0f;
  % else
  return high + log{{f}}(1 + exp{{f}}(gap));
  % endif
}

% endif
"""

_BLOCK = """\
/* A row with new cells gets the average of its answers with typical values in their place. */
void {{name}}_predict(const {{real}} *x, {{real}} *out) {
  {{real}} row[{{n_columns}}], one[{{n_outputs}}]{{", no[" ~ n_outputs ~ "] = {0}" if has.sigmoid}};
  long i, j = 0;
  while (j < {{n_imputed}} && !{{name}}_is_new(j, x)) ++j;
  if (j == {{n_imputed}}) {
    {{name}}_answer(x, out);
    return;
  }
  for (j = 0; j < {{n_columns}}; ++j) row[j] = x[j];
  for (long k = 0; k < {{draws}}; ++k) {
    for (j = 0; j < {{n_imputed}}; ++j)
      if ({{name}}_is_new(j, x)) row[{{new_column}}] = {{new_value}};
    {{name}}_answer(row, one);
% if has.softmax
    {{real}} total = one[0];
    for (i = 1; i < {{n_outputs}}; ++i) total = {{name}}_add_logs(total, one[i]);
% endif
    for (i = 0; i < {{n_outputs}}; ++i) {
% if has.softmax
      const {{real}} share = one[i] - total - {{log_draws}};
      out[i] = k ? {{name}}_add_logs(out[i], share) : share;
% elif has.sigmoid
      const {{real}} total = {{name}}_add_logs(0, one[i]);
      out[i] = k ? {{name}}_add_logs(out[i], one[i] - total) : one[i] - total;
      no[i] = k ? {{name}}_add_logs(no[i], -total) : -total;
      if (k == {{draws - 1}}) out[i] -= no[i];
% else
      out[i] = k ? out[i] + (one[i] - out[i]) / ({{real}})(k + 1) : one[i];
% endif
    }
  }
% if has.shifts
  for (i = 0; i < {{n_outputs}}; ++i) { /* a quantile of the mixture lies further out */
    for (j = 0; j < {{n_imputed}}; ++j)
      if ({{name}}_is_new(j, x)) out[i] += {{new_shift}};
  % if floor
    if (out[i] < {{floor}}) out[i] = {{floor}};
  % endif
  % if ceiling
    if (out[i] > {{ceiling}}) out[i] = {{ceiling}};
  % endif
  }
% endif
}
"""


def fragment(program: "Program", imputation: Imputation) -> Fragment:
    c, (columns, sizes, values, shifts, average) = (
        program.fragment(_CODE, _BLOCK, _HELPERS),
        vars(imputation).values(),
    )
    c.has |= {name: average == name for name in ("sigmoid", "softmax")}
    c.has |= {"logs": average != "values", "codes": sizes.any()}
    c.index(
        "j", new_column=unsigned(columns), **{"new_size": unsigned(sizes)} if sizes.any() else {}
    )
    c.index(f"k * {len(columns)} + j", new_value=values.ravel())
    c.fields |= {"n_imputed": len(columns), "draws": DRAWS, "log_draws": c.literal(log(DRAWS))}
    c.has["shifts"] = shifts.any()
    c.index(f"j * {shifts.shape[1]} + i", new_shift=shifts.ravel())
    if c.has["logs"]:
        c.fields |= program.curves("halving", "logarithm")
    return c
