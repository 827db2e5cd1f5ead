// Temperature scaling on leave-one-out outputs.
#include "growelm/outputs/calibration.hpp"

#include "growelm/linalg/exponential.hpp"
#include "growelm/linalg/products.hpp"
#include "growelm/passes/tiles.hpp"

namespace growelm::GROWELM_SIMD {

// Minimises the weighted log loss of `outputs`, (n, m), plus the pull of the earlier estimate.
// `codes` are ±1.
static Sharpness fit_sharpness(const ConstBlock<double>& outputs, const ConstBlock<double>& codes,
                               const Vector& weights, Sharpness earlier) {
  using Column = Eigen::ArrayXd;
  const Index n = outputs.rows(), m = outputs.cols(), classes = std::max<Index>(m, 2);
  Matrix<double> logits = Matrix<double>::Zero(n, classes);
  logits.rightCols(m) = outputs;
  Column top = logits.col(0), own = Column::Zero(n), sum = Column::Zero(n);
  for (Index j = 0; j < m; ++j) own += (codes.col(j).array() > 0).select(outputs.col(j).array(), 0);
  for (Index j = 0; j < classes; ++j) {
    top = top.max(logits.col(j).array());
    sum += logits.col(j).array();
  }
  logits.colwise() -= top.matrix();
  // Each label is doubted a little, as by Platt, so that separable rows give a finite answer.
  const double doubt = 1 / (std::max(1.0 * n, earlier.curvature > 0 ? 1000.0 : 0.0) + 2);
  const Column share = weights.array() / weights.mean();
  const double wanted =
      (share * ((1 - doubt) * own + doubt * (sum - own) / (classes - 1.0) - top)).sum();

  // The loss is convex in the sharpness: Newton's method, within a bracket.
  Sharpness now = earlier;
  double low = 0.01, high = 1000;
  Column total(n), first(n), second(n), odds(n);
  for (int iteration = 0; iteration < 60; ++iteration) {
    total = first = second = Column::Zero(n);
    for (Index j = 0; j < classes; ++j) {
      const double *logit = &logits(0, j), sharpness = now.value;
      double* out = odds.data();
      for (Index i = 0; i < n; ++i) out[i] = exponential(sharpness * logit[i]);
      total += odds;
      first += odds * logits.col(j).array();
      second += odds * logits.col(j).array().square();
    }
    first /= total;
    const double slope =
        (share * first).sum() - wanted + earlier.curvature * (now.value - earlier.value);
    now.curvature = (share * (second / total - first.square())).sum() + earlier.curvature + 1e-9;
    (slope > 0 ? high : low) = now.value;
    const double step = -slope / now.curvature;
    const bool inside = now.value + step >= low && now.value + step <= high;
    now.value = inside ? now.value + step : std::sqrt(low * high);
    if ((inside && std::abs(step) < 1e-5 * now.value) || high < low * (1 + 1e-9)) break;
  }
  return now;
}

std::vector<Index> calibrated_sizes(Index nodes) {
  std::vector<Index> sizes;
  for (Index size = 0, gap = 1; size <= nodes; size += gap) {
    sizes.push_back(size);
    if (size == 16 * gap) gap *= 2;
  }
  return sizes;
}

LeaveOneOut::LeaveOneOut(Factor& factor, const Nodes& nodes, const Rows& sample,
                         ThreadPool& workers)
    : codes(sample.size(), factor.layout.outputs),
      weights(sample.size()),
      leverage(Vector::Zero(sample.size())),
      factor_(factor),
      Q_(sample.size(), factor.size) {
  const auto S = factor.inverse(workers);
  Tiles<double> tiles(sample, nodes.activation, nodes.size, Hold::one_tile, workers);
  tiles.visit(nodes, 0, nodes.size, [&](int, const Tile<double>& tile) {
    const Index rows = tile.basis.rows();
    for (Index first = 0; first < factor.size; first += kPanel) {
      const Index width = std::min(kPanel, factor.size - first);
      multiply<double>(tile.basis.leftCols(first + width), S.block(0, first, first + width, width),
                       Q_.block(tile.first_row, first, rows, width));
    }
    codes.middleRows(tile.first_row, rows) = tile.targets.leftCols(codes.cols()).cwiseSign();
    for (Index i = 0; i < rows; ++i) weights[tile.first_row + i] = square(tile.root_weights[i]);
  });
  residual_ = weights.cwiseSqrt().asDiagonal() * codes;
}

void LeaveOneOut::grow_to(Index nodes) {
  const Index more = factor_.layout.intercept + factor_.layout.links + nodes - columns;
  multiply<double>(Q_.middleCols(columns, more), factor_.Z.block(columns, 0, more, codes.cols()),
                   residual_, Into::subtract);
  for (Index j = columns; j < columns + more; ++j) leverage += Q_.col(j).cwiseAbs2();
  columns += more;
}

Matrix<double> LeaveOneOut::outputs(const Vector& leverages) const {
  const Vector stretch = 1 / (weights.array().sqrt() * (1 - leverages.array()).max(1e-9));
  return (codes - stretch.asDiagonal() * residual_).cwiseMax(-3).cwiseMin(3);
}

void calibrate_sizes(Factor& factor, const Nodes& nodes, const Rows& sample,
                     std::vector<Sharpness>& estimates, ThreadPool& workers) {
  const std::vector<Index> sizes = calibrated_sizes(nodes.size - nodes.links);
  const Index m = factor.layout.outputs, parts = factor.layout.kind == TargetKind::labels ? m : 1;
  estimates.resize(sizes.size() * parts);
  if (sample.size() == 0) return;
  LeaveOneOut rows(factor, nodes, sample, workers);
  for (std::size_t k = 0; k < sizes.size(); ++k) {
    workers.checkpoint();
    rows.grow_to(sizes[k]);
    const Matrix<double> left_out = rows.outputs(rows.leverage);
    for (Index part = 0, width = m / parts; part < parts; ++part) {
      Sharpness& estimate = estimates[k * parts + part];
      if (k > 0 && estimate.curvature == 0)
        estimate.value = estimates[(k - 1) * parts + part].value;
      estimate = fit_sharpness(left_out.middleCols(part, width), rows.codes.middleCols(part, width),
                               rows.weights, estimate);
    }
  }
}

}  // namespace growelm::GROWELM_SIMD
