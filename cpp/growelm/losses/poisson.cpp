// Half the Poisson deviance, for targets t ≥ 0 with a mean of 1 and outputs y = log μ.
#include "growelm/losses/loss.hpp"

namespace growelm::GROWELM_SIMD {
namespace {

double poisson_derivatives(const LossRows& rows, Block<float> gradient, Block<float> curvature) {
  double value = 0;
  for (Index j = 0; j < rows.Y.cols(); ++j) {
    const Run t = rows.T.col(j), y = rows.Y.col(j).array().min(kMaxExponent);
    const Run rate = y.max(kMinExponent).exp(), d = (t - rate) / rate;
    gradient.col(j) = rows.w * (rate - t);
    curvature.col(j) = rows.w * rate;
    // t·log(t / μ) − t + μ. Near t = μ that cancels, and its series serves.
    const Run deviance =
        (d.abs() < 0.02f)
            .select(rate * d.square() * (3 - d) / 6, t * (t.max(1e-30f).log() - y) + (rate - t));
    value += (rows.w * deviance.max(0)).sum();
  }
  return value;
}

}  // namespace

double errors_of_rates(const LossRows& rows) {
  return squared_errors(
      {rows.Y.array().min(kMaxExponent).exp().matrix(), rows.T, rows.w, rows.shape});
}

Loss poisson_loss() { return {"poisson", poisson_derivatives, errors_of_rates}; }

}  // namespace growelm::GROWELM_SIMD
