// The squared hinge, one class against the rest. Its margin is about the logit of a row that is
// just safely classified, so the log loss can go on from its outputs.
#include "growelm/losses/loss.hpp"

namespace growelm::GROWELM_SIMD {

static double hinge_derivatives(const LossRows& rows, Block<float> gradient,
                                Block<float> curvature) {
  constexpr float kMargin = 3, kCurvature = 0.15f;
  double value = 0;
  for (Index j = 0; j < rows.Y.cols(); ++j) {
    const Run sign = 2 * rows.T.col(j).array() - 1,
              slack = (kMargin - sign * rows.Y.col(j).array()).max(0);
    gradient.col(j) = -kCurvature * rows.w * sign * slack;
    curvature.col(j) = kCurvature * rows.w * slack.sign();
    value += kCurvature / 2 * (rows.w * slack.square()).sum();
  }
  return value;
}

Loss squared_hinge() { return {"squared_hinge", hinge_derivatives, log_loss().error, 0.15}; }

Loss hinge_of_labels() {
  return {"hinge_of_labels", hinge_derivatives, logistic_loss().error, 0.15};
}

}  // namespace growelm::GROWELM_SIMD
