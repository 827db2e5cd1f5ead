#include "growelm/outputs/platt.hpp"

#include "growelm/linalg/exponential.hpp"

namespace growelm::GROWELM_SIMD {
namespace {

using Pair = Eigen::Vector2d;  // slope, bias
using PerRow = Eigen::ArrayXd;

constexpr double kUsualSlope = 4, kMinSlope = 0.5, kPriorWeight = 0.02;
constexpr double kMaxLogitStep = 2;  // Newton's method on a logit can cycle with longer steps

struct Gaussian {
  Pair mean;
  Eigen::Matrix2d precision;
};

// What the factor tells of output j. With share π and c = cov(output, code), its class-conditional
// means are c / 2π above the mean code and c / 2(1 − π) below it.
struct ClassMoments {
  ClassMoments(const Factor& factor, Index columns, Index j) {
    const double mean = factor.Z(0, j) / factor.R(0, 0);
    const double c = factor.Z.col(j).segment(1, columns - 1).squaredNorm() / factor.total_weight;
    share = std::clamp((1 + mean) / 2, 1e-9, 1 - 1e-9);
    above = mean + c / (2 * share), below = mean - c / (2 * (1 - share));
    unexplained = std::max(1 - c / (4 * share * (1 - share)), 0.05);
  }

  // The log odds under normal outputs of one variance: linear discriminant analysis.
  Pair discriminant() const {
    const double slope = 1 / (2 * share * (1 - share) * unexplained);
    return {slope, std::log(share / (1 - share)) - slope * (above + below) / 2};
  }
  // A precision that holds the logits at the two means.
  Eigen::Matrix2d anchors() const {
    return Pair(above, 1) * Pair(above, 1).transpose() +
           Pair(below, 1) * Pair(below, 1).transpose() + 1e-8 * Eigen::Matrix2d::Identity();
  }
  // Whether rows of weight `total`, with `positive` in the class, pass for a random sample of all.
  bool is_typical(double positive, double total, double row_weight) const {
    const double rarer = total * std::min(share, 1 - share);
    return (positive > 0 || rarer < 1e-7 * total) &&
           std::abs(positive - share * total) <=
               rarer / 4 + 3 * std::sqrt(rarer * row_weight) + row_weight;
  }

  double share, above, below, unexplained;
};

void write_odds(const Pair& line, const double* outputs, Index count, double* __restrict odds) {
  const double slope = line[0], bias = line[1];
  for (Index i = 0; i < count; ++i)
    odds[i] = exponential(std::clamp(slope * outputs[i] + bias, -200.0, 200.0));
}

// Block coordinate descent: a Newton step for each output in turn, against the others' odds.
void descend(const Matrix<double>& outputs, const Matrix<double>& codes, const PerRow& weights,
             bool softmax, const std::vector<Gaussian>& priors, std::vector<Gaussian>& fits) {
  const Index n = outputs.rows(), m = outputs.cols();
  Eigen::ArrayXXd odds(n, m), later = Eigen::ArrayXXd::Zero(n, softmax ? m : 0);
  PerRow before(n), p(n), gradient(n), curvature(n);
  for (Index j = 0; j < m; ++j) write_odds(fits[j].mean, &outputs(0, j), n, &odds(0, j));
  std::vector<double> moved(m, HUGE_VAL);
  for (int sweep = 0; sweep < 40 && *std::max_element(moved.begin(), moved.end()) > 0.1; ++sweep) {
    before.setConstant(softmax ? 0 : 1);
    for (Index j = m - 1; softmax && j > 0; --j) later.col(j - 1) = later.col(j) + odds.col(j);
    for (Index j = 0; j < m; ++j) {
      if (!softmax && moved[j] <= 0.1) continue;
      const auto f = outputs.col(j).array();
      auto& [line, hessian] = fits[j];
      p = before + odds.col(j);
      if (softmax) p += later.col(j);
      p = odds.col(j) / p;
      gradient = weights * (p - codes.col(j).array().max(0));
      curvature = weights * p * (1 - p);
      const double cross = (curvature * f).sum();
      hessian << (curvature * f.square()).sum(), cross, cross, curvature.sum();
      hessian += priors[j].precision;
      const Pair slope = Pair((gradient * f).sum(), gradient.sum()) +
                         priors[j].precision * (line - priors[j].mean);
      const double determinant = hessian(0, 0) * hessian(1, 1) - square(hessian(0, 1));
      Pair step(0, 0);
      if (determinant > 1e-12 * hessian(0, 0) * hessian(1, 1))
        step[0] = (hessian(0, 1) * slope[1] - hessian(1, 1) * slope[0]) / determinant;
      step[0] = std::max(step[0], kMinSlope - line[0]);
      if (hessian(1, 1) > 0) step[1] = -(slope[1] + hessian(0, 1) * step[0]) / hessian(1, 1);
      moved[j] = (step[0] * f + step[1]).abs().maxCoeff();
      line += step / std::max(1.0, moved[j] / kMaxLogitStep);
      write_odds(line, &outputs(0, j), n, &odds(0, j));
      if (softmax) before += odds.col(j);
    }
  }
}

}  // namespace

PlattTable platt_scaling(Factor& factor, const Nodes& nodes, const Rows& sample,
                         double batch_weight, const PlattTable& earlier, ThreadPool& workers) {
  const std::vector<Index> sizes = calibrated_sizes(nodes.size - nodes.links);
  const Index m = factor.layout.outputs;
  PlattTable table(static_cast<Index>(sizes.size()) * m, 7);
  if (sample.size() == 0 || !factor.layout.intercept ||
      (earlier.rows() > 0 && earlier.rows() != table.rows()))
    throw std::invalid_argument("The calibration does not match the rows or the factor.");
  LeaveOneOut rows(factor, nodes, sample, workers);
  const PerRow weights = rows.weights * (batch_weight / rows.weights.sum());
  const double earlier_weight = std::max(factor.total_weight - batch_weight * (1 + 1e-6), 0.0);
  const double row_weight = weights.minCoeff();
  const bool softmax = factor.layout.kind == TargetKind::classes && m > 1;
  const bool is_first = earlier.rows() == 0 && earlier_weight == 0;
  std::vector<Gaussian> priors(m), fits(m), fallbacks(m);
  std::vector<bool> are_typical(m);
  for (Index k = 0; k < static_cast<Index>(sizes.size()); ++k) {
    workers.checkpoint();
    rows.grow_to(sizes[k]);
    auto part = table.middleRows(k * m, m);
    part.col(5) = rows.codes.cwiseMax(0).transpose() * weights.matrix();
    part.col(6).setConstant(batch_weight);
    if (earlier.rows() > 0) part.rightCols<2>() += earlier.block(k * m, 5, m, 2);
    for (Index j = 0; j < m; ++j) {
      const ClassMoments moments(factor, rows.columns, j);
      const double variance = factor.total_weight * moments.share * (1 - moments.share);
      // In a softmax, the logit between two classes is the difference of theirs.
      fallbacks[j] = {moments.discriminant() / (softmax ? 2 : 1),
                      std::sqrt(row_weight * variance) * moments.anchors()};
      are_typical[j] = moments.is_typical(part(j, 5), part(j, 6), row_weight);
      priors[j] = fallbacks[j];
      if (is_first) priors[j] = {{kUsualSlope, 0}, kPriorWeight * row_weight * moments.anchors()};
      if (earlier.rows() > 0) {
        const auto old = earlier.row(k * m + j);
        priors[j].mean = old.head<2>();
        priors[j].precision << old[2], old[3], old[3], old[4];
      }
      // Otherwise the last size gives the start. With no nodes, its slope is mere rounding.
      if (k <= 1 || !is_first) fits[j] = priors[j];
    }
    // Only one repeat of a row is left out, and the lightest row is taken to have none.
    // The intercept's leverage would hide outputs that a large ridge has made nearly flat.
    const Vector of_nodes = rows.leverage - rows.weights / factor.total_weight;
    const Vector leverage = (of_nodes.array() * row_weight / weights).min(0.5);
    descend(rows.outputs(leverage), rows.codes, weights, softmax, priors, fits);
    if (softmax && std::count(are_typical.begin(), are_typical.end(), false) > 0)
      are_typical.assign(m, false);
    for (Index j = 0; j < m; ++j) {
      const auto& [line, hessian] =
          are_typical[j] || (softmax && is_first) ? fits[j] : fallbacks[j];
      part.row(j).head<5>() << line[0], line[1], hessian(0, 0), hessian(0, 1), hessian(1, 1);
    }
  }
  return table;
}

}  // namespace growelm::GROWELM_SIMD
