#include "growelm/linalg/triangular.hpp"

#include "growelm/linalg/products.hpp"

namespace growelm::GROWELM_SIMD {
namespace {

// Substitution runs on diagonal blocks of this size; the rest is matrix products.
constexpr Index kDiagonalBlock = 12;

// Rows [first, last) of B ← R⁻ᵀB, once the earlier rows' share has been subtracted.
void substitute_forward(const ConstBlock<double>& R, Block<double> B, Index first, Index last) {
  for (Index i = first; i < last; ++i) {
    const double* r = &R.coeffRef(0, i);
    const double reciprocal = 1 / r[i];
    for (Index j = 0; j < B.cols(); ++j) {
      double* b = &B(0, j);
      double value = b[i];
      for (Index k = first; k < i; ++k) value -= r[k] * b[k];
      b[i] = value * reciprocal;
    }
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
  for (Index first = 0; first < R.cols(); first += kDiagonalBlock) {
    const Index width = std::min(kDiagonalBlock, R.cols() - first);
    add_cross<double>(R.block(0, first, first, width), B.topRows(first), B.middleRows(first, width),
                      -1);
    substitute_forward(R, B, first, first + width);
  }
}

template <class T>
void solve_upper_from_right(const ConstBlock<T>& R, Block<T> B) {
  constexpr Index step = 6;
  for (Index first = 0; first < R.cols(); first += step) {
    const Index width = std::min(step, R.cols() - first);
    multiply<T>(B.leftCols(first), R.block(0, first, first, width), B.middleCols(first, width),
                Into::subtract);
    for (Index j = first; j < first + width; ++j) {
      for (Index k = first; k < j; ++k) B.col(j) -= R(k, j) * B.col(k);
      B.col(j) *= 1 / R(j, j);
    }
  }
}
template void solve_upper_from_right<float>(const ConstBlock<float>&, Block<float>);
template void solve_upper_from_right<double>(const ConstBlock<double>&, Block<double>);

// From SR = I: the new columns are ([0; I] − S_old·R_above)·R_diagonal⁻¹.
void invert_upper(const ConstBlock<double>& R, Block<double> S, Index first, Team* team) {
  constexpr Index step = kPanel / 2, band = 2 * kPanel;
  for (; first < R.cols(); first += step) {
    if (team) team->checkpoint();
    const Index width = std::min(step, R.cols() - first);
    auto fresh = S.middleCols(first, width);
    fresh.setZero();
    fresh.middleRows(first, width).diagonal().setOnes();
    for (Index row = 0; row < first; row += band) {
      const Index rows = std::min(band, first - row);
      multiply<double>(S.block(row, row, rows, first - row),
                       R.block(row, first, first - row, width), fresh.middleRows(row, rows),
                       Into::subtract);
    }
    solve_upper_from_right<double>(R.block(first, first, width, width),
                                   fresh.topRows(first + width));
  }
}

bool cholesky_in_place(Block<double> G, double least_pivot) {
  const Index size = G.cols();
  for (Index first = 0; first < size; first += kDiagonalBlock) {
    const Index width = std::min(kDiagonalBlock, size - first), last = first + width;
    add_cross<double>(G.block(0, first, first, width), G.block(0, first, first, size - first),
                      G.block(first, first, width, size - first), -1);
    for (Index j = first; j < last; ++j) {
      substitute_forward(G, G.middleCols(j, 1), first, j);
      const double remaining = G(j, j) - G.col(j).segment(first, j - first).squaredNorm();
      if (!(remaining > square(least_pivot))) return false;
      G(j, j) = std::sqrt(remaining);
    }
    substitute_forward(G, G.rightCols(size - last), first, last);
  }
  return true;
}

}  // namespace growelm::GROWELM_SIMD
