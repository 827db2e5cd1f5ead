// Counter-based random numbers (SplitMix64): a stream is a pure function of (seed, index), so
// threads, blocks, warm starts and remote workers all see the same draws.
#pragma once

#include "growelm/base/matrix.hpp"

namespace growelm::GROWELM_SIMD {

constexpr std::uint64_t scramble(std::uint64_t bits) {
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31);
}

class Random {
 public:
  Random(std::uint64_t seed, std::uint64_t index) : state_(scramble(scramble(seed + 1) + index)) {}

  std::uint64_t bits() { return scramble(state_ += 0x9e3779b97f4a7c15); }
  // Strictly inside (0, 1).
  double uniform() { return (static_cast<double>(bits() >> 12) + 0.5) * 0x1p-52; }
  double uniform(double low, double high) { return low + (high - low) * uniform(); }
  double log_uniform(double low, double high) { return low * std::pow(high / low, uniform()); }
  Index below(Index count) { return static_cast<Index>(uniform() * static_cast<double>(count)); }
  // Four summed uniforms: bell-shaped with variance 1, and far cheaper than a true normal.
  double bell() {
    const std::uint64_t b = bits();
    const auto sum = (b & 0xffff) + (b >> 16 & 0xffff) + (b >> 32 & 0xffff) + (b >> 48);
    return (static_cast<double>(sum) - 131069.5) * (1.7320508075688772 / 65536);
  }

 private:
  std::uint64_t state_;
};

}  // namespace growelm::GROWELM_SIMD
