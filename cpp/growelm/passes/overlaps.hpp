// One worker's part of Passes::overlaps. Candidates are never held: a few at a time are computed,
// multiplied by the residual and forgotten.
#pragma once

#include "growelm/linalg/products.hpp"
#include "growelm/passes/tiles.hpp"

namespace growelm::GROWELM_SIMD {

// The candidates of one sweep over the rows, in the form that the rows need.
class Candidates {
 public:
  Candidates(const Rows& rows, const Activation& activation, Index capacity)
      : activation_(activation),
        sparse_(capacity > 0
                    ? sparse_product<float>(rows, activation, std::min(capacity, in_a_sweep(rows)),
                                            in_a_sweep(rows) < capacity)
                    : nullptr),
        lifted_(sparse_ ? 0 : activation.lifted_size(rows.encoding.size()),
                sparse_ ? std::min(capacity, in_a_sweep(rows)) : capacity) {}

  Index capacity() const { return lifted_.cols(); }
  Index input_columns() const { return lifted_.rows(); }

  void set(const ConstBlock<double>& lifted) {
    if (sparse_) return sparse_->set_nodes(lifted);
    lifted_.leftCols(lifted.cols()) = lifted.cast<float>();
  }

  // The values of those from `first` on, with no shift and no weights.
  void evaluate(const ConstBlock<float>& inputs, Index first_row, const float* root_weights,
                Index first, Block<float> out) const {
    if (!sparse_)
      return evaluate_nodes<float>(activation_, inputs, lifted_.middleCols(first, out.cols()),
                                   nullptr, 0, nullptr, out);
    sparse_->write(first_row, root_weights, first, out);
    activate_columns<float>(activation_, nullptr, 0, nullptr, out);
  }

 private:
  // Sparse rows read the weights at random, so a sweep takes as many as the last-level cache holds.
  // Each sweep needs the residual, which is held only if it is narrow.
  static Index in_a_sweep(const Rows& rows) {
    constexpr Index kCachedFloats = 2 << 20, kLine = kCacheLine / sizeof(float);
    if (rows.targets.outputs() > kLine) return kWholeMatrix;
    return std::max<Index>(kCachedFloats / rows.encoding.size() / kLine, 2) * kLine;
  }

  const Activation& activation_;
  const std::unique_ptr<SparseProduct<float>> sparse_;
  Buffer<float> lifted_;
};

class OverlapWorkspace {
 public:
  // Wide inputs are packed for each product, and sparse ones encoded, which only many columns
  // repay.
  explicit OverlapWorkspace(Index input_columns)
      : inputs_(kTileRows<float>, input_columns),
        values_(kTileRows<float>,
                input_columns > kPanel || input_columns == 0 ? 10 * kPanel : kPanel),
        wide_values_(kTileRows<float>, kWidened) {}

  // out += AᵀE, for the tile's weighted residual E. It leaves √w·E in `residual`, and √w in
  // `roots`.
  template <class T>
  void add_basis(const Tile<T>& tile, const ConstBlock<T>& E, Block<double> residual, float* roots,
                 Block<double> out) {
    const Index rows = E.rows();
    residual = E.template cast<double>();
    if constexpr (std::is_same_v<T, float>)
      add_widened(tile.basis, residual, out);
    else
      add_cross<double>(tile.basis, residual, out);
    for (Index j = 0; j < E.cols(); ++j)
      for (Index i = 0; i < rows; ++i) residual(i, j) *= tile.root_weights[i];
    inputs_.topRows(rows) = tile.inputs.template cast<float>();
    for (Index i = 0; i < rows; ++i) roots[i] = static_cast<float>(tile.root_weights[i]);
  }

  // out += Cᵀ·residual. Dense rows must be those of the last `add_basis`.
  void add_candidates(const Candidates& candidates, Index first_row,
                      const ConstBlock<double>& residual, const float* roots, Block<double> out) {
    const Index rows = residual.rows();
    for (Index first = 0; first < out.rows(); first += values_.cols()) {
      auto values = values_.topLeftCorner(rows, std::min(values_.cols(), out.rows() - first));
      candidates.evaluate(inputs_.topRows(rows), first_row, roots, first, values);
      add_widened(values, residual, out.middleRows(first, values.cols()));
    }
  }

 private:
  // Candidates widened at once: they stay in the first-level cache.
  static constexpr Index kWidened = 6;

  static double widened_dot(const float* narrow, const double* wide, Index count) {
    constexpr Index kSums = 32;  // side by side, so that no addition waits for the last
    double sums[kSums] = {};
    Index i = 0;
    for (; i + kSums <= count; i += kSums)
      for (Index k = 0; k < kSums; ++k) sums[k] += narrow[i + k] * wide[i + k];
    for (; i < count; ++i) sums[0] += narrow[i] * wide[i];
    return Eigen::Map<const Eigen::Array<double, kSums, 1>>(sums).sum();
  }

  // Sums in float32 would depend on the chunks by enough to change a choice.
  void add_widened(const ConstBlock<float>& values, const ConstBlock<double>& residual,
                   Block<double> out) {
    if (out.cols() == 1) {
      for (Index j = 0; j < values.cols(); ++j)
        out(j, 0) += widened_dot(&values.coeffRef(0, j), residual.data(), values.rows());
      return;
    }
    for (Index j = 0; j < values.cols(); j += kWidened) {
      auto wide = wide_values_.topLeftCorner(values.rows(), std::min(kWidened, values.cols() - j));
      wide = values.middleCols(j, wide.cols()).cast<double>();
      add_cross<double>(wide, residual, out.middleRows(j, wide.cols()));
    }
  }

  Buffer<float> inputs_, values_;
  Buffer<double> wide_values_;
};

}  // namespace growelm::GROWELM_SIMD
