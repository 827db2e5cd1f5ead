// For ±1 codes: the squared error, but nothing for an output that is past its code.
#include "growelm/losses/loss.hpp"

namespace growelm::GROWELM_SIMD {
namespace {

template <class T>
void gap_to_margin(const LossRun<T>& run) {
  const auto [t, roots, y, count, shape] = run;
  for (Index i = 0; i < count; ++i) y[i] = (t[i] - y[i]) * t[i] < 0 ? 0 : t[i] - y[i];
}

}  // namespace

Loss squared_hinge() {
  return {
      "squared_hinge", {kSquareOf<float, gap_to_margin>, kSquareOf<double, gap_to_margin>}, 8, 4};
}

}  // namespace growelm::GROWELM_SIMD
