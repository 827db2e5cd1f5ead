// One worker's part of Passes::overlaps. Candidates are never held: a few at a time are computed,
// multiplied by the residual and forgotten.
#pragma once

#include "growelm/passes/tiles.hpp"

namespace growelm::GROWELM_SIMD {

class OverlapRoom {
 public:
  OverlapRoom(Index lifted_size, Index outputs);

  // out += [A, √w·C]ᵀE, for the tile's weighted residual E.
  template <class T>
  void add(const Activation& activation, const Tile<T>& tile, const ConstBlock<T>& E,
           const ConstBlock<float>& lifted, Block<double> out);

 private:
  void add_widened(const ConstBlock<float>& values, Block<double> out);

  Buffer<float> inputs_, values_;
  Buffer<double> residual_, wide_values_;
};

}  // namespace growelm::GROWELM_SIMD
