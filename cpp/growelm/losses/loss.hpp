// What the automatic networks and their students minimise. To add a loss, write its file and list
// it at the end of this one.
#pragma once

#include "growelm/base/matrix.hpp"

namespace growelm::GROWELM_SIMD {

// What a loss needs beside the rows.
struct LossShape {
  std::vector<double> parameters{0};  // a quantile's level or a power: one, or one for each output
  double width = 1;  // of the zone where it is smoothed; it follows the size of the errors
  double gain = 1;   // brings a row's usual curvature to 1

  double parameter(Index output) const { return parameters[output % parameters.size()]; }
};

// Outputs Y before the link, targets T (values, or 0 and 1 for classes), and weights w.
struct LossRows {
  ConstBlock<float> Y, T;
  Eigen::Map<const Eigen::ArrayXf> w;
  const LossShape& shape;
};

// One column of at most a tile of rows.
using Run = Eigen::Array<float, Eigen::Dynamic, 1, Eigen::ColMajor, kTileRows<float>>;
// Keeps exp away from subnormal numbers, which are slow, and from overflow.
constexpr float kMinExponent = -30, kMaxExponent = 25;

struct Loss {
  const char* name;
  // Returns Σ w·loss. Writes its first and second derivative by each output.
  double (*derivatives)(const LossRows& rows, Block<float> gradient, Block<float> curvature);
  // The squared error of the predictions, after the link; or the weight that is misclassified.
  double (*error)(const LossRows& rows);
  double usual_curvature = 1;  // of a row
  // What the Hessian's off-diagonal takes off Σ curvature·D² along a direction D, if it has one.
  double (*coupling)(const LossRows& rows, const ConstBlock<float>& gradient,
                     const ConstBlock<float>& D) = nullptr;
  // For a loss that is solved in a smoothed form: the shape that suits these rows, of any number,
  // and the Σ w·loss by which fits under different shapes are compared.
  LossShape (*shape_for)(const LossRows& rows) = nullptr;
  double (*unsmoothed)(const LossRows& rows) = nullptr;
};

// Loss::error under the identity link, and under the log link.
double squared_errors(const LossRows& rows);
double errors_of_rates(const LossRows& rows);

Loss squared_loss();
Loss log_loss();
Loss logistic_loss();
Loss squared_hinge();
Loss hinge_of_labels();
Loss poisson_loss();
Loss tweedie_loss();
Loss pinball_loss();
Loss blurred_pinball();

inline std::initializer_list<Loss> losses() {
  static const std::initializer_list<Loss> list{
      squared_loss(),    log_loss(),      squared_hinge(),   poisson_loss(), pinball_loss(),
      blurred_pinball(), logistic_loss(), hinge_of_labels(), tweedie_loss()};
  return list;
}

}  // namespace growelm::GROWELM_SIMD
