#include "growelm/factor/ridge.hpp"

#include <utility>

#include "growelm/linalg/band.hpp"
#include "growelm/linalg/products.hpp"
#include "growelm/linalg/triangular.hpp"

namespace growelm::GROWELM_SIMD {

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

void raise_ridge(Factor& factor, double ridge, ThreadPool& workers) {
  if (ridge <= factor.ridge) return;
  const Index size = factor.size;
  ReducedBuffer scratch(size, factor.Z.cols());
  absorb_ridge(factor.reduced(), ridge - factor.ridge, factor.layout.intercept,
               scratch.leading(size), workers);
  factor.ridge = ridge;
  factor.restart(size);
}

void NormalEquations::follow(const Factor& factor) {
  const Index size = factor.size, old = std::exchange(size_, size), count = size - old;
  if (count == 0) return;
  const auto R = factor.R.topLeftCorner(size, size);
  gram.block(0, old, size, count).setZero();
  const Index band = size > 1000 ? 4 * kPanel : kPanel;
  for (Index row = 0; row < size; row += band) {  // R's rows start at the diagonal
    const Index rows = std::min(band, size - row), first = std::max(row, old);
    add_cross<double>(R.block(row, row, rows, size - row), R.block(row, first, rows, size - first),
                      gram.block(row, first, size - row, size - first), 1, first - row);
  }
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
