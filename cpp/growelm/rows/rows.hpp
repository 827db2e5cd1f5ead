// Training rows in this process, and how a tile of them becomes the numbers that solvers see.
#pragma once

#include "growelm/activations.hpp"
#include "growelm/rows/encoding.hpp"

namespace growelm::GROWELM_SIMD {

// The columns of a least-squares problem, other than the nodes.
struct Layout {
  Index features = 0;
  Index outputs = 0;
  bool intercept = true;
  bool classes = false;

  // A class that turns up late had the target −1 in all earlier rows. With an intercept, the
  // factor holds that column already; without one it is carried along, and scores nothing.
  Index targets() const { return outputs + (classes && !intercept); }
};

struct Rows {
  Layout layout;
  Table x;
  Encoding encoding;
  Table y;  // (N, m) values; for classes, (N, 1) indices, which become ±1 codes
  Vector target_offset;
  double target_scale = 1;
  Table weights;  // (N, 1), or no data for all ones
  double weight_unit = 1;

  Index size() const { return x.rows; }

  // The tile from `first_row` on, of at most kTileRows<float> rows.
  void read_weights(Index first_row, Index count, double* out) const;
  // The targets, centred and scaled but not weighted.
  void read_target(Index target, Index first_row, Index count, double* out) const;
  // √w·[T, 1]; the last column is there with or without an intercept.
  template <class T>
  void read_targets(Index first_row, Block<T> out) const;
  // The lifted inputs, not weighted. `root_weights` is the last column from read_targets.
  template <class T>
  void read_inputs(Index first_row, const Activation& activation, const T* root_weights,
                   Block<T> out) const {
    encoding.apply<T>(x, first_row, out.leftCols(encoding.size()), root_weights);
    activation.lift_inputs<T>(out);
  }
};

}  // namespace growelm::GROWELM_SIMD
