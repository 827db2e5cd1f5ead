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

// The errors about a far quantile are large, and to blur them as much would push it outwards. So
// each level has a factor on the shape's width. That on its gain is as if the errors were logistic,
// and has a mean of 1 over the outputs.
double width_at(double q) { return 2 * q * (1 - q); }
double gain_at(double q) { return 1 / (4 * std::sqrt(2.0) * std::pow(q * (1 - q), 0.75)); }
double mean_gain(const LossShape& shape) {
  double sum = 0;
  for (const double q : shape.parameters) sum += gain_at(q);
  return sum / static_cast<double>(shape.parameters.size());
}

// The pinball loss blurred by a logistic density: its slope is sigmoid(−r / width) − q.
double pinball_derivatives(const LossRows& rows, Block<float> gradient, Block<float> curvature) {
  const auto even = static_cast<float>(kEvenCurvature);
  double value = 0;
  for (Index j = 0; j < rows.Y.cols(); ++j) {
    const double q = rows.shape.parameter(j);
    const auto width = static_cast<float>(rows.shape.width * width_at(q)),
               gain = static_cast<float>(rows.shape.gain * gain_at(q) / mean_gain(rows.shape));
    const Run r = rows.T.col(j) - rows.Y.col(j);
    const Run small = (-r.abs() / width).max(kMinExponent).exp(), tail = small / (1 + small);
    gradient.col(j) = gain * rows.w * (0.5f - static_cast<float>(q) - r.sign() * (0.5f - tail));
    // Few rows lie within the width, and which ones changes with every step.
    curvature.col(j) = rows.w * (even + (1 - even) * gain / width * tail * (1 - tail));
    // In float64, or a wild row's error would round the others' gains away.
    const auto exact = rows.T.col(j).array().cast<double>() - rows.Y.col(j).array().cast<double>();
    value += gain * ((rows.w.cast<double>() * (q * exact).max((q - 1) * exact)).sum() +
                     width * (rows.w * (1 + small).log()).sum());
  }
  return value;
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
  return {rows.shape.parameters, kBlur * kSmoothing * size, size * mean_gain(rows.shape)};
}

double robust_pinball(const LossRows& rows) {
  const auto far = static_cast<float>(kFarError);
  double value = 0;
  for (Index j = 0; j < rows.Y.cols(); ++j) {
    const auto q = static_cast<float>(rows.shape.parameter(j));
    const Run r = rows.T.col(j) - rows.Y.col(j);
    value += (rows.w * far * ((q * r).max((q - 1) * r) * 2 / far + 1).log()).sum() / 2 * gain_at(q);
  }
  return value / mean_gain(rows.shape);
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
