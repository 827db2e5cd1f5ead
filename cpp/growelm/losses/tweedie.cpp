// Half the Tweedie deviance, for targets t ≥ 0 with a mean of 1 and outputs y = log μ. Its
// parameter is the power p in variance ∝ μᵖ, from above 1 up to 2, where it is the gamma deviance.
#include "growelm/losses/loss.hpp"

namespace growelm::GROWELM_SIMD {
namespace {

// Of the expected curvature. A row far below its mean has almost none, and Newton would leap.
constexpr double kMinCurvature = 0.25;

// With u = t / μ and a = 2 − p, it is μᵃ·(u − 1 − (uᵃ − 1) / a) / (p − 1). That cancels near u = 1
// and at both ends of p, so it is computed in float64.
double tweedie_derivatives(const LossRows& rows, Block<float> gradient, Block<float> curvature) {
  using Wide = Eigen::Array<double, Eigen::Dynamic, 1, Eigen::ColMajor, kTileRows<float>>;
  double value = 0;
  for (Index j = 0; j < rows.Y.cols(); ++j) {
    const double p = std::max(rows.shape.parameter(j), 1 + 1e-6), a = 2 - p;
    const Wide y = rows.Y.col(j).array().max(kMinExponent).min(kMaxExponent).cast<double>();
    const Wide u = rows.T.col(j).array().cast<double>() * (-y).exp(), r = u.max(1e-300).log();
    const Wide size = rows.w.cast<double>() * (a * y).exp();
    gradient.col(j) = (size * (1 - u)).cast<float>();
    curvature.col(j) = (size * (a + (p - 1) * u).max(kMinCurvature)).cast<float>();
    const Wide box_cox = a == 0 ? r : Wide(((u > 0).select((a * r).exp(), 0) - 1) / a);
    value += (size * (u - 1 - box_cox)).sum() / (p - 1);
  }
  return value;
}

}  // namespace

Loss tweedie_loss() { return {"tweedie", tweedie_derivatives, errors_of_rates}; }

}  // namespace growelm::GROWELM_SIMD
