// exp(x) without branches or tables, so that compilers vectorise any loop that calls it.
// Within 2 ulp. Arguments are clamped to where the result is a normal number.
#pragma once

#include <cstring>

#include "growelm/base/matrix.hpp"

namespace growelm::GROWELM_SIMD {

// x = n·ln 2 + r with |r| ≤ ln 2 / 2, so exp(x) = 2ⁿ·exp(r). Adding `magic` rounds x / ln 2 to n
// and leaves n + bias in the low bits, from where a shift makes it the exponent of 2ⁿ.
template <class Bits, int Mantissa, class T>
EIGEN_ALWAYS_INLINE T power_of_two(T with_magic) {
  Bits bits;
  std::memcpy(&bits, &with_magic, sizeof bits);
  bits <<= Mantissa;
  std::memcpy(&with_magic, &bits, sizeof bits);
  return with_magic;
}

EIGEN_ALWAYS_INLINE double exponential(double x) {
  constexpr double magic = 0x1.8p52 + 1023;
  x = std::min(700.0, std::max(-700.0, x));
  const double rounded = x * 1.4426950408889634 + magic, n = rounded - magic;
  const double r = (x - n * 0x1.62e42feep-1) - n * 0x1.a39ef35793c76p-33, s = r * r;
  // A Chebyshev fit of (exp(r) − 1 − r) / r², in two independent halves.
  const double even =
      (((2.7620075879983367e-07 * s + 2.4801521322368692e-05) * s + 0.0013888888917196719) * s +
       0.041666666666624164) *
          s +
      0.5000000000000001;
  const double odd =
      (((2.5100375832561234e-08 * s + 2.7557268480310024e-06) * s + 0.00019841269863040545) * s +
       0.008333333333330065) *
          s +
      0.16666666666666669;
  return ((odd * r + even) * s + r + 1) * power_of_two<std::uint64_t, 52>(rounded);
}

EIGEN_ALWAYS_INLINE float exponential(float x) {
  constexpr float magic = 0x1.8p23f + 127;
  x = std::min(80.0f, std::max(-80.0f, x));
  const float rounded = x * 1.44269504f + magic, n = rounded - magic;
  const float r = (x - n * 0.693359375f) + n * 2.12194440e-4f, s = r * r;
  const float even = (0.00139261761f * s + 0.0416665547f) * s + 0.500000000f;
  const float odd = 0.00836317307f * s + 0.166665770f;
  return ((odd * r + even) * s + r + 1) * power_of_two<std::uint32_t, 23>(rounded);
}

}  // namespace growelm::GROWELM_SIMD
