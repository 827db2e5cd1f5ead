// How a fit is scored. The output layer lowers any loss by least squares: it moves the targets to
// outputs + shortfall, and solves again.
#pragma once

#include <tuple>

#include "growelm/base/matrix.hpp"

namespace growelm::GROWELM_SIMD {

// What a pinball loss needs beside the rows.
struct LossShape {
  double quantile = 0.5;
  double width = 1;  // of the zone where it is smoothed; it follows the size of the errors
  double gain = 1;   // brings a row's usual curvature to 1
};

// √w-weighted targets t and outputs y. A kernel may overwrite y.
template <class T>
struct LossRun {
  const T *t, *root_weights;
  T* y;
  Index count;
  const LossShape& shape;
};

template <class T>
struct LossKernels {
  using Sum = double (*)(const LossRun<T>&);
  // Writes what is left to fit: −gradient over the greatest curvature, or t − y under squared
  // error.
  void (*shortfall)(const LossRun<T>&);
  Sum value;
  Sum squared_error = nullptr;  // if the outputs pass through a link
  Sum next_width = nullptr;     // its mean over the rows, if the loss has a width
};

struct Loss {
  const char* name;
  std::tuple<LossKernels<float>, LossKernels<double>> kernels;
  // The passes that follow least squares, for one output and for more; 0 if that is the answer.
  int passes_for_one, passes_for_many;
  double power = 1;  // the mean value to this power is like a squared error
  LossShape shape{};

  template <class T>
  const LossKernels<T>& on() const {
    return std::get<LossKernels<T>>(kernels);
  }
  bool is_least_squares() const { return passes_for_one == 0; }
};

// The kernels of a loss that is the square of its shortfall.
template <class T, void (*Shortfall)(const LossRun<T>&)>
constexpr LossKernels<T> kSquareOf{
    Shortfall, [](const LossRun<T>& run) -> double {
      Shortfall(run);
      return Eigen::Map<Eigen::VectorX<T>>(run.y, run.count).squaredNorm();
    }};

Loss squared_error();
Loss squared_hinge();
Loss damped_poisson();
Loss asymmetric_huber();

inline std::initializer_list<Loss> losses() {
  static const std::initializer_list<Loss> list{squared_error(), squared_hinge(), damped_poisson(),
                                                asymmetric_huber()};
  return list;
}

}  // namespace growelm::GROWELM_SIMD
