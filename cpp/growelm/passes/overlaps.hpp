// One worker's part of Passes::overlaps. Candidates are never held: a few at a time are computed,
// multiplied by the residual and forgotten.
#pragma once

#include "growelm/linalg/products.hpp"
#include "growelm/passes/tiles.hpp"

namespace growelm::GROWELM_SIMD {

// The candidates of one pass, in the form that the rows need.
class Candidates {
 public:
  Candidates(const Rows& rows, const Activation& activation, Index capacity)
      : activation_(activation),
        sparse_(capacity > 0 ? sparse_product<float>(rows, activation, capacity) : nullptr),
        lifted_(sparse_ ? 0 : activation.lifted_size(rows.encoding.size()), capacity) {}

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
  const Activation& activation_;
  const std::unique_ptr<SparseProduct<float>> sparse_;
  Buffer<float> lifted_;
};

class OverlapWorkspace {
 public:
  // Wide inputs are packed for each product, and sparse ones encoded, which only many columns
  // repay.
  OverlapWorkspace(Index input_columns, Index outputs)
      : inputs_(kTileRows<float>, input_columns),
        roots_(kTileRows<float>, 1),
        values_(kTileRows<float>,
                input_columns > kPanel || input_columns == 0 ? 10 * kPanel : kPanel),
        residual_(kTileRows<float>, outputs),
        wide_values_(kTileRows<float>, kWidened) {}

  // out += [A, √w·C]ᵀE, for the tile's weighted residual E.
  template <class T>
  void add(const Candidates& candidates, const Tile<T>& tile, const ConstBlock<T>& E,
           Block<double> out) {
    const Index rows = E.rows(), size = tile.basis.cols(), count = out.rows() - size;
    auto residual = residual_.topRows(rows);
    residual = E.template cast<double>();
    if constexpr (std::is_same_v<T, float>)
      add_widened(tile.basis, out.topRows(size));
    else
      add_cross<double>(tile.basis, residual, out.topRows(size));

    for (Index j = 0; j < E.cols(); ++j)
      for (Index i = 0; i < rows; ++i) residual(i, j) *= tile.root_weights[i];
    inputs_.topRows(rows) = tile.inputs.template cast<float>();
    for (Index i = 0; i < rows; ++i) roots_(i, 0) = static_cast<float>(tile.root_weights[i]);
    for (Index first = 0; first < count; first += values_.cols()) {
      auto values = values_.topLeftCorner(rows, std::min(values_.cols(), count - first));
      candidates.evaluate(inputs_.topRows(rows), tile.first_row, roots_.data(), first, values);
      add_widened(values, out.middleRows(size + first, values.cols()));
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
  void add_widened(const ConstBlock<float>& values, Block<double> out) {
    if (out.cols() == 1) {
      for (Index j = 0; j < values.cols(); ++j)
        out(j, 0) += widened_dot(&values.coeffRef(0, j), residual_.data(), values.rows());
      return;
    }
    for (Index j = 0; j < values.cols(); j += kWidened) {
      auto wide = wide_values_.topLeftCorner(values.rows(), std::min(kWidened, values.cols() - j));
      wide = values.middleCols(j, wide.cols()).cast<double>();
      add_cross<double>(wide, residual_.topRows(wide.rows()), out.middleRows(j, wide.cols()));
    }
  }

  Buffer<float> inputs_, roots_, values_;
  Buffer<double> residual_, wide_values_;
};

}  // namespace growelm::GROWELM_SIMD
