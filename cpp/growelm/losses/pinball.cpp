// The loss whose minimiser is the quantile q: q·r for an error r = t − y above 0, and (q − 1)·r
// below. The absolute error is twice that of the median.
#include "growelm/losses/loss.hpp"

namespace growelm::GROWELM_SIMD {
namespace {

// In the targets' robust scale. Fits are judged by a loss that turns logarithmic past the first:
// wild rows would otherwise make every gain look small.
constexpr double kFarError = 3, kMinWidth = 1e-4;
constexpr double kSmoothing = 0.25;  // the width of the last solves, over the size of the errors
constexpr double kEvenCurvature = 0.5;

// The pinball loss blurred by a logistic density: its slope is sigmoid(−r / width) − q.
double pinball_derivatives(const LossRows& rows, Block<float> gradient, Block<float> curvature) {
  const double q = rows.shape.quantile;
  const auto width = static_cast<float>(rows.shape.width),
             gain = static_cast<float>(rows.shape.gain);
  const auto even = static_cast<float>(kEvenCurvature);
  double value = 0;
  for (Index j = 0; j < rows.Y.cols(); ++j) {
    const Run r = rows.T.col(j) - rows.Y.col(j);
    const Run small = (-r.abs() / width).max(kMinExponent).exp(), tail = small / (1 + small);
    gradient.col(j) = gain * rows.w * (0.5f - static_cast<float>(q) - r.sign() * (0.5f - tail));
    // Few rows lie within the width, and which ones changes with every step.
    curvature.col(j) = rows.w * (even + (1 - even) * gain / width * tail * (1 - tail));
    // In float64, or a wild row's error would round the others' gains away.
    const auto exact = rows.T.col(j).array().cast<double>() - rows.Y.col(j).array().cast<double>();
    value += (rows.w.cast<double>() * (q * exact).max((q - 1) * exact)).sum() +
             width * (rows.w * (1 + small).log()).sum();
  }
  return gain * value;
}

template <int kBlur>
LossShape pinball_shape(const LossRows& rows) {
  const auto errors = (rows.T - rows.Y).array();
  const double weight = rows.w.sum() * static_cast<double>(rows.Y.cols());
  const auto mean = [&](const auto& values) { return (values.colwise() * rows.w).sum() / weight; };
  double size = 1;  // it settles at about 1.4 deviations of a bell curve, and ignores outliers
  for (int pass = 0; pass < 12; ++pass)
    size = 2 * mean(errors.abs().min(static_cast<float>(size))) + kMinWidth;
  // Where most errors are 0, as under a constant on a y of mostly zeros, it would settle at 0.
  if (kBlur > 1) size = std::max(size, mean(errors.abs().min(1.0f)));
  // The errors about a far quantile are large, and to blur them as much would push it outwards.
  const double q = rows.shape.quantile, width = kBlur * kSmoothing * size * 2 * q * (1 - q);
  // As if the errors were logistic.
  return {q, width, size / 2 / (2 * std::pow(q * (1 - q), 0.75) * std::sqrt(2.0))};
}

double robust_pinball(const LossRows& rows) {
  const auto q = static_cast<float>(rows.shape.quantile), far = static_cast<float>(kFarError);
  double value = 0;
  for (Index j = 0; j < rows.Y.cols(); ++j) {
    const Run r = rows.T.col(j) - rows.Y.col(j);
    value += (rows.w * far * ((q * r).max((q - 1) * r) * 2 / far + 1).log()).sum() / 2;
  }
  return value;
}

}  // namespace

Loss pinball_loss() {
  return {"pinball", pinball_derivatives, squared_errors, 1,
          nullptr,   pinball_shape<1>,    robust_pinball};
}

// Its gradient says more than the error's sign, which makes for better nodes.
Loss blurred_pinball() {
  return {"blurred_pinball", pinball_derivatives, squared_errors, 1,
          nullptr,           pinball_shape<4>,    robust_pinball};
}

}  // namespace growelm::GROWELM_SIMD
