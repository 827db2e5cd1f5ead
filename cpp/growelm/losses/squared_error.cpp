// Half the squared error.
#include "growelm/losses/loss.hpp"

namespace growelm::GROWELM_SIMD {

static double squared_derivatives(const LossRows& rows, Block<float> gradient,
                                  Block<float> curvature) {
  double value = 0;
  for (Index j = 0; j < rows.Y.cols(); ++j) {
    const auto error = (rows.Y.col(j) - rows.T.col(j)).array();
    gradient.col(j) = rows.w * error;
    curvature.col(j) = rows.w;
    value += (gradient.col(j).array() * error).sum() / 2;
  }
  return value;
}

double squared_errors(const LossRows& rows) {
  return ((rows.Y - rows.T).array().cast<double>().square().colwise() * rows.w.cast<double>())
      .sum();
}

Loss squared_loss() { return {"squared_error", squared_derivatives, squared_errors}; }

}  // namespace growelm::GROWELM_SIMD
