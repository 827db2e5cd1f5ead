// Blocked triangular solves, inversion and Cholesky factorisation.
#include "growelm/linalg/triangular.hpp"

#include "growelm/linalg/products.hpp"
#include "growelm/linalg/simd.hpp"

namespace growelm::GROWELM_SIMD {
namespace {

// Substitution runs on diagonal blocks of this size; the rest is matrix products.
constexpr Index kDiagonalBlock = 12;

// The larger sizes are halved, at whole blocks and if possible whole panels.
Index first_half(Index size) {
  return round_up(size / 2, size > 2 * kPanel ? kPanel : kDiagonalBlock);
}

// B ← R⁻ᵀB for one diagonal block, with B's columns along the lanes.
void substitute_forward(const ConstBlock<double>& R, Block<double> B) {
  constexpr Index width = 16;
  double reciprocal[kDiagonalBlock];
  for (Index i = 0; i < R.cols(); ++i) reciprocal[i] = 1 / R(i, i);
  Eigen::Array<double, width, kDiagonalBlock> rows;
  rows.setZero();
  for (Index first = 0; first < B.cols(); first += width) {
    auto part = B.middleCols(first, std::min(width, B.cols() - first));
    rows.topLeftCorner(part.cols(), R.cols()) = part.transpose();
    for (Index i = 0; i < R.cols(); ++i) {
      Eigen::Array<double, width, 1> row = rows.col(i);
      for (Index k = 0; k < i; ++k) row -= R(k, i) * rows.col(k);
      rows.col(i) = row * reciprocal[i];
    }
    part = rows.topLeftCorner(part.cols(), R.cols()).transpose();
  }
}

}  // namespace

void solve_upper(const ConstBlock<double>& R, Block<double> B) {
  for (Index last = R.cols(); last > 0; last -= kDiagonalBlock) {
    const Index first = std::max<Index>(last - kDiagonalBlock, 0), width = last - first;
    for (Index i = last - 1; i >= first; --i)
      for (Index j = 0; j < B.cols(); ++j) {
        const double value = B(i, j) /= R(i, i);
        for (Index k = first; k < i; ++k) B(k, j) -= R(k, i) * value;
      }
    multiply<double>(R.block(0, first, first, width), B.middleRows(first, width), B.topRows(first),
                     Into::subtract);
  }
}

void solve_upper_transposed(const ConstBlock<double>& R, Block<double> B) {
  if (R.cols() <= kDiagonalBlock) return substitute_forward(R, B);
  const Index half = first_half(R.cols()), rest = R.cols() - half;
  solve_upper_transposed(R.topLeftCorner(half, half), B.topRows(half));
  add_cross<double>(R.topRightCorner(half, rest), B.topRows(half), B.bottomRows(rest), -1);
  solve_upper_transposed(R.bottomRightCorner(rest, rest), B.bottomRows(rest));
}

void solve_cholesky(const ConstBlock<double>& R, Block<double> B) {
  solve_upper_transposed(R.topLeftCorner(B.rows(), B.rows()), B);
  solve_upper(R.topLeftCorner(B.rows(), B.rows()), B);
}

template <class T>
void solve_upper_from_right(const ConstBlock<T>& R, Block<T> B) {
  if (R.cols() > kDiagonalBlock / 2) {
    const Index half = R.cols() > kDiagonalBlock ? first_half(R.cols()) : kDiagonalBlock / 2,
                rest = R.cols() - half;
    solve_upper_from_right<T>(R.topLeftCorner(half, half), B.leftCols(half));
    multiply<T>(B.leftCols(half), R.topRightCorner(half, rest), B.rightCols(rest), Into::subtract);
    return solve_upper_from_right<T>(R.bottomRightCorner(rest, rest), B.rightCols(rest));
  }
  for (Index j = 0; j < R.cols(); ++j) {
    for (Index k = 0; k < j; ++k) B.col(j) -= R(k, j) * B.col(k);
    B.col(j) *= 1 / R(j, j);
  }
}
template void solve_upper_from_right<float>(const ConstBlock<float>&, Block<float>);
template void solve_upper_from_right<double>(const ConstBlock<double>&, Block<double>);

// From SR = I, a band of rows at a time: its new columns are (I − S_old·R_above)·R_diagonal⁻¹.
void invert_upper(const ConstBlock<double>& R, Block<double> S, Index first, ThreadPool& workers) {
  const Index size = R.cols();
  if (first == size) return;
  workers.for_parts(
      size, 2 * kPanel, size * size * (size - first) / 6.0, [&](Index row, Index rows) {
        const Index start = std::max(first, row), rest = size - start;
        S.block(row, first, rows, size - first).setZero();
        for (Index i = start; i < row + rows; ++i) S(i, i) = 1;
        auto fresh = S.block(row, start, rows, rest);
        multiply<double>(S.block(row, row, rows, start - row),
                         R.block(row, start, start - row, rest), fresh, Into::subtract);
        solve_upper_from_right<double>(R.bottomRightCorner(rest, rest), fresh);
      });
}

void mirror_upper(Block<double> G) {
  constexpr Index side = kLanes<double>;
  const Index whole = G.cols() / side * side;
  for (Index j = 0; j < whole; j += side)
    for (Index i = 0; i < j; i += side)
      transpose_square(&G(i, j), G.outerStride(), &G(j, i), G.outerStride());
  for (Index j = 0; j < G.cols(); ++j)
    for (Index i = j < whole ? j / side * side : 0; i < j; ++i) G(j, i) = G(i, j);
}

bool cholesky_in_place(Block<double> G, double min_pivot) {
  if (G.cols() > kDiagonalBlock) {
    const Index half = first_half(G.cols()), rest = G.cols() - half;
    if (!cholesky_in_place(G.topLeftCorner(half, half), min_pivot)) return false;
    auto above = G.topRightCorner(half, rest);
    solve_upper_transposed(G.topLeftCorner(half, half), above);
    add_cross<double>(above, above, G.bottomRightCorner(rest, rest), -1, 0);
    return cholesky_in_place(G.bottomRightCorner(rest, rest), min_pivot);
  }
  for (Index j = 0; j < G.cols(); ++j) {
    substitute_forward(G.topLeftCorner(j, j), G.col(j).head(j));
    const double remaining = G(j, j) - G.col(j).head(j).squaredNorm();
    if (!(remaining > square(min_pivot))) return false;
    G(j, j) = std::sqrt(remaining);
  }
  return true;
}

}  // namespace growelm::GROWELM_SIMD
