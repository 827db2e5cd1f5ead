"""Puts a network's program together from fragments, and reckons what it takes of a processor."""

from collections.abc import Callable

import numpy as np

from growelm._base.fixed_point import FEATURE_BITS
from growelm._base.types import Array, Floats
from growelm._firmware import features, footprint, imputation, maths
from growelm._firmware.fixed_point import in_fixed_point
from growelm._firmware.fragment import Fragment
from growelm._firmware.pruning import pruned
from growelm._model.layers import Layers

_CODE = {
    "base": (69, 61, 88),  # with a margin of 40, 40 and 64
    "outputs": (39, 48, 46),
    "more_terms": (34, 0, 12),
    "unread": (40, 40, 56),
    "exp": (87, 0, 0),
    "curves": (20, 0, 0),
    "floor": (16, 16, 24),  # that of one output at zero
    "other_floor": (24, 28, 28),
    "ceiling": (40, 44, 52),
    "rising": (70, 70, 80),
}

_FILE = """\
% if not f
#include <float.h>
#if DBL_MANT_DIG < 53
#error "A double has under 64 bits here. Export the model with dtype='float32' or dtype='int16'."
#endif
% endif
% if not integers
#include <math.h>
% endif
#include <stdint.h>

#ifdef __AVR__ /* Constants stay in flash, which has its own addresses and instructions. */
#include <avr/pgmspace.h>
#if {{largest_array}} > 32767 || {{constants}} > FLASHEND
#error "This model is too large for this AVR's flash or arrays. Use max_bytes, or fewer nodes."
#elif {{avr_ram}} > (RAMEND - RAMSTART + 1) * 3 / 4
#error "This model needs {{avr_ram}} bytes of RAM, over 3/4 of this AVR's. Use fewer columns."
#elif FLASHEND > 0xFFFF /* A pointer has 16 bits, so it gives only the offset in its array. */
#define {{name}}_copy(to, array, p) memcpy_PF(to, \\
    pgm_get_far_address(array) + (uint16_t)((uint16_t)(p) - (uint16_t)(array)), sizeof *(to))
#else
#define {{name}}_copy(to, array, p) memcpy_P(to, p, sizeof *(to))
#endif
#define {{name}}_FLASH PROGMEM
#define {{name}}_get(array, p) __extension__({ \\
    __typeof__((__typeof__(*(array)))0) got; {{name}}_copy(&got, array, p); got; })
#else
#define {{name}}_FLASH
#define {{name}}_get(array, p) (*(p))
#endif
#define {{name}}_at(array, i) {{name}}_get(array, &array[i])

void {{name}}_predict(const {{real}} *x, {{real}} *out);

{% for each in fragments %}{{each.definitions()}}{% endfor -%}
{{"static void " ~ name ~ "_answer" if outer else "void " ~ name ~ "_predict" -}}
(const {{real}} *x, {{real}} *out) {
  {{real}} fault = 0; /* NaN once an input cannot be used */
  long i;
% if has.unread
  for (i = 0; i < {{n_columns}}; ++i) fault += x[i] - x[i];
% endif
% if terms
  {{value}} features[{{n_features}}];
  {{sum}} sums[{{n_outputs}}];
  {{encoder.render(encoder.block) | indent(2)}}
% else
  (void)x;
% endif
% for term, scale in terms or [(none, none)]
  % if term
  for (i = 0; i < {{n_outputs}}; ++i) sums[i] = 0;
  {
    {{term.render(term.block) | indent(4)}}
  }
  % endif
  for (i = 0; i < {{n_outputs}}; ++i) {
  % if scale
    const float sum = ((float)(int32_t)(sums[i] >> 32) + (float)(uint32_t)sums[i] / 4294967296.0f) *
                      {{scale}}{{" + out[i]" if not loop.first}};
  % else
    const {{real}} sum = {{"sums[i]" if term else 0}}{{" + out[i]" if not loop.first}};
  % endif
    {{real}} value = {{inverse_link ~ "(sum + " ~ intercept ~ ")" if loop.last else "sum"}};
  % if loop.last and has.floor
    value = value < {{floor}} ? {{floor}} : value;
  % endif
  % if loop.last and has.ceiling
    value = value > {{ceiling}} ? {{ceiling}} : value;
  % endif
    out[i] = value{{" + fault" if loop.last}};
  }
% endfor
% if has.rising
  for (i = 1; i < {{n_outputs}}; ++i) { /* an insertion sort, so that quantiles never cross */
    for (long k = i; k > 0 && out[{{higher}}] < out[{{lower}}]; --k) {
      const {{real}} crossed = out[{{higher}}];
      out[{{higher}}] = out[{{lower}}];
      out[{{lower}}] = crossed;
    }
  }
% endif
}
% if outer

{{outer.render(outer.block)}}
% endif
"""


class Program:
    """`network` is what it computes, to float rounding. `rows` guide the rounding to integers."""

    def __init__(self, network: Layers, dtype: str, name: str, rows: Callable[[], Floats]) -> None:
        network, quantised = pruned(network), None
        if dtype == "int16":
            network, quantised = in_fixed_point(network, rows())
        self.network, self.name, self.dtype, encoding = network, name, dtype, network.encoding
        self.feature_unit = encoding.limit / 2.0**FEATURE_BITS if quantised else 1.0
        self._curves: dict[str, str] = {}
        self.terms = terms = list[tuple[Fragment, str | None]]()
        for k, term in enumerate(network.terms):
            if len(term):
                c = term.to_c(self, integers := quantised[k] if quantised else None)
                # Each term's integer sums have a scale of their own, in units of 2³².
                scale = c.indexed(f"scale{k}", integers.scales * 2.0**32, "i") if integers else None
                terms.append((c, scale))
        self.main = c = self.fragment(_CODE, _FILE, maths.HELPERS)
        self.fragments = [c, *(term for term, _ in terms)]
        if terms:
            c.fields["encoder"] = encoder = features.fragment(self, encoding)
            self.fragments.insert(1, encoder)
        n_read = len(encoding.used_columns()) if terms else 0
        c.has["unread"] = not encoding.takes_missing and n_read < encoding.n_columns
        c.has |= {"log": network.link.is_log, "more_terms": len(terms[1:])}
        c.fields["inverse_link"] = ""
        if c.has["log"]:
            exp = f"{name}_exp" if quantised else f"exp{c.fields['f']}"
            self.curves("halving")
            c.fields["inverse_link"] = exp
        c.fields["outer"] = outer = network.imputation and imputation.fragment(
            self, network.imputation
        )
        self.fragments += [outer] if outer else []
        c.has["exp"] = bool(quantised and (c.has["log"] or (outer and outer.has["logs"])))
        c.fields |= self._curves
        c.has["curves"] = bool(self._curves)
        if self._curves:
            c.walk("curves", np.concatenate([maths.polynomial(each) for each in self._curves]))
        c.index("i", intercept=network.intercept)
        link, m = network.link, len(network.intercept)
        limits = zip(link.bounds(m), link.inner_bounds(m, c.real), strict=True)
        for part, (exact, rounded) in zip(("floor", "ceiling"), limits, strict=True):
            c.has[part] = np.isfinite(exact).any()
            c.index("i", **{part: rounded} if c.has[part] else {})
            if outer:
                outer.fields[part] = c.fields.get(part)
        c.has["other_floor"] = c.has["floor"] and link.bounds(m)[0].tolist() != [0]
        c.has["rising"] = len(link.rising) > 1
        if c.has["rising"]:
            for part, index in ("higher", "k"), ("lower", "k - 1"):
                c.fields[part] = c.indexed("rising", np.array(link.rising, np.uint8), index)

    def fragment(self, code: footprint.Table, block: str, helpers: str = "") -> Fragment:
        """An empty one, whose templates know the network's sizes."""
        c, network = Fragment(self.name, self.dtype, code, block, helpers), self.network
        c.fields |= {"n_columns": network.encoding.n_columns, "n_features": network.n_features}
        c.fields["n_outputs"], c.has["outputs"] = len(network.intercept), len(network.intercept) > 1
        return c

    def curves(self, *names: str) -> dict[str, str]:
        """Asks for these polynomials. Gives the address of each, for NAME_curve."""
        for each in names if self.dtype == "int16" else ():
            self._curves.setdefault(each, f"{self.name}_curves + {8 * len(self._curves)}")
        return self._curves

    def source(self) -> str:
        sizes = [values.nbytes for values in self.arrays.values()]
        fields = {"largest_array": max(sizes, default=0), "constants": sum(sizes)}
        fields["avr_ram"] = self.avr_ram
        return self.main.render(_FILE, fragments=self.fragments, terms=self.terms, **fields) + "\n"

    @property
    def arrays(self) -> dict[str, Array]:
        return {part: values for c in self.fragments for part, values in c.arrays.items()}

    @property
    def flash(self) -> int:
        return sum(c.flash for c in self.fragments)

    @property
    def _locals(self) -> int:
        real = self.main.real.itemsize
        a_sum = 8 if self.dtype == "int16" else real
        network, m = self.network, len(self.network.intercept)
        outer = (network.encoding.n_columns + 2 * m) * real + footprint.OUTER_FRAME
        return network.n_features * real + m * a_sum + outer * bool(network.imputation)

    @property
    def stack(self) -> int:
        return footprint.FRAMES[self.dtype] + self._locals

    @property
    def avr_ram(self) -> int:
        """The stack, and the caller's `x` and `out`."""
        cells = self.network.encoding.n_columns + len(self.network.intercept)
        return footprint.AVR_FRAMES + self._locals + cells * self.main.real.itemsize
