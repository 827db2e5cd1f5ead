// One worker's part of Passes::overlaps. Candidates are never held: a few at a time are computed,
// multiplied by the residual and forgotten.
#pragma once

#include "growelm/passes/tiles.hpp"

namespace growelm::GROWELM_SIMD {

// The candidates of one pass, in the form that the rows need.
class Candidates {
 public:
  Candidates(const Rows& rows, const Activation& activation, Index capacity);

  Index capacity() const { return lifted_.cols(); }
  Index input_columns() const { return lifted_.rows(); }
  void set(const ConstBlock<double>& lifted);
  // The values of those from `first` on, with no shift and no weights.
  void evaluate(const ConstBlock<float>& inputs, Index first_row, const float* root_weights,
                Index first, Block<float> out) const;

 private:
  const Activation& activation_;
  const std::unique_ptr<SparseProduct<float>> sparse_;
  Buffer<float> lifted_;
};

class OverlapRoom {
 public:
  OverlapRoom(Index input_columns, Index outputs);

  // out += [A, √w·C]ᵀE, for the tile's weighted residual E.
  template <class T>
  void add(const Candidates& candidates, const Tile<T>& tile, const ConstBlock<T>& E,
           Block<double> out);

 private:
  void add_widened(const ConstBlock<float>& values, Block<double> out);

  Buffer<float> inputs_, roots_, values_;
  Buffer<double> residual_, wide_values_;
};

}  // namespace growelm::GROWELM_SIMD
