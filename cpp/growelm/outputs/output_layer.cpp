// Ridge regression from a triangular factor, with the ridge chosen by GCV.
#include "growelm/outputs/output_layer.hpp"

#include "growelm/linalg/band.hpp"
#include "growelm/linalg/products.hpp"
#include "growelm/linalg/triangular.hpp"

namespace growelm::GROWELM_SIMD {
namespace {

constexpr Index kRidgesPerDecade = 4, kRidges = 13 * kRidgesPerDecade + 1;
// The normal equations serve while no column's ‖h‖² passes the ridge by more than this.
constexpr double kMaxOverRidge = 1e10;

bool needs_reflections(const Factor& factor, double ridge) {
  for (Index j = factor.layout.intercept; j < factor.size; ++j)
    if (factor.R.col(j).head(j + 1).squaredNorm() > kMaxOverRidge * ridge) return true;
  return false;
}

struct RidgeProfile {
  Vector freedom;  // the nodes' effective degrees of freedom
  Vector rss;      // the weighted sum of squared training errors, over all outputs
};

// For each of `ridges`, none below the factor's own. One O(L³) reduction, then O(L·m) each.
// With K = RRᵀ over the nodes and δ more ridge, let u = (K + δI)⁻¹Z. Then B = Rᵀu, the error grows
// by δ²‖u‖², and the degrees of freedom are L − ridge·trace (K + δI)⁻¹.
RidgeProfile ridge_profile(const Factor& factor, const Vector& ridges, ThreadPool& workers) {
  const Index L = factor.nodes(), ones = factor.layout.intercept, m = factor.layout.outputs;
  const auto R = factor.R.block(ones, ones, L, L);
  Buffer<double> K(L, L);
  Matrix<double> Z = factor.Z.block(ones, 0, L, m);
  workers.for_parts(L, 2 * kPanel, L * L * L / 6.0, [&](Index first, Index rows) {
    const Index rest = L - first;  // R's rows start at the diagonal
    multiply<double>(R.block(first, first, rows, rest), R.block(0, first, first + rows, rest),
                     K.block(first, 0, rows, first + rows), Into::assign, Second::transposed);
    K.block(first, first + rows, rows, std::min(kPanel, rest - rows)).setZero();
  });
  // A wider band is quicker to reach, and slower to solve with.
  const Index width = L < 200 ? 6 : (L < 800 ? 12 : 24);
  reduce_to_band(K, Z, width, workers);
  const Eigen::ArrayXd extra = ridges.array() - factor.ridge;
  const auto [trace, u_squares, u_dot_z] = shifted_sums(K, Z, width, extra, ridges, workers);
  const auto penalty = factor.ridge * (u_dot_z.array() - extra * u_squares.array());
  const Eigen::ArrayXd rss =
      factor.rss.head(m).sum() + extra.square() * u_squares.array() - penalty;
  return {(static_cast<double>(L) - ridges.array() * trace.array()).max(0),
          rss.isFinite().select(rss.max(0), HUGE_VAL)};
}

// Made cautious for nodes that approach the rows. A degree of freedom counts 1.4 times. The luck of
// choosing among candidates lies in the weakest directions, so it counts up to 2.2 times as those
// are let in. One standard error is added. Direct links are neither drawn nor chosen, so as many
// degrees as there are links count once.
double cautious_gcv(double rss, double freedom, const CrossValidation& how) {
  const double luck = how.chosen_nodes > 0 ? 0.8 * square(freedom / how.chosen_nodes) : 0;
  const double of_links = std::min(freedom, static_cast<double>(how.links));
  const double spare = how.distinct_rows - of_links - (1.4 + luck) * (freedom - of_links) - 1;
  return spare > 0 ? rss / square(spare) * (1 + std::sqrt(2 / spare)) : HUGE_VAL;
}

}  // namespace

OutputLayer::OutputLayer(Factor& grown, ThreadPool& workers)
    : grown_(grown),
      workers_(workers),
      raised_(grown.layout, grown.nodes(), 0, grown.total_weight),
      weights_(grown.size, grown.layout.outputs),
      gram_(grown.size, grown.size),
      right_side_(grown.size, grown.Z.cols()) {
  grown.solve(weights_);
}

void OutputLayer::form_normal_equations() {
  const Index size = grown_.size, band = size > 1000 ? 4 * kPanel : kPanel;
  const auto R = grown_.R.topLeftCorner(size, size);
  gram_.setZero();
  for (Index row = 0; row < size; row += band) {  // R's rows start at the diagonal
    const auto rows = R.block(row, row, std::min(band, size - row), size - row);
    add_cross<double>(rows, rows, gram_.bottomRightCorner(size - row, size - row), 1, 0);
  }
  gram_.diagonal().tail(grown_.nodes()).array() -= grown_.ridge;
  add_cross<double>(R, grown_.Z.topRows(size), right_side_.setZero());
  has_normal_equations_ = true;
}

// One Cholesky factorisation. That is quick, but it squares the condition number.
bool OutputLayer::factorise_normal_equations() {
  if (!has_normal_equations_) form_normal_equations();
  const Index size = grown_.size;
  auto R = raised_.R.topLeftCorner(size, size);
  for (Index j = 0; j < size; ++j) R.col(j).head(j + 1) = gram_.col(j).head(j + 1);
  R.diagonal().tail(grown_.nodes()).array() += ridge_;
  // A pivot below the ridge's own can only be float32's rounding.
  if (size > 0 && !cholesky_in_place(R, std::sqrt(0.5 * std::min(ridge_, R(0, 0))))) return false;
  raised_.Z.topRows(size) = right_side_;
  solve_upper_transposed(R, raised_.Z.topRows(size));
  raised_.ridge = ridge_;
  raised_.restart(size);
  return true;
}

bool OutputLayer::solve(double ridge) {
  ridge_ = ridge;
  if (ridge == grown_.ridge) {
    grown_.solve(weights_);
    return true;
  }
  const Index size = grown_.size;
  if (needs_reflections(grown_, ridge)) {
    raised_.leading(size).assign(grown_.reduced());
    raised_.ridge = grown_.ridge;
    raised_.restart(size);
    raised_.raise_ridge(ridge, workers_);
  } else if (!factorise_normal_equations()) {
    return false;
  }
  Matrix<double>& B = weights_;
  raised_.solve(B);

  // One step of iterative refinement, from the grown factor, wins back the digits of the normal
  // equations.
  const auto R = grown_.R.topLeftCorner(size, size);
  Matrix<double> residual = grown_.Z.topLeftCorner(size, B.cols()),
                 step = (grown_.ridge - ridge) * B;
  multiply<double>(R, B, residual, Into::subtract);
  step.topRows(grown_.layout.intercept).setZero();
  add_cross<double>(R, residual, step);
  solve_cholesky(raised_.R, step);
  B += step;
  return true;
}

void OutputLayer::cross_validate(const CrossValidation& how) {
  Vector ridges(kRidges);
  for (Index k = 0; k < kRidges; ++k)
    ridges[k] = grown_.ridge * std::pow(10.0, 1.0 * k / kRidgesPerDecade);
  const RidgeProfile profile = ridge_profile(grown_, ridges, workers_);
  const Vector scores = profile.rss.binaryExpr(
      profile.freedom, [&](double rss, double freedom) { return cautious_gcv(rss, freedom, how); });
  const auto best_below = [&](Index end) {
    const auto best = std::min_element(scores.begin(), scores.begin() + end);
    return std::isfinite(*best) ? best - scores.begin() : end - 1;
  };
  const auto is_allowed = [&](const double& ridge) {
    const double mean = profile.rss[&ridge - ridges.data()] / grown_.total_weight;
    return ridge == grown_.ridge || !how.is_allowed ||
           how.is_allowed(ridge, std::sqrt(mean / grown_.layout.outputs));
  };
  Index best = best_below(kRidges);
  while (!is_allowed(ridges[best]))
    best =
        best_below(std::partition_point(ridges.data(), &ridges[best], is_allowed) - ridges.data());
  if (!solve(ridges[best])) throw std::invalid_argument("The rows cannot be solved for.");
}

}  // namespace growelm::GROWELM_SIMD
