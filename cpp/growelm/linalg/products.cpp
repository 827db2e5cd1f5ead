// Matrix products, blocked for the registers and the caches.
#include "growelm/linalg/products.hpp"

#include "growelm/linalg/packed.hpp"

namespace growelm::GROWELM_SIMD {

// Fetches the next panel of a tall matrix into the cache, a little after each kernel call. The
// hardware's prefetcher cannot follow so many short columns.
class Lookahead {
 public:
  Lookahead() = default;
  template <class T>
  Lookahead(const T* first, Index stride, Index rows, Index cols, Index calls)
      : column_(reinterpret_cast<const char*>(first)),
        stride_(stride * sizeof(T)),
        length_(rows * sizeof(T)),
        columns_(cols),
        burst_(std::min<Index>(ceil_div(length_ * cols, std::max<Index>(calls, 1) * kCacheLine),
                               24)) {}

  EIGEN_ALWAYS_INLINE void step() {
    if (columns_ <= 0) return;
    const Index end = std::min<Index>(offset_ + burst_ * kCacheLine, length_);
#if defined(__GNUC__)
    for (; offset_ < end; offset_ += kCacheLine) __builtin_prefetch(column_ + offset_, 0, 2);
#endif
    offset_ = end;
    if (end == length_ && --columns_ > 0) column_ += stride_, offset_ = 0;
  }

 private:
  const char* column_ = nullptr;
  Index stride_ = 0, length_ = 0, columns_ = 0, burst_ = 0, offset_ = 0;
};

namespace {

template <class T>
struct FloatOps {
  using Element = T;
  using Sum = Packet<T>;
  static constexpr int kTall = 3, kWide = kHas32Registers ? 8 : 4;
  static constexpr Index kDepth = 384;

  static Sum zero() { return simd::pset1<Sum>(0); }
  static Sum load(const T* from) { return simd::ploadu<Sum>(from); }
  static Sum broadcast(const T* from) { return simd::pset1<Sum>(*from); }
  static void multiply_add(Sum& sum, Sum a, Sum b) { sum = simd::pmadd(a, b, sum); }
  static void widen(Sum sum, double* out) {
    T lanes[kLanes<T>];
    simd::pstoreu(lanes, sum);
    for (Index i = 0; i < kLanes<T>; ++i) out[i] = lanes[i];
  }
};

// The sums that a kernel keeps in registers: kTall × kWide for add_cross on a thin operand, and
// kStripPackets × kStripCols for multiply.
constexpr int kTall = 3, kWide = kHas32Registers ? 6 : 4;
constexpr int kStripPackets = kHas32Registers ? 4 : 2, kStripCols = 6;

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

// For a deep product with many columns, whose rows are whole packets: a block of A is copied into
// strips, which stay in the second-level cache while B's columns pass by.
template <class T>
void multiply_packed(const ConstBlock<T>& A, Operand<T> b, Block<T> C, Into into) {
  constexpr Index strip = kStripPackets * kLanes<T>;
  const auto [workspace, bytes] = packing_workspace();
  const Index depth_step = ceil_div(A.cols(), ceil_div(A.cols(), 256));
  const Index max_rows = std::max<Index>(bytes / (strip * depth_step * sizeof(T)), 1) * strip;
  const Index block = round_up(ceil_div(C.rows(), ceil_div(C.rows(), max_rows)), strip);
  for (Index first = 0; first < C.rows(); first += block)
    for (Index k = 0; k < A.cols(); k += depth_step) {
      const Index depth = std::min(depth_step, A.cols() - k),
                  last = std::min(first + block, C.rows());
      const auto packed = [&, workspace = workspace](Index i) {
        return static_cast<T*>(workspace) + (i - first) * depth;
      };
      for (Index at = 0; at < depth; ++at)
        for (Index i = first; i < last; i += kLanes<T>)
          simd::pstore(packed(i - (i - first) % strip) + at * strip + (i - first) % strip,
                       simd::ploadu<Packet<T>>(&A.coeffRef(i, k + at)));
      for (Index j = 0; j < C.cols(); j += kStripCols)
        for (Index i = first; i < last; i += strip)
          with_constant<kStripPackets>((last - i) / kLanes<T>, [&](auto I) {
            Lookahead ahead(&C(i, j) + kStripCols * C.outerStride(), C.outerStride(), strip,
                            std::min<Index>(kStripCols, C.cols() - j - kStripCols), 1);
            for (int column = 1; column < kStripCols; ++column) ahead.step();
            multiply_strip<T, I()>(
                packed(i), strip, {b.data + k * b.down + j * b.across, b.down, b.across}, depth,
                &C(i, j), C.outerStride(), std::min<Index>(kStripCols, C.cols() - j),
                k > 0 && into == Into::assign ? Into::add : into, ahead);
          });
    }
}

}  // namespace

template <class T>
void add_cross(const ConstBlock<T>& A, const ConstBlock<T>& B, Block<double> C, double sign,
               Index diagonal) {
  if (std::min(A.cols(), B.cols()) >= 2 * kLanes<T> && std::min(A.cols(), B.cols()) >= 12 &&
      A.rows() >= 8)
    return packed::add_cross<FloatOps<T>>(A, B, C, sign, diagonal);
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
  const Index packed =
      A.cols() > kPanel && C.cols() >= 2 * kPanel ? C.rows() / kLanes<T> * kLanes<T> : 0;
  if (packed > 0)
    multiply_packed<T>(A.topRows(packed), {B.data(), down, across}, C.topRows(packed), into);
  Index row = packed;
  // One column needs taller strips, or each addition would wait for the last.
  constexpr Index tall = 8 * kLanes<T>, shallow = 16;
  if (C.cols() == 1) {
    row = C.rows() / tall * tall;
    for (Index k = 0; k < A.cols(); k += shallow)
      for (Index i = 0; i < row; i += tall)
        multiply_kernel<T, 8, 1>(A.data() + i + k * A.outerStride(), A.outerStride(),
                                 {B.data() + k * down, down, across},
                                 std::min(shallow, A.cols() - k), &C(i, 0), C.outerStride(),
                                 k > 0 && into == Into::assign ? Into::add : into);
  }
  for (; row < C.rows(); row += kTileRows<T>) {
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

void update_lower(const ConstBlock<double>& A, const ConstBlock<double>& B, Block<double> C,
                  Into into, ThreadPool& workers) {
  const Index size = C.cols();
  workers.for_parts(size, kPanel, 0.5 * size * size * A.cols(), [&](Index first, Index width) {
    multiply<double>(A.bottomRows(size - first), B.middleRows(first, width),
                     C.block(first, first, size - first, width), into, Second::transposed);
  });
}

}  // namespace growelm::GROWELM_SIMD
