"""What stands in for libm: polynomials in Q30 for "int16", and asinh where avr-libc lacks it."""

from collections.abc import Callable
from functools import cache

import numpy as np

from growelm._base.fixed_point import NODE_BITS
from growelm._base.types import Array, Floats

# On [0, 1]. Polynomials of degree 7 follow them to about 1e-6.
_CURVES: dict[str, Callable[[Floats], Floats]] = {
    "halving": lambda t: 0.5**t,
    "reciprocal": lambda t: 1 / (1 + t),
    "sine": lambda t: np.sin(np.pi / 2 * t),
    "logarithm": np.log1p,
    "near": lambda t: np.arcsinh(np.sqrt(t)) / np.sqrt(t),
    "far": lambda t: np.log1p(np.sqrt(1 + t)),
}

HELPERS = """\
% if has.curves
/* A polynomial has 8 coefficients, the highest first. All is in units of 2^-30. */
static int32_t {{name}}_curve(const int32_t *c, int32_t t) {
  const int32_t *end = c + 8;
  int32_t sum = {{read("curves", "c++")}};
  do sum = {{read("curves", "c")}} + 4 * (int32_t)((int64_t)sum * t >> 32);
  while (++c != end);
  return sum;
}

% endif
% if has.exp
static float {{name}}_exp(float v) {
  union { float real; uint32_t bits; } power;
  const float held = v > 88 ? 88 : v < -87 ? -87 : v;
  const uint32_t halvings = (uint32_t)((int32_t)(held * -12102203.0f) + ((int32_t)127 << 23));
  power.bits = (254 - (halvings >> 23)) << 23;
  return (float){{name}}_curve({{halving}}, (int32_t)(halvings << 9 >> 2)) / 1073741824.0f *
         power.real;
}
% endif
"""

ASINH = """\
% if has.asinh and integers
static float {{name}}_asinh(float u) {
  union { float real; uint32_t bits; } size;
  float t, y;
  int32_t square;
  size.real = u < 0 ? -u : u;
  t = size.real > 1 ? 1 / size.real : size.real;
  square = (int32_t)(t * t * 1073741824.0f);
  if (size.real > 1) { /* log |u| + log(1 + sqrt(1 + t^2)) */
    const int32_t mantissa = (int32_t)(size.bits << 9 >> 2);
    y = (float)({{name}}_curve({{logarithm}}, mantissa) + {{name}}_curve({{far}}, square));
    y = y / 1073741824.0f + (float)((size.bits >> 23) - 127) * 0.69314718f;
  } else {
    y = (float){{name}}_curve({{near}}, square) / 1073741824.0f * t;
  }
  return u < 0 ? -y : y;
}

% elif has.asinh and f
static float {{name}}_asinh(float u) {
#ifdef __AVR__ /* avr-libc has none */
  const float a = u < 0 ? -u : u, s = a * a;
  if (a < 0.125f) return u * (1 - s * (1 / 6.0f - s * 0.075f));
  return (u < 0 ? -1 : 1) * (a > 4096 ? logf(a) + 0.69314718f : logf(a + sqrtf(s + 1)));
#else
  return asinhf(u);
#endif
}

% endif
"""


@cache
def polynomial(curve: str) -> Array:
    near_best = np.polynomial.Chebyshev.interpolate(_CURVES[curve], 7, domain=[0, 1])
    coefficients = near_best.convert(kind=np.polynomial.Polynomial).coef[::-1]
    return np.asarray(np.rint(coefficients * 2**NODE_BITS), np.int32)
