// How a fit is scored. The output layer lowers any loss by least squares: it moves the targets to
// outputs + shortfall, and solves again.
#pragma once

#include <tuple>

#include "growelm/base/matrix.hpp"

namespace growelm::GROWELM_SIMD {

// Both take a run of √w-weighted targets t and outputs y, and overwrite y.
template <class T>
struct LossKernels {
  // What is left to fit: −gradient over the greatest curvature, which is t − y under squared error.
  void (*shortfall)(const T* t, T* y, Index count);
  double (*value)(const T* t, T* y, Index count);
};

struct Loss {
  const char* name;
  std::tuple<LossKernels<float>, LossKernels<double>> kernels;
  // The passes that follow least squares, for one output and for more; 0 if that is the answer.
  int passes_for_one, passes_for_many;

  template <class T>
  const LossKernels<T>& on() const {
    return std::get<LossKernels<T>>(kernels);
  }
  bool is_least_squares() const { return passes_for_one == 0; }
};

// The kernels of a loss that is the square of its shortfall.
template <class T, void (*Shortfall)(const T*, T*, Index)>
constexpr LossKernels<T> kSquareOf{Shortfall, [](const T* t, T* y, Index count) -> double {
                                     Shortfall(t, y, count);
                                     return Eigen::Map<Eigen::VectorX<T>>(y, count).squaredNorm();
                                   }};

Loss squared_error();
Loss squared_hinge();

inline std::initializer_list<Loss> losses() {
  static const std::initializer_list<Loss> list{squared_error(), squared_hinge()};
  return list;
}

}  // namespace growelm::GROWELM_SIMD
