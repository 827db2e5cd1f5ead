// The product of sparse rows and dense weights.
#include "growelm/model/sparse_product.hpp"

#include "growelm/linalg/simd.hpp"

namespace growelm::GROWELM_SIMD {

static bool are_floats(const ConstBlock<double>& values) {
  for (Index j = 0; j < values.cols(); ++j)
    if ((values.col(j).cast<float>().cast<double>() - values.col(j)).cwiseAbs().sum() != 0)
      return false;
  return true;
}

// Adds multiples of columns to z, several at a time: the time goes to waiting for memory, and
// these wait together.
template <class T, class W>
class ColumnSum {
 public:
  ColumnSum(T* z, Index size) : z_(z), size_(size) {}

  void add(const W* column, double factor) {
    columns_[count_] = column;
    factors_[count_] = static_cast<T>(factor);
    if (++count_ == kAtOnce) finish();
  }

  void finish() {
    if (count_ == 0) return;
    with_constant<kAtOnce>(count_, [&](auto count) {
      constexpr int n = decltype(count)::value;
      Index i = 0;
      for (; i + 16 <= size_; i += 16) add_run<n, 16>(i);
      for (; i + 4 <= size_; i += 4) add_run<n, 4>(i);
      for (; i < size_; ++i) add_run<n, 1>(i);
    });
    count_ = 0;
  }

 private:
  // In packets by name: a compiler would fear that z overlaps one of so many columns.
  template <int Count, int Length>
  EIGEN_ALWAYS_INLINE void add_run(Index first) {
    Eigen::Map<Eigen::Array<T, Length, 1>> z(z_ + first);
    Eigen::Array<T, Length, 1> sums = z;
    GROWELM_UNROLL for (int k = 0; k < Count; ++k) {
      sums += factors_[k] * Eigen::Array<W, Length, 1>::Map(columns_[k] + first).template cast<T>();
    }
    z = sums;
  }

  static constexpr int kAtOnce = 10;
  T* const z_;
  const Index size_;
  const W* columns_[kAtOnce] = {};
  T factors_[kAtOnce] = {};
  Index count_ = 0;
};

template <class T, class W>
void fold_rest_into_biases(const SparseEncoding& encoding, const ConstBlock<W>& lifted_t,
                           Block<T> z0) {
  const Index features = encoding.rest.size();
  z0 = lifted_t.col(features).template cast<T>();
  if (lifted_t.rows() == 0) return;
  ColumnSum<T, W> sum(z0.data(), z0.rows());
  for (Index j = 0; j < features; ++j)
    if (encoding.rest[j] != 0) sum.add(lifted_t.col(j).data(), encoding.rest[j]);
  if (lifted_t.cols() > features + 1)
    sum.add(lifted_t.col(features + 1).data(), encoding.rest_squares);
  sum.finish();
}

// Calls add(j, value) for each lifted feature in which this row differs from a row of zeros.
template <class T, class Add>
bool visit_differences(const SparseEncoding& encoding, const Table& x, Index row, Index lifted_size,
                       Add add) {
  const Index features = encoding.rest.size();
  if (row + 1 < x.rows) encoding.fetch_row(x, row + 1);
  double squares = 0;
  const bool unusual = encoding.visit_row<T>(x, row, [&](Index j, double feature) {
    add(j, feature - encoding.rest[j]);
    squares += square(feature) - square(encoding.rest[j]);
  });
  if (lifted_size > features + 1) add(features + 1, squares);
  return unusual;
}

template <class T, class W>
bool sparse_row_product(const SparseEncoding& encoding, const Table& x, Index row,
                        const ConstBlock<W>& lifted_t, const T* z0, T* z) {
  std::copy_n(z0, lifted_t.rows(), z);
  ColumnSum<T, W> sum(z, lifted_t.rows());
  const bool unusual =
      visit_differences<T>(encoding, x, row, lifted_t.cols(),
                           [&](Index j, double value) { sum.add(lifted_t.col(j).data(), value); });
  sum.finish();
  return unusual;
}

template <class T>
SparseProduct<T>::SparseProduct(SparseEncoding encoding, const Table& x, Index lifted_size,
                                Index capacity, bool keeps_rows)
    : encoding_(std::move(encoding)),
      x_(x),
      lifted_size_(lifted_size),
      workspace_(static_cast<double>(round_up(capacity, kLanes<float>)) *
                 static_cast<double>(lifted_size) * sizeof(T)),
      z0_(capacity, 1),
      sizes_(keeps_rows * x.rows, -1),
      places_(keeps_rows * first_slot(x.rows), 1),
      values_(places_.rows(), 1) {}

// Only the worker that has the row's tile writes its slots.
template <class T>
Index SparseProduct<T>::encoded_size(Index row) const {
  if (sizes_[row] >= 0) return sizes_[row];
  Index slot = first_slot(row);
  visit_differences<T>(encoding_, x_, row, lifted_size_, [&](Index j, double value) {
    places_(slot, 0) = static_cast<std::int32_t>(j), values_(slot++, 0) = static_cast<T>(value);
  });
  return sizes_[row] = static_cast<std::int32_t>(slot - first_slot(row));
}

template <class T>
template <class W>
Mapped<W> SparseProduct<T>::stored(Index first_node, Index count) const {
  return {static_cast<W*>(workspace_.address()) + first_node, count, lifted_size_,
          Eigen::OuterStride<>(pitch_)};
}

template <class T>
void SparseProduct<T>::set_nodes(const ConstBlock<double>& lifted) {
  if (lifted.cols() == 0) return;
  pitch_ = round_up(lifted.cols(), kLanes<float>);
  const auto store = [&](auto lifted_t) {
    using W = typename decltype(lifted_t)::Scalar;
    transpose_into<W>(lifted, lifted_t);
    fold_rest_into_biases<T, W>(encoding_, lifted_t, z0_.topRows(lifted.cols()));
  };
  in_floats_ = std::is_same_v<T, float> || are_floats(lifted);
  in_floats_ ? store(stored<float>(0, lifted.cols())) : store(stored<T>(0, lifted.cols()));
}

template <class T>
void SparseProduct<T>::write(Index first_row, const T* root_weights, Index first_node,
                             Block<T> z) const {
  in_floats_ ? write_from<float>(first_row, root_weights, first_node, z)
             : write_from<T>(first_row, root_weights, first_node, z);
}

template <class T>
template <class W>
void SparseProduct<T>::write_from(Index first_row, const T* root_weights, Index first_node,
                                  Block<T> z) const {
  constexpr Index kRows = kCacheLine / sizeof(T), kNodes = 512;
  Eigen::Matrix<T, kNodes + kRows, kRows> by_row;  // an odd number of cache lines a column
  for (Index node = 0; node < z.cols(); node += kNodes) {
    const Index count = std::min(kNodes, z.cols() - node);
    const auto lifted_t = stored<W>(first_node + node, count);
    for (Index row = 0; row < z.rows(); row += kRows) {
      const Index rows = std::min(kRows, z.rows() - row);
      for (Index i = 0; i < rows; ++i) {
        by_row.col(i).head(count) = z0_.col(0).segment(first_node + node, count);
        if (root_weights[row + i] == 0) continue;
        ColumnSum<T, W> sum(&by_row(0, i), count);
        const auto add = [&](Index j, double value) { sum.add(lifted_t.col(j).data(), value); };
        if (const Index own = first_row + row + i; sizes_.empty())
          visit_differences<T>(encoding_, x_, own, lifted_size_, add);
        else
          for (Index k = first_slot(own), end = k + encoded_size(own); k < end; ++k)
            add(places_(k, 0), values_(k, 0));
        sum.finish();
      }
      const Index whole = rows == kRows ? count / kLanes<T> * kLanes<T> : 0;
      for (Index j = 0; j < whole; j += kLanes<T>)
        for (Index i = 0; i < kRows; i += kLanes<T>)
          transpose_square<T>(&by_row(j, i), by_row.rows(), &z(row + i, node + j), z.outerStride());
      z.block(row, node + whole, rows, count - whole) =
          by_row.block(whole, 0, count - whole, rows).transpose();
    }
  }
}

#define GROWELM_INSTANTIATE(T)                                                           \
  template void fold_rest_into_biases<T, T>(const SparseEncoding&, const ConstBlock<T>&, \
                                            Block<T>);                                   \
  template bool sparse_row_product<T, T>(const SparseEncoding&, const Table&, Index,     \
                                         const ConstBlock<T>&, const T*, T*);            \
  template class SparseProduct<T>;
GROWELM_INSTANTIATE(float)
GROWELM_INSTANTIATE(double)
#undef GROWELM_INSTANTIATE

}  // namespace growelm::GROWELM_SIMD
