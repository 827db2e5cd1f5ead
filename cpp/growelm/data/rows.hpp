// Training rows in this process, and how a tile of them becomes the numbers that solvers see.
#pragma once

#include "growelm/data/encoding.hpp"
#include "growelm/data/targets.hpp"

namespace growelm::GROWELM_SIMD {

// The columns of a least-squares problem, other than the nodes.
struct Layout {
  Index features, outputs;
  bool intercept;
  TargetKind kind;
  Index links;  // so many first nodes are the features themselves: all, or none

  // A class that turns up late had the target −1 in all earlier rows. With an intercept, the
  // factor holds that column already; without one it is carried along, and scores nothing.
  Index targets() const { return outputs + (kind == TargetKind::classes && !intercept); }
  // From the weighted mean of Targets::error to the RMSE, or the share misclassified.
  double error_of(double mean) const {
    return kind == TargetKind::values ? std::sqrt(mean / static_cast<double>(outputs)) : mean;
  }
};

// How raw rows become numbers near 1.
struct Problem {
  Encoding encoding;
  Targets targets;
  bool intercept;
  double weight_unit;
  bool links;

  Layout layout() const {
    return {encoding.size(), targets.outputs(), intercept, targets.kind, links * encoding.size()};
  }
};

struct Rows : Problem {
  Table x, y;
  Table weights;  // (N, 1), or no data for all ones

  Index size() const { return x.rows; }

  // The tile from `first_row` on, of at most kTileRows<float> rows.
  void read_weights(Index first_row, Index count, double* out) const {
    if (weights.data)
      weights.read(0, first_row, count, out);
    else
      std::fill_n(out, count, 1.0);
    for (Index i = 0; i < count; ++i) out[i] /= weight_unit;
  }

  // √w·[T, 1]; the last column is there with or without an intercept.
  template <class T>
  void read_targets(Index first_row, Block<T> out) const {
    const Index count = out.rows(), last = out.cols() - 1;
    double root[kTileRows<float>], values[kTileRows<float>];
    read_weights(first_row, count, root);
    for (Index i = 0; i < count; ++i) out(i, last) = static_cast<T>(root[i] = std::sqrt(root[i]));
    for (Index j = 0; j < last; ++j) {
      targets.read(y, j, first_row, count, values);
      for (Index i = 0; i < count; ++i)
        out(i, j) = static_cast<T>(root[i] == 0 ? 0 : root[i] * values[i]);
    }
    y.done_with(first_row, count);
  }
};

}  // namespace growelm::GROWELM_SIMD
