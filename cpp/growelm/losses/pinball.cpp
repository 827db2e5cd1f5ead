// The loss whose minimiser is the quantile q: q·r for an error r = t − y above 0, and (q − 1)·r
// below. The absolute error is twice that of the median.
#include "growelm/losses/row_loss.hpp"

namespace growelm::GROWELM_SIMD {
namespace {

// In the targets' robust scale. Fits are judged by a loss that turns logarithmic past the first:
// wild rows would otherwise make every gain look small.
constexpr double kFarError = 3, kLeastWidth = 1e-4;
constexpr double kSmoothing = 0.25;  // the width of the last solves, over the size of the errors
constexpr double kEvenCurvature = 0.5;

template <class Errors>
auto softened(const Errors& r, double quantile) {
  using T = typename Errors::Scalar;
  const auto q = static_cast<T>(quantile), far = static_cast<T>(kFarError);
  return far * ((q * r).max((q - 1) * r) * 2 / far + 1).log();
}

// Nodes are chosen under a milder level, since few rows lie beyond a far quantile.
double milder(double q) { return std::sqrt(q) / (std::sqrt(q) + std::sqrt(1 - q)); }

template <class T>
void clipped_gap(const LossRun<T>& run) {
  const auto [t, roots, y, count, shape] = run;
  const auto up = static_cast<T>(2 * milder(shape.quantile) * shape.width),
             down = up - static_cast<T>(2 * shape.width);
  for (Index i = 0; i < count; ++i)
    y[i] = std::min(up * roots[i], std::max(down * roots[i], t[i] - y[i]));
}

template <class T>
constexpr LossKernels<T> kHuber{
    clipped_gap<T>,
    [](const LossRun<T>& run) -> double {
      const Eigen::Map<const Eigen::ArrayX<T>> t(run.t, run.count),
          roots(run.root_weights, run.count);
      Eigen::Map<Eigen::ArrayX<T>> y(run.y, run.count);
      y = (t - y) / roots.max(T(1e-20));
      return (roots.square() * softened(y, milder(run.shape.quantile))).sum();
    },
    nullptr,
    // This settles at about 1.4 deviations of a bell curve, and far rows do not move it.
    [](const LossRun<T>& run) -> double {
      const Eigen::Map<const Eigen::ArrayX<T>> t(run.t, run.count), y(run.y, run.count),
          roots(run.root_weights, run.count);
      const auto width = static_cast<T>(run.shape.width);
      return 2 * (roots * (t - y).abs().min(width * roots).max(T(kLeastWidth) * roots)).sum();
    }};

// The pinball loss blurred by a logistic density: its slope is sigmoid(−r / width) − q.
double pinball_slopes(const RowRun& rows, Block<float> gradient, Block<float> curvature) {
  const double q = rows.shape.quantile;
  const auto width = static_cast<float>(rows.shape.width),
             gain = static_cast<float>(rows.shape.gain);
  const auto even = static_cast<float>(kEvenCurvature);
  double value = 0;
  for (Index j = 0; j < rows.Y.cols(); ++j) {
    const Run r = rows.T.col(j) - rows.Y.col(j);
    const Run small = (-r.abs() / width).max(kLeastExponent).exp(), tail = small / (1 + small);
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

LossShape pinball_shape(const RowRun& rows) {
  const auto errors = (rows.T - rows.Y).array();
  const double weight = rows.w.sum() * static_cast<double>(rows.Y.cols());
  const auto mean = [&](const auto& values) { return (values.colwise() * rows.w).sum() / weight; };
  double size = 1;  // as the width of the nodes' loss
  for (int pass = 0; pass < 12; ++pass)
    size = 2 * mean(errors.abs().min(static_cast<float>(size))) + kLeastWidth;
  // The errors about a far quantile are large, and to blur them as much would push it outwards.
  const double q = rows.shape.quantile, width = kSmoothing * size * 2 * q * (1 - q);
  // As if the errors were logistic.
  return {q, width, size / 2 / (2 * std::pow(q * (1 - q), 0.75) * std::sqrt(2.0))};
}

double pinball_verdict(const RowRun& rows) {
  double value = 0;
  for (Index j = 0; j < rows.Y.cols(); ++j) {
    const Run r = rows.T.col(j) - rows.Y.col(j);
    value += (rows.w * softened(r, rows.shape.quantile)).sum() / 2;
  }
  return value;
}

}  // namespace

RowLoss pinball_loss() {
  return {"pinball", pinball_slopes, nullptr, 1, false, pinball_shape, pinball_verdict};
}

Loss asymmetric_huber() { return {"pinball", {kHuber<float>, kHuber<double>}, 4, 4, 2}; }

}  // namespace growelm::GROWELM_SIMD
