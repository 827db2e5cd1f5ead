#include "growelm/solvers/bounded_step.hpp"

#include "growelm/linalg/products.hpp"
#include "growelm/linalg/triangular.hpp"

namespace growelm::GROWELM_SIMD {

// Exchanges can cycle. After so many, weights are only taken out, which must end.
constexpr int kExchanges = 3;

BoundedStep::BoundedStep(Matrix<double> hessian, Vector signs, const ConstBlock<double>& B)
    : hessian_(std::move(hessian)), signs_(std::move(signs)) {
  const Index n = signs_.size();
  for (Index j = 0; j < B.cols(); ++j) {
    std::vector<bool> is_free(n);
    for (Index k = 0; k < n; ++k) is_free[k] = signs_[k] == 0 || B(k, j) != 0;
    move_to(faces_.emplace_back(Face{{}, {n, n, Filled::in_parts}}), is_free, B.col(j).head(n));
  }
}

// The factor's rows stay as they are, up to the first weight that leaves.
void BoundedStep::move_to(Face& face, std::vector<bool> is_free, const Vector& b) const {
  auto& [free, R] = face;
  const auto leaves = [&](Index k) { return !is_free[k]; };
  Index known = std::find_if(free.begin(), free.end(), leaves) - free.begin(), end = known;
  for (Index place = known; place < static_cast<Index>(free.size()); ++place)
    if (is_free[free[place]])
      R.col(end).head(known) = R.col(place).head(known), free[end++] = free[place];
  free.resize(end);
  for (const Index k : free) is_free[k] = false;
  for (Index k = 0; k < b.size(); ++k)
    if (is_free[k]) free.push_back(k);
  const auto margin = [&](Index k) {
    return signs_[k] == 0 ? HUGE_VAL : square(b[k]) * hessian_(k, k);
  };
  std::stable_sort(free.begin() + end, free.end(),
                   [&](Index j, Index k) { return margin(j) > margin(k); });
  const auto size = static_cast<Index>(free.size());
  // The products were rounded to float32, and may fall short of positive by as much.
  for (double rounding = 1e-6; std::isfinite(rounding); rounding *= 10, known = end = 0) {
    for (Index j = known; j < size; ++j) {
      for (Index i = j < end ? known : 0; i <= j; ++i) R(i, j) = hessian_(free[i], free[j]);
      R.col(j).segment(j + 1, size - j - 1).setZero();
      R(j, j) *= 1 + rounding;
    }
    solve_upper_transposed(R.topLeftCorner(known, known), R.block(0, end, known, size - end));
    const auto above = R.block(0, known, known, size - known);
    auto own = R.block(known, known, size - known, size - known);
    add_cross<double>(above, above, own, -1, 0);
    if (cholesky_in_place(own)) return;
  }
  throw std::invalid_argument("The rows cannot be solved for.");
}

Vector BoundedStep::solved(const Face& face, const Vector& g) {
  Vector own = g(face.free), all = Vector::Zero(g.size());
  solve_cholesky(face.factor, own);
  all(face.free) = own;
  return all;
}

void BoundedStep::solve_free(Block<double> G) const {
  for (Index j = 0; j < G.cols(); ++j) G.col(j) = solved(faces_[j], G.col(j));
}

void BoundedStep::negative_step(const ConstBlock<double>& B, Block<double> G) {
  for (Index j = 0; j < G.cols(); ++j) {
    Face& face = faces_[j];
    const Vector b = B.col(j).head(G.rows()), g = G.col(j);
    for (int round = 0;; ++round) {
      Eigen::Array<bool, Eigen::Dynamic, 1> is_held = decltype(is_held)::Ones(b.size());
      is_held(face.free).setZero();
      Vector z = is_held.select(b, 0), slope = g;  // the held weights step to zero
      for (Index k = 0; k < b.size(); ++k)
        if (z[k] != 0) slope -= z[k] * hessian_.col(k);
      z += solved(face, slope);
      std::vector<bool> is_free(b.size());
      bool has_changed = false;
      for (Index k = 0; k < b.size(); ++k) {
        is_free[k] = is_held[k]
                         ? round < kExchanges && signs_[k] * (g[k] - hessian_.col(k).dot(z)) < 0
                         : !(signs_[k] * (b[k] - z[k]) < 0);
        has_changed |= is_free[k] == is_held[k];
      }
      G.col(j) = z;
      if (!has_changed) break;
      move_to(face, std::move(is_free), b);
    }
  }
}

double BoundedStep::longest(const ConstBlock<double>& B,
                            const ConstBlock<double>& direction) const {
  const auto b = B.topRows(signs_.size()).array(), d = direction.topRows(signs_.size()).array();
  return (d.colwise() * signs_.array() < 0).select(-b / d, HUGE_VAL).minCoeff();
}

void BoundedStep::project(Block<double> B) const {
  auto b = B.topRows(signs_.size()).array();
  b = (b.colwise() * signs_.array() < 0).select(0, b);
}

}  // namespace growelm::GROWELM_SIMD
