#include "growelm/factor/ridge.hpp"

#include <utility>

#include "growelm/linalg/products.hpp"
#include "growelm/linalg/triangular.hpp"

namespace growelm::GROWELM_SIMD {
namespace {

// The lower half of K ← QᵀKQ, which is tridiagonal, and Z ← QᵀZ. Eigen's own reduction could not
// be interrupted, and reads K twice a step; here one sweep applies the last reflection, as
// K − vpᵀ − pvᵀ, and multiplies by the next.
void tridiagonalise(Matrix<double>& K, Matrix<double>& Z, Team& team) {
  const Index size = K.rows();
  Vector v = Vector::Zero(size), p = v, next_v = v, next_p = v;
  const auto reflect_column = [&](Index j) {
    K.col(j).tail(size - j) -= p[j] * v.tail(size - j) + v[j] * p.tail(size - j);
  };
  for (Index j = 0; j + 1 < size; ++j) {
    team.checkpoint();
    const Index rest = size - j - 1;
    reflect_column(j);
    auto u = next_v.tail(rest), Ku = next_p.tail(rest);  // the reflection is I − uuᵀ
    u = K.col(j).tail(rest);
    const double length = std::copysign(u.norm(), u[0]);
    K(j + 1, j) = -length;
    u[0] += length;
    u *= std::abs(length) < 1e-140 ? 0 : 1 / std::sqrt(length * u[0]);
    Ku.setZero();
    for (Index k = j + 1; k < size; ++k) {
      reflect_column(k);
      const auto below = K.col(k).tail(size - k - 1);
      next_p[k] += K(k, k) * next_v[k] + below.dot(next_v.tail(below.size()));
      next_p.tail(below.size()) += next_v[k] * below;
    }
    Ku -= 0.5 * Ku.dot(u) * u;
    for (Index k = 0; k < Z.cols(); ++k) Z.col(k).tail(rest) -= u.dot(Z.col(k).tail(rest)) * u;
    v.swap(next_v);
    p.swap(next_p);
  }
  if (size > 0) reflect_column(size - 1);
}

}  // namespace

// With K = RRᵀ over the nodes and δ more ridge, let u = (K + δI)⁻¹Z. Then B = Rᵀu, the error grows
// by δ²‖u‖², and the degrees of freedom are L − ridge·trace (K + δI)⁻¹.
RidgeProfile ridge_profile(const Factor& factor, const Vector& ridges, Team& team) {
  const Index L = factor.nodes(), ones = factor.layout.intercept, m = factor.layout.outputs;
  const auto R = factor.R.block(ones, ones, L, L);
  Matrix<double> K(L, L), Z = factor.Z.block(ones, 0, L, m);
  for (Index first = 0; first < L; first += kPanel) {
    team.checkpoint();
    const Index rest = L - first, rows = std::min(kPanel, rest);
    multiply<double>(R.block(first, first, rows, rest), R.block(0, first, first + rows, rest),
                     K.block(first, 0, rows, first + rows), Into::assign, Second::transposed);
  }
  tridiagonalise(K, Z, team);

  RidgeProfile profile{Vector(ridges.size()), Vector(ridges.size())};
  Vector ratio(L), pivot(L), u(L);
  for (Index k = 0; k < ridges.size(); ++k) {
    const double extra = ridges[k] - factor.ridge;
    // K + δI = LDLᵀ, and the trace of its inverse is the slope of log det in δ.
    double trace = 0, slope = 0, u_squares = 0, u_dot_z = 0;
    for (Index i = 0; i < L; ++i) {
      const double below = i > 0 ? K(i, i - 1) : 0;
      ratio[i] = i > 0 ? below / pivot[i - 1] : 0;
      pivot[i] = std::max(K(i, i) + extra - ratio[i] * below, ridges[k]);
      slope = 1 + square(ratio[i]) * slope;
      trace += slope / pivot[i];
    }
    for (Index j = 0; j < m; ++j) {
      u = Z.col(j);
      for (Index i = 1; i < L; ++i) u[i] -= ratio[i] * u[i - 1];
      u.array() /= pivot.array();
      for (Index i = L - 1; i > 0; --i) u[i - 1] -= ratio[i] * u[i];
      u_squares += u.squaredNorm();
      u_dot_z += u.dot(Z.col(j));
    }
    const double penalty = factor.ridge * (u_dot_z - extra * u_squares);
    profile.freedom[k] = static_cast<double>(L) - ridges[k] * trace;
    profile.rss[k] = std::max(0.0, factor.rss.head(m).sum() + square(extra) * u_squares - penalty);
  }
  return profile;
}

void raise_ridge(Factor& factor, double ridge, Team& team) {
  if (ridge <= factor.ridge) return;
  const Index size = factor.size;
  ReducedBuffer scratch(size, factor.Z.cols());
  absorb_ridge(factor.reduced(), ridge - factor.ridge, factor.layout.intercept,
               scratch.leading(size), team);
  factor.ridge = ridge;
  factor.restart(size);
}

void NormalEquations::follow(const Factor& factor) {
  const Index size = factor.size, old = std::exchange(size_, size), count = size - old;
  if (count == 0) return;
  const auto R = factor.R.topLeftCorner(size, size);
  gram.block(0, old, size, count).setZero();
  add_cross<double>(R, R.rightCols(count), gram.block(0, old, size, count), 1, old);
  for (Index j = std::max<Index>(old, factor.layout.intercept); j < size; ++j)
    gram(j, j) -= factor.ridge;
  right_side_.topRows(size).setZero();
  add_cross<double>(R, factor.Z.topRows(size), right_side_.topRows(size));
}

bool NormalEquations::factorise(Index size, double ridge, Factor& out) const {
  const Index ones = out.layout.intercept;
  auto R = out.R.topLeftCorner(size, size);
  for (Index j = 0; j < size; ++j) R.col(j).head(j + 1) = gram.col(j).head(j + 1);
  R.diagonal().tail(size - ones).array() += ridge;
  // A pivot below the ridge's own can only be float32's rounding.
  if (size > 0 && !cholesky_in_place(R, std::sqrt(0.5 * std::min(ridge, R(0, 0))))) return false;
  out.Z.topRows(size) = right_side_.topRows(size);
  solve_upper_transposed(R, out.Z.topRows(size));
  out.ridge = ridge;
  out.restart(size);
  return true;
}

}  // namespace growelm::GROWELM_SIMD
