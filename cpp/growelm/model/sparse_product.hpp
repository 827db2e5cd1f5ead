// The nodes' pre-activations z for sparse rows, at a cost that follows the stored values.
//
// z = z₀ + Σ (featureⱼ − restⱼ)·Wⱼ. The centring is folded into the biases z₀, which are the z of
// SparseEncoding::rest, and the sum is over a row's few other features.
#pragma once

#include "growelm/data/sparse.hpp"

namespace growelm::GROWELM_SIMD {

// `lifted_t` is (nodes, lifted features), so that each Wⱼ is contiguous.
template <class T, class W>
void fold_rest_into_biases(const SparseEncoding& encoding, const ConstBlock<W>& lifted_t,
                           Block<T> z0);

// One row's z. Returns whether the row held an unusual value.
template <class T, class W>
bool sparse_row_product(const SparseEncoding& encoding, const Table& x, Index row,
                        const ConstBlock<W>& lifted_t, const T* z0, T* z);

// The same for tiles of the training rows, and for nodes that change from pass to pass.
template <class T>
class SparseProduct {
 public:
  // For many passes, `keeps_rows` spares encoding them anew, at the cost of a copy.
  SparseProduct(SparseEncoding encoding, const Table& x, Index lifted_size, Index capacity,
                bool keeps_rows);

  // `lifted` has a column a node.
  void set_nodes(const ConstBlock<double>& lifted);
  // z is (rows, nodes from `first_node` on). Rows of no weight are not read.
  void write(Index first_row, const T* root_weights, Index first_node, Block<T> z) const;

 private:
  template <class W>
  Mapped<W> stored(Index first_node, Index count) const;
  template <class W>
  void write_from(Index first_row, const T* root_weights, Index first_node, Block<T> z) const;
  Index first_slot(Index row) const {
    return x_.starts[row] - x_.starts[0] + row * (encoding_.n_listed() + 1);
  }
  Index encoded_size(Index row) const;

  const SparseEncoding encoding_;
  const Table& x_;
  const Index lifted_size_;
  Storage workspace_;  // filled from its start, so that spare capacity takes no pages
  Buffer<T> z0_;
  // The rows' differences from `rest`, encoded when they are first read. A size is −1 until then.
  mutable std::vector<std::int32_t> sizes_;
  mutable Buffer<std::int32_t> places_;
  mutable Buffer<T> values_;
  Index pitch_ = 0;
  bool in_floats_ = false;  // if that rounds nothing: it halves the wait for memory
};

}  // namespace growelm::GROWELM_SIMD
