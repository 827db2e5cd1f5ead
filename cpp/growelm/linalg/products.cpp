#include "growelm/linalg/products.hpp"

#include <type_traits>

#include "growelm/linalg/lookahead.hpp"

#if defined(__GNUC__)
#define GROWELM_UNROLL _Pragma("GCC unroll 8")
#else
#define GROWELM_UNROLL
#endif

namespace growelm::GROWELM_SIMD {
namespace {

namespace simd = Eigen::internal;

template <class T>
using Packet = typename simd::packet_traits<T>::type;
template <class T>
constexpr Index kLanes = simd::packet_traits<T>::size;

// The sums that a kernel keeps in registers: kTall × kWide for add_cross, and kStripPackets ×
// kStripCols for multiply.
constexpr int kTall = 3, kStripCols = 6;
#if defined(EIGEN_VECTORIZE_AVX512) || defined(__aarch64__)
constexpr int kWide = 6, kStripPackets = 4;
#else
constexpr int kWide = 4, kStripPackets = 2;
#endif

// Calls body with min(count, Most) as a compile-time constant.
template <int Most, class Body>
EIGEN_ALWAYS_INLINE void with_constant(Index count, Body&& body) {
  if constexpr (Most > 1) {
    if (count < Most) return with_constant<Most - 1>(count, body);
  }
  body(std::integral_constant<int, Most>{});
}

// The panel to the right of this one, or else the first of the next tile.
template <class T, class Tall>
Lookahead panel_after(const Tall& tall, Index row, Index column, Index calls) {
  column += kPanel;
  if (column >= tall.cols()) row += kTileRows<T>, column = 0;
  if (row >= tall.rows()) return {};
  return {tall.data() + row + column * tall.outerStride(), tall.outerStride(),
          std::min(kTileRows<T>, tall.rows() - row), std::min(kPanel, tall.cols() - column),
          calls * 3 / 4};
}

// The dot products of I columns of a with J columns of b.
template <class T, int I, int J>
EIGEN_DONT_INLINE void cross_kernel(const T* a, Index a_stride, const T* b, Index b_stride,
                                    Index rows, double* c, Index c_stride, double sign) {
  Packet<T> sum[I][J], left[I];
  GROWELM_UNROLL for (int j = 0; j < J; ++j) {
    GROWELM_UNROLL for (int i = 0; i < I; ++i) sum[i][j] = simd::pset1<Packet<T>>(0);
  }
  Index row = 0;
  for (; row + kLanes<T> <= rows; row += kLanes<T>) {
    GROWELM_UNROLL for (int i = 0; i < I; ++i) {
      left[i] = simd::ploadu<Packet<T>>(a + i * a_stride + row);
    }
    GROWELM_UNROLL for (int j = 0; j < J; ++j) {
      const auto right = simd::ploadu<Packet<T>>(b + j * b_stride + row);
      GROWELM_UNROLL for (int i = 0; i < I; ++i) sum[i][j] = simd::pmadd(left[i], right, sum[i][j]);
    }
  }
  T total[J][I];
  GROWELM_UNROLL for (int j = 0; j < J; ++j) {
    GROWELM_UNROLL for (int i = 0; i < I; ++i) total[j][i] = simd::predux(sum[i][j]);
  }
  for (; row < rows; ++row)
    for (int j = 0; j < J; ++j)
      for (int i = 0; i < I; ++i) total[j][i] += a[i * a_stride + row] * b[j * b_stride + row];
  for (int j = 0; j < J; ++j)
    for (int i = 0; i < I; ++i) c[i + j * c_stride] += sign * total[j][i];
}

template <class T>
struct Operand {
  const T* data;
  Index down, across;  // the strides
};

// I packets of rows of c, in J columns. Subtracting is adding to −c and negating the result.
template <class T, int I, int J>
EIGEN_DONT_INLINE void multiply_kernel(const T* a, Index a_stride, const Operand<T>& second,
                                       Index depth, T* c, Index c_stride, Into into) {
  const T* b = second.data;
  const Index down = second.down, across = second.across;
  Packet<T> sum[I][J], left[I];
  GROWELM_UNROLL for (int j = 0; j < J; ++j) {
    GROWELM_UNROLL for (int i = 0; i < I; ++i) {
      sum[i][j] = into == Into::assign ? simd::pset1<Packet<T>>(0)
                                       : simd::ploadu<Packet<T>>(c + j * c_stride + i * kLanes<T>);
      if (into == Into::subtract) sum[i][j] = simd::pnegate(sum[i][j]);
    }
  }
  for (Index k = 0; k < depth; ++k, a += a_stride, b += down) {
    simd::prefetch(a + I * kLanes<T>);  // the next strip
    GROWELM_UNROLL for (int i = 0; i < I; ++i) left[i] = simd::ploadu<Packet<T>>(a + i * kLanes<T>);
    GROWELM_UNROLL for (int j = 0; j < J; ++j) {
      const auto right = simd::pset1<Packet<T>>(b[j * across]);
      GROWELM_UNROLL for (int i = 0; i < I; ++i) sum[i][j] = simd::pmadd(left[i], right, sum[i][j]);
    }
  }
  GROWELM_UNROLL for (int j = 0; j < J; ++j) {
    GROWELM_UNROLL for (int i = 0; i < I; ++i) {
      simd::pstoreu(c + j * c_stride + i * kLanes<T>,
                    into == Into::subtract ? simd::pnegate(sum[i][j]) : sum[i][j]);
    }
  }
}

template <class T, int I>
void multiply_strip(const T* a, Index a_stride, Operand<T> b, Index depth, T* c, Index c_stride,
                    Index cols, Into into, Lookahead& ahead) {
  for (Index j = 0; j < cols; j += kStripCols)
    with_constant<kStripCols>(cols - j, [&](auto J) {
      ahead.step();
      multiply_kernel<T, I, J()>(a, a_stride, {b.data + j * b.across, b.down, b.across}, depth,
                                 c + j * c_stride, c_stride, into);
    });
}

// Fewer rows than a packet holds: pad them, so that they round like all the others.
template <class T>
void multiply_last_rows(const T* a, Index a_stride, Operand<T> b, Index depth, T* c, Index c_stride,
                        Index rows, Index cols, Into into) {
  constexpr Index lanes = kLanes<T>;
  Lookahead none;
  T padded_a[kPanel * lanes] = {}, padded_c[kStripCols * lanes] = {};
  for (Index k = 0; k < depth; ++k) std::copy_n(a + k * a_stride, rows, padded_a + k * lanes);
  for (Index j = 0; j < cols; j += kStripCols, c += kStripCols * c_stride) {
    const Index width = std::min<Index>(kStripCols, cols - j);
    for (Index k = 0; k < width && into != Into::assign; ++k)
      std::copy_n(c + k * c_stride, rows, padded_c + k * lanes);
    multiply_strip<T, 1>(padded_a, lanes, {b.data + j * b.across, b.down, b.across}, depth,
                         padded_c, lanes, width, into, none);
    for (Index k = 0; k < width; ++k) std::copy_n(padded_c + k * lanes, rows, c + k * c_stride);
  }
}

template <class T>
void multiply_panel(const T* a, Index a_stride, Operand<T> b, Index depth, T* c, Index c_stride,
                    Index rows, Index cols, Into into, Lookahead ahead) {
  const Index whole = rows / kLanes<T> * kLanes<T>;
  for (Index i = 0; i < whole; i += kStripPackets * kLanes<T>)
    with_constant<kStripPackets>((whole - i) / kLanes<T>, [&](auto I) {
      multiply_strip<T, I()>(a + i, a_stride, b, depth, c + i, c_stride, cols, into, ahead);
    });
  if (whole < rows)
    multiply_last_rows(a + whole, a_stride, b, depth, c + whole, c_stride, rows - whole, cols,
                       into);
}

}  // namespace

template <class T>
void add_cross(const ConstBlock<T>& A, const ConstBlock<T>& B, Block<double> C, double sign,
               Index diagonal) {
  for (Index row = 0; row < A.rows(); row += kTileRows<T>) {
    const Index rows = std::min(kTileRows<T>, A.rows() - row);
    for (Index first = 0; first < A.cols(); first += kPanel) {
      const Index calls = std::min(kPanel, A.cols() - first) / kTall * ceil_div(B.cols(), kWide);
      Lookahead ahead = panel_after<T>(A, row, first, calls);
      for (Index j = 0; j < B.cols(); j += kWide) {
        const Index last = std::min({first + kPanel, A.cols(), j + kWide + diagonal});
        with_constant<kWide>(B.cols() - j, [&](auto J) {
          for (Index i = first; i < last; i += kTall)
            with_constant<kTall>(last - i, [&](auto I) {
              ahead.step();
              cross_kernel<T, I(), decltype(J)::value>(
                  A.data() + row + i * A.outerStride(), A.outerStride(),
                  B.data() + row + j * B.outerStride(), B.outerStride(), rows, &C(i, j),
                  C.outerStride(), sign);
            });
        });
      }
    }
  }
}

template <class T>
void multiply(const ConstBlock<T>& A, const ConstBlock<T>& B, Block<T> C, Into into,
              Second second) {
  if (A.cols() == 0 && into == Into::assign) C.setZero();
  const Index down = second == Second::as_is ? 1 : B.outerStride();
  const Index across = second == Second::as_is ? B.outerStride() : 1;
  for (Index row = 0; row < C.rows(); row += kTileRows<T>) {
    const Index rows = std::min(kTileRows<T>, C.rows() - row);
    for (Index k = 0; k < A.cols(); k += kPanel)
      for (Index j = 0; j < C.cols(); j += kPanel) {
        const T* a = A.data() + row + k * A.outerStride();
        const Index cols = std::min(kPanel, C.cols() - j);
        const Index calls = rows / (kStripPackets * kLanes<T>)*ceil_div(cols, kStripCols);
        const bool in_c = j + kPanel < C.cols() || (A.cols() <= kPanel && C.cols() > kPanel);
        const Lookahead ahead =
            in_c ? panel_after<T>(C, row, j, calls) : panel_after<T>(A, row, k, calls);
        multiply_panel<T>(a, A.outerStride(), {B.data() + k * down + j * across, down, across},
                          std::min(kPanel, A.cols() - k), &C(row, j), C.outerStride(), rows, cols,
                          k > 0 && into == Into::assign ? Into::add : into, ahead);
      }
  }
}

template void add_cross<float>(const ConstBlock<float>&, const ConstBlock<float>&, Block<double>,
                               double, Index);
template void add_cross<double>(const ConstBlock<double>&, const ConstBlock<double>&, Block<double>,
                                double, Index);
template void multiply<float>(const ConstBlock<float>&, const ConstBlock<float>&, Block<float>,
                              Into, Second);
template void multiply<double>(const ConstBlock<double>&, const ConstBlock<double>&, Block<double>,
                               Into, Second);

}  // namespace growelm::GROWELM_SIMD
