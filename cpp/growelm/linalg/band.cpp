// Householder reduction to band form, and shifted solves with the band.
#include "growelm/linalg/band.hpp"

#include "growelm/linalg/products.hpp"
#include "growelm/linalg/triangular.hpp"

namespace growelm::GROWELM_SIMD {
namespace {

// P ← its R, by the reflections I − vvᵀ, whose v fill V. Their product is I − VTVᵀ.
void reflect_panel(Block<double> P, Block<double> V, Block<double> T) {
  const Index n = P.rows();
  V.setZero();
  for (Index j = 0; j < std::min(P.cols(), n - 1); ++j) {
    auto v = V.col(j).tail(n - j);
    v = P.col(j).tail(n - j);
    const double length = std::copysign(v.norm(), v[0]);
    P(j, j) = -length;
    v[0] += length;
    v *= std::abs(length) < 1e-140 ? 0 : 1 / std::sqrt(length * v[0]);
    for (Index k = j + 1; k < P.cols(); ++k)
      P.col(k).tail(n - j) -= v.dot(P.col(k).tail(n - j)) * v;
  }
  T.setZero();  // holds T⁻¹, which is I plus the part of VᵀV above the diagonal
  add_cross<double>(V, V, T, 1, 0);
  T.diagonal().setOnes();
}

}  // namespace

void reduce_to_band(Block<double> K, Block<double> Z, Index width, ThreadPool& workers) {
  const Index size = K.rows(), b = width;
  Buffer<double> workspace(size, 3 * b), T_inverse(b, b), small(b, std::max(b, Z.cols()));
  for (Index first = 0; first + b + 1 < size; first += b) {
    workers.checkpoint();
    const Index n = size - first - b;
    auto A = K.bottomRightCorner(n, n);
    auto V = workspace.block(0, 0, n, b), W = workspace.block(0, b, n, b);  // it holds [V, W, V]
    reflect_panel(K.block(first + b, first, n, b), V, T_inverse);

    // W = AVT − ½V·TᵀVᵀAVT makes QᵀAQ = A − VWᵀ − WVᵀ.
    W.setZero();
    for (Index j = 0; j < n; j += kPanel) {
      const Index cols = std::min(kPanel, n - j), below = n - j - cols;
      auto diagonal = A.block(j, j, cols, cols);
      diagonal.triangularView<Eigen::StrictlyUpper>() = diagonal.transpose();
      multiply<double>(A.block(j, j, n - j, cols), V.middleRows(j, cols), W.bottomRows(n - j),
                       Into::add);
      add_cross<double>(A.block(j + cols, j, below, cols), V.bottomRows(below),
                        W.middleRows(j, cols));
    }
    solve_upper_from_right<double>(T_inverse, W);
    const auto subtract_projection = [&](Block<double> columns, double share) {
      auto on_V = small.leftCols(columns.cols());
      on_V.setZero();
      add_cross<double>(V, columns, on_V, share);
      solve_upper_transposed(T_inverse, on_V);
      multiply<double>(V, on_V, columns, Into::subtract);
    };
    subtract_projection(W, 0.5);
    subtract_projection(Z.bottomRows(n), 1);
    workspace.block(0, 2 * b, n, b) = V;
    update_lower(workspace.topLeftCorner(n, 2 * b), workspace.topRightCorner(n, 2 * b), A,
                 Into::subtract, workers);
  }
}

// K + δI = LDLᵀ within the band, for several δ at once along the lanes. The band of the inverse Σ
// then follows backwards from Σ = D⁻¹L⁻¹ + (I − Lᵀ)Σ (Takahashi and others, 1973).
ShiftedSums shifted_sums(const ConstBlock<double>& K, const ConstBlock<double>& Z, Index width,
                         const Vector& shifts, const Vector& least, ThreadPool& workers) {
  constexpr Index lanes = 8;
  using Lanes = Eigen::Array<double, lanes, 1>;
  const Index size = K.rows(), count = shifts.size();
  ShiftedSums sums{Vector(count), Vector(count), Vector(count)};
  std::vector<Lanes> band(size * (width + 1)), u(size), column(width + 1);
  const auto at = [&](Index i, Index j) -> Lanes& { return band[j * width + i]; };  // i ≥ j
  const auto end = [&](Index j) { return std::min(size, j + width + 1); };
  for (Index first = 0; first < count; first += lanes) {
    workers.checkpoint();
    const Index used = std::min(lanes, count - first);
    Lanes shift = Lanes::Constant(shifts[first]), floor = Lanes::Constant(least[first]);
    shift.head(used) = shifts.segment(first, used);
    floor.head(used) = least.segment(first, used);
    for (Index j = 0; j < size; ++j)
      for (Index i = j; i < end(j); ++i) at(i, j).setConstant(K(i, j));
    for (Index j = 0; j < size; ++j) {  // the diagonal holds D⁻¹
      const Lanes reciprocal = at(j, j) = (at(j, j) + shift).max(floor).inverse();
      for (Index k = j + 1; k < end(j); ++k) {
        const Lanes ratio = at(k, j) * reciprocal;
        for (Index i = k; i < end(j); ++i) at(i, k) -= at(i, j) * ratio;
        at(k, j) = ratio;
      }
    }

    Lanes trace = Lanes::Zero(), u_squares = trace, u_dot_z = trace;
    for (Index output = 0; output < Z.cols(); ++output) {
      for (Index j = 0; j < size; ++j) u[j].setConstant(Z(j, output));
      for (Index j = 0; j < size; ++j)
        for (Index i = j + 1; i < end(j); ++i) u[i] -= at(i, j) * u[j];
      for (Index j = size - 1; j >= 0; --j) {
        u[j] *= at(j, j);
        for (Index i = end(j) - 1; i > j; --i) u[j] -= at(i, j) * u[i];
        u_squares += u[j].square();
        u_dot_z += u[j] * Z(j, output);
      }
    }
    for (Index j = size - 1; j >= 0; --j) {
      for (Index i = j + 1; i < end(j); ++i) column[i - j] = at(i, j);
      for (Index i = j + 1; i < end(j); ++i) {
        Lanes entry = Lanes::Zero();
        for (Index k = j + 1; k < end(j); ++k)
          entry -= column[k - j] * at(std::max(i, k), std::min(i, k));
        at(j, j) -= column[i - j] * (at(i, j) = entry);
      }
      trace += at(j, j);
    }
    sums.trace.segment(first, used) = trace.head(used);
    sums.u_squares.segment(first, used) = u_squares.head(used);
    sums.u_dot_z.segment(first, used) = u_dot_z.head(used);
  }
  return sums;
}

}  // namespace growelm::GROWELM_SIMD
