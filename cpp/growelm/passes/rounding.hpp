// dtype="int16": products from integers, whose sums are the same however the rows are split.
//
// A node's column is scaled and rounded once. A column of √w·[T, 1] must lose nothing, so it
// becomes two: its rounding, and what that left, times kFine. They stand side by side, before the
// nodes.
#pragma once

#include "growelm/linalg/integers.hpp"
#include "growelm/passes/tiles.hpp"

namespace growelm::GROWELM_SIMD {

struct Rounding {
  static constexpr double kFine = 2 * kLargestInteger;
  enum Square { kCoarseSquared, kCoarseByFine, kFineSquared, kSquares };

  // Every column must be bounded.
  static bool can_serve(const Layout& layout, const Activation& activation) {
    return layout.links == 0 && std::isfinite(activation.max);
  }
  // One pass over y and the weights.
  static Rounding of(const RowSource& source, const Activation& activation);

  Vector scales;  // as Passes::integer_products takes them
  double noise;   // the expected ‖error‖² of a node's column: it acts as a ridge of this size
};

// `source`, but its passes in int16 answer `products` through `integer_products`.
RowSource with_rounding(const RowSource& source, const Rounding& rounding);

// One tile's part of Passes::integer_products. `workspace` takes its integers.
void add_integer_products(const Tile<float>& tile, Index n_nodes, const ConstBlock<double>& scales,
                          Block<IntegerPair> workspace, Block<double> out, Block<double> squares);

}  // namespace growelm::GROWELM_SIMD
