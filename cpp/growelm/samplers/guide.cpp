// Data-driven sampling of nodes.
#include "growelm/samplers/guide.hpp"

#include "growelm/linalg/products.hpp"

namespace growelm::GROWELM_SIMD {

Guide::Guide(const Activation& activation, Index features, Index outputs, Index max_rows)
    : x(features, max_rows),
      residual(outputs, max_rows),
      relevance(Vector::Ones(features)),
      activation_(activation),
      probe_(kProbeRows, 2) {}

void Guide::draw(Random& random, VectorBlock node) {
  auto w = node.head(x.rows());
  double& b = node[x.rows()];
  if (activation_.radial) return draw_radial(random, w, b);
  const double kind = random.uniform();
  if (kind < 0.45)
    draw_sparse(random, w, b);
  else if (kind < 0.75)
    draw_pair(random, w, b);
  else
    draw_dense(random, w, b);
  node *= activation_.unit_spread;
}

void Guide::place(Random& random, double spread, VectorBlock w, double& b) {
  const Index count = std::min(rows, kProbeRows);
  auto z = probe_.col(0).head(count);
  z.setZero();
  add_cross<double>(x.leftCols(count), w, z);
  const double deviation = (z.array() - z.mean()).matrix().norm() / std::sqrt(1.0 * count);
  w *= spread / (deviation + 0.1 * w.norm() + 1e-300);
  b = -w.dot(x.col(random.below(rows)));
}

void Guide::draw_dense(Random& random, VectorBlock w, double& b) {
  for (Index j = 0; j < w.size(); ++j) w[j] = relevance[j] > 0 ? relevance[j] * random.bell() : 0;
  place(random, random.log_uniform(1, 4), w, b);
}

// One to three features, with odds relevance².
void Guide::draw_sparse(Random& random, VectorBlock w, double& b) {
  w.setZero();
  const double total = relevance.squaredNorm();
  for (Index picks = 1 + random.below(3); picks > 0; --picks) {
    Index j = 0;
    for (double left = total * random.uniform(); j + 1 < w.size(); ++j)
      if ((left -= square(relevance[j])) <= 0) break;
    w[j] = relevance[j] > 0 ? random.bell() : 0;
  }
  place(random, random.log_uniform(1, 16), w, b);
}

double Guide::choose_pair(Random& random, Index& first, Index& second) const {
  double total = 0, chosen_distance = 0;
  first = second = 0;
  for (int attempt = 0; attempt < 20; ++attempt) {
    const Index i = random.below(rows), j = random.below(rows);
    const double luck = random.uniform();
    const double distance = (x.col(j) - x.col(i)).cwiseProduct(relevance).squaredNorm();
    if (distance < 1e-9) continue;
    // The floor keeps rounding noise from deciding once the rows are fitted exactly.
    const double odds = ((residual.col(j) - residual.col(i)).norm() + 1e-6) / std::sqrt(distance);
    if (luck * (total += odds) <= odds) first = i, second = j, chosen_distance = distance;
  }
  return chosen_distance;
}

// A step half-way between two rows (after Bolager and others, 2023).
void Guide::draw_pair(Random& random, VectorBlock w, double& b) {
  Index i, j;
  const double distance = choose_pair(random, i, j);
  if (distance == 0) return draw_dense(random, w, b);
  w = (4 / distance) * (x.col(j) - x.col(i)).cwiseProduct(relevance.cwiseAbs2());
  b = -0.5 * w.dot(x.col(i) + x.col(j));
}

// A bump on one row of a pair, about as wide as their distance.
void Guide::draw_radial(Random& random, VectorBlock w, double& b) {
  Index i, j;
  const double distance = choose_pair(random, i, j);
  w = x.col(residual.col(i).norm() + 1e-6 >= residual.col(j).norm() ? i : j);
  b = random.log_uniform(0.1, 2) / (distance > 0 ? distance : 1);
}

void Guide::learn_relevance(const ConstBlock<double>& nodes,
                            const ConstBlock<double>& output_weights) {
  if (activation_.radial) return;  // such a node cannot lean to some features
  constexpr double nudge = 0.05;
  const Index count = std::min(rows, kProbeRows), d = x.rows();
  auto below = probe_.col(0).head(count), above = probe_.col(1).head(count);
  relevance.setConstant(1e-24);
  for (Index node = 0; node < output_weights.rows(); ++node) {
    const auto w = nodes.col(node).head(d);
    below.setConstant(nodes(d, node) - nudge);
    add_cross<double>(x.leftCols(count), w, below);
    above = below.array() + 2 * nudge;
    activation_.apply(below.data(), count);
    activation_.apply(above.data(), count);
    relevance +=
        (above - below).squaredNorm() * output_weights.row(node).squaredNorm() * w.cwiseAbs2();
  }
  relevance /= relevance.maxCoeff();
  relevance = (relevance * (relevance.sum() / relevance.squaredNorm())).cwiseSqrt().cwiseMax(0.04);
}

}  // namespace growelm::GROWELM_SIMD
