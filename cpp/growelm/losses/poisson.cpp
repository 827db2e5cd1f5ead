// For targets t ≥ 0 with a mean of 1, and outputs y = log μ.
#include "growelm/losses/row_loss.hpp"

namespace growelm::GROWELM_SIMD {
namespace {

// The run without its weights, and the rates.
template <class T>
struct Rates {
  using Column = Eigen::Array<T, Eigen::Dynamic, 1, Eigen::ColMajor, kTileRows<T>>;
  explicit Rates(const LossRun<T>& run)
      : roots(run.root_weights, run.count),
        t(decltype(roots)(run.t, run.count) / roots.max(T(1e-20))),
        y((decltype(roots)(run.y, run.count) / roots.max(T(1e-20)))
              .max(T(kLeastExponent))
              .min(T(kMostLogRate))),
        rate(y.exp()) {}

  const Eigen::Map<const Eigen::ArrayX<T>> roots;
  const Column t, y, rate;
};

// Half the deviance, t·log(t / μ) − t + μ. Near t = μ that cancels, and its series serves.
template <class Column>
Column half_deviance(const Column& t, const Column& y, const Column& rate) {
  const Column d = (t - rate) / rate.max(1e-30f);
  return (d.abs() < 0.02f)
      .select(rate * d.square() * (3 - d) / 6, t * (t.max(1e-30f).log() - y) + (rate - t))
      .max(0);
}

// The curvature μ has no bound. So a row whose rate is above the mean takes its own Newton step,
// and a far step is cut to its logarithm, which cannot overshoot.
template <class T>
void damped_step(const LossRun<T>& run) {
  const Rates<T> rows(run);
  const typename Rates<T>::Column step = (rows.t - rows.rate) / rows.rate.max(1);
  Eigen::Map<Eigen::ArrayX<T>>(run.y, run.count) =
      rows.roots * (step.min(2) + 2 * (step / 2).max(1).log());
}

template <class T>
constexpr LossKernels<T> kPoisson{
    damped_step<T>,
    [](const LossRun<T>& run) -> double {
      const Rates<T> rows(run);
      return 2 * (rows.roots.square() * half_deviance(rows.t, rows.y, rows.rate)).sum();
    },
    [](const LossRun<T>& run) -> double {
      const Rates<T> rows(run);
      return (rows.roots * (rows.t - rows.rate)).square().sum();
    }};

double poisson_slopes(const RowRun& rows, Block<float> gradient, Block<float> curvature) {
  double value = 0;
  for (Index j = 0; j < rows.Y.cols(); ++j) {
    const Run t = rows.T.col(j), y = rows.Y.col(j);
    const Run rate = y.max(kLeastExponent).min(kMostLogRate).exp();
    gradient.col(j) = rows.w * (rate - t);
    curvature.col(j) = rows.w * rate;
    value += (rows.w * half_deviance<Run>(t, y.min(kMostLogRate), rate)).sum();
  }
  return value;
}

}  // namespace

RowLoss poisson_loss() { return {"poisson", poisson_slopes, nullptr, 1, true}; }

Loss damped_poisson() { return {"poisson", {kPoisson<float>, kPoisson<double>}, 4, 4}; }

}  // namespace growelm::GROWELM_SIMD
