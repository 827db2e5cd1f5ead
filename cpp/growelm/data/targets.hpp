// What y is: how it becomes the targets T, and how far outputs are from it.
#pragma once

#include "growelm/data/table.hpp"

namespace growelm::GROWELM_SIMD {

enum class TargetKind {
  values,   // y is (N, m)
  classes,  // y is (N, 1) indices. Each class has a ±1 code, but up to two share one.
  labels,   // y is (N, m), 1 where a row has the label and else 0. Each has a ±1 code.
};

struct Targets {
  TargetKind kind;
  Vector offset, scale;  // T = (y − offset) / scale, for each output

  Index outputs() const { return offset.size(); }
  Index y_columns() const { return kind == TargetKind::classes ? 1 : outputs(); }

  // A run of column j of T. Past the outputs, that is the code of a class which no row has.
  void read(const Table& y, Index j, Index first_row, Index count, double* out) const {
    y.read(kind == TargetKind::classes ? 0 : j, first_row, count, out);
    if (kind == TargetKind::classes) {
      const double positive = j >= outputs() ? -1 : (outputs() == 1 ? 1 : j);
      for (Index i = 0; i < count; ++i) out[i] = out[i] == positive ? 1 : -1;
    } else if (kind == TargetKind::labels) {
      for (Index i = 0; i < count; ++i) out[i] = out[i] > 0 ? 1 : -1;
    } else {
      for (Index i = 0; i < count; ++i) out[i] = (out[i] - offset[j]) / scale[j];
    }
  }

  // The squared error of √w-weighted outputs, or the weight of the rows that they misclassify.
  // One output decides by its sign; several by the first of the largest. A row's labels must all be
  // right.
  template <class T>
  double error(const ConstBlock<T>& Y, const ConstBlock<T>& targets, const T* root_weights) const {
    if (kind == TargetKind::values) return (Y - targets.leftCols(Y.cols())).squaredNorm();
    double weight = 0;
    for (Index i = 0; i < Y.rows(); ++i) {
      Index best = 0;
      bool is_wrong = false;
      if (kind == TargetKind::labels || Y.cols() == 1) {
        for (Index j = 0; j < Y.cols(); ++j) is_wrong |= (Y(i, j) > 0) != (targets(i, j) > 0);
      } else {
        for (Index j = 1; j < Y.cols(); ++j) best = Y(i, j) > Y(i, best) ? j : best;
        is_wrong = !(targets(i, best) > 0);
      }
      if (is_wrong) weight += square(root_weights[i]);
    }
    return weight;
  }
};

}  // namespace growelm::GROWELM_SIMD
