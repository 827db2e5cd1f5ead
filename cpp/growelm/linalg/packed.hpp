// AᵀB near the processor's peak, for floats and for integers. One operand is copied, a block at a
// time, into strips that a kernel reads as whole packets; the other is broadcast from where it
// lies.
//
// `Ops` gives the arithmetic: the Element, how many packets (kTall) by how many columns (kWide) of
// sums fit in registers, the most rows (kDepth) that one Sum may take, and the operations below.
#pragma once

#include <cstring>

#include "growelm/linalg/simd.hpp"

namespace growelm::GROWELM_SIMD {

namespace packed {

template <class Ops>
constexpr Index kStrip = Ops::kTall * kLanes<typename Ops::Element>;

// A strip's rows lie one after another. Columns past `cols` are zero, up to a whole packet.
template <class E>
void pack_strip(const E* a, Index stride, Index depth, Index cols, E* out, Index width) {
  constexpr Index lanes = kLanes<E>;
  for (Index first = 0; first < cols; first += lanes) {
    const Index count = std::min(lanes, cols - first),
                whole = count == lanes ? depth / lanes * lanes : 0;
    for (Index k = 0; k < whole; k += lanes)
      transpose_square(a + first * stride + k, stride, out + k * width + first, width);
    for (Index k = whole; k < depth; ++k) {
      simd::pstoreu(out + k * width + first, simd::pset1<Packet<E>>(0));
      for (Index i = first; i < first + count; ++i)
        std::memcpy(out + k * width + i, a + i * stride + k, sizeof(E));
    }
  }
}

// Where a kernel's sums go: c[i·down + j·across] += sign · sum(i, j), for i < rows and j < cols.
struct Target {
  double* c;
  Index down, across, rows, cols;
  double sign;
};

template <int Rows, int Cols>
EIGEN_ALWAYS_INLINE void add_to(const Target& to, const double* sums) {
  constexpr Index lanes = kLanes<double>;
  const auto sign = simd::pset1<Packet<double>>(to.sign);
  const auto add = [&](double* c, const double* packet) {
    simd::pstoreu(c, simd::pmadd(sign, simd::ploadu<Packet<double>>(packet),
                                 simd::ploadu<Packet<double>>(c)));
  };
  if (to.rows == Rows && to.cols == Cols && to.down == 1) {
    GROWELM_UNROLL for (int j = 0; j < Cols; ++j) {
      GROWELM_UNROLL for (int i = 0; i < Rows; i += lanes)
          add(to.c + i + j * to.across, sums + i + j * Rows);
    }
  } else if (to.rows == Rows && to.cols == Cols && Cols % lanes == 0) {
    double square[lanes * lanes];
    for (int i = 0; i < Rows; i += lanes)
      for (int j = 0; j + lanes <= Cols; j += lanes) {
        transpose_square(sums + i + j * Rows, Rows, square, lanes);
        GROWELM_UNROLL for (int k = 0; k < lanes; ++k)
            add(to.c + (i + k) * to.down + j, square + k * lanes);
      }
  } else {
    for (Index j = 0; j < to.cols; ++j)
      for (Index i = 0; i < to.rows; ++i)
        to.c[i * to.down + j * to.across] += to.sign * sums[i + j * Rows];
  }
}

// I packets of a strip, by the columns of b. Meanwhile it fetches the columns that follow those.
template <class Ops, int I>
EIGEN_DONT_INLINE void kernel(const typename Ops::Element* a, const typename Ops::Element* b,
                              Index stride, Index depth, const Target& to) {
  using E = typename Ops::Element;
  constexpr int J = Ops::kWide, lanes = kLanes<E>;
  const E* column[J];
  typename Ops::Sum sum[I][J];
  GROWELM_UNROLL for (int j = 0; j < J; ++j) {
    column[j] = b + std::min<Index>(j, to.cols - 1) * stride;
    GROWELM_UNROLL for (int i = 0; i < I; ++i) sum[i][j] = Ops::zero();
  }
  const Index long_side = to.down == 1 ? to.rows : to.cols,
              short_side = to.rows + to.cols - long_side;
  for (Index j = 0; j < short_side; ++j)
    for (Index i = 0; i < long_side + 7; i += 8)
      fetch_ahead(reinterpret_cast<std::uintptr_t>(to.c) + 8 * (i + j * (to.down + to.across - 1)));
  for (Index part = 0, k = 0; part < J; ++part) {
    auto next = reinterpret_cast<std::uintptr_t>(b) + (J + part) * stride * sizeof(E);
    for (const Index end = depth * (part + 1) / J; k < end;
         ++k, a += kStrip<Ops>, next += J * sizeof(E)) {
      fetch_ahead(next);
      decltype(Ops::load(a)) left[I];
      GROWELM_UNROLL for (int i = 0; i < I; ++i) left[i] = Ops::load(a + i * lanes);
      GROWELM_UNROLL for (int j = 0; j < J; ++j) {
        const auto right = Ops::broadcast(column[j] + k);
        GROWELM_UNROLL for (int i = 0; i < I; ++i) Ops::multiply_add(sum[i][j], left[i], right);
      }
    }
  }
  alignas(kCacheLine) double sums[J * I * lanes];
  GROWELM_UNROLL for (int j = 0; j < J; ++j) {
    GROWELM_UNROLL for (int i = 0; i < I; ++i) Ops::widen(sum[i][j], sums + (j * I + i) * lanes);
  }
  add_to<I * lanes, J>(to, sums);
}

// The entries (i, j) of AᵀB with low ≤ i − j ≤ high, and some near them, are added to `all`.
template <class Ops, class E = typename Ops::Element>
void add_band(const ConstBlock<E>& A, const ConstBlock<E>& B, const Target& all, Index low,
              Index high) {
  constexpr Index strip = kStrip<Ops>, lanes = kLanes<E>;
  const auto [workspace, bytes] = packing_workspace();
  const Index depth_step = round_up(ceil_div(A.rows(), ceil_div(A.rows(), Ops::kDepth)), lanes);
  const Index block = std::max<Index>(bytes / (strip * depth_step * sizeof(E)), 1) * strip;
  for (Index row = 0; row < A.rows(); row += depth_step)
    for (Index first = 0; first < A.cols(); first += block) {
      const Index depth = std::min(depth_step, A.rows() - row),
                  last = std::min(first + block, A.cols());
      const auto packed = [&, workspace = workspace](Index i) {
        return static_cast<E*>(workspace) + (i - first) * depth;
      };
      for (Index i = first; i < last; i += strip)
        pack_strip(&A.coeffRef(row, i), A.outerStride(), depth, std::min(strip, last - i),
                   packed(i), strip);
      for (Index j = 0; j < B.cols(); j += Ops::kWide) {
        const Index cols = std::min<Index>(Ops::kWide, B.cols() - j);
        for (Index i = first; i < std::min(last, j + cols + high); i += strip) {
          const Index packets = ceil_div(std::min(last, j + cols + high) - i, lanes);
          if (i + strip <= j + low) continue;
          with_constant<Ops::kTall>(packets, [&](auto I) {
            const Target to{all.c + i * all.down + j * all.across, all.down, all.across,
                            std::min(I() * lanes, last - i),       cols,     all.sign};
            kernel<Ops, I()>(packed(i), &B.coeffRef(row, j), B.outerStride(), depth, to);
          });
        }
      }
    }
}

// As add_cross. Only the narrower operand is copied, so a wide one is read just once.
template <class Ops, class E = typename Ops::Element>
void add_cross(const ConstBlock<E>& A, const ConstBlock<E>& B, Block<double> C, double sign,
               Index diagonal) {
  if (A.size() == 0 || B.size() == 0) return;
  const Index all = A.cols() + B.cols();
  if (2 * B.cols() <= A.cols())
    add_band<Ops>(B, A, {C.data(), C.outerStride(), 1, 0, 0, sign}, -diagonal, all);
  else
    add_band<Ops>(A, B, {C.data(), 1, C.outerStride(), 0, 0, sign}, -all, diagonal);
}

}  // namespace packed

}  // namespace growelm::GROWELM_SIMD
