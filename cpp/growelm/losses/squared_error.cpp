#include "growelm/losses/loss.hpp"

namespace growelm::GROWELM_SIMD {
namespace {

template <class T>
void gap(const T* t, T* y, Index count) {
  for (Index i = 0; i < count; ++i) y[i] = t[i] - y[i];
}

}  // namespace

Loss squared_error() {
  return {"squared_error", {kSquareOf<float, gap>, kSquareOf<double, gap>}, 0, 0};
}

}  // namespace growelm::GROWELM_SIMD
