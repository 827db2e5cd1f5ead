// The loss that an automatic network's output weights minimise in the end. Its arguments are runs
// of rows: outputs Y, targets T (values, or 0 and 1 for classes), and weights w.
#pragma once

#include "growelm/base/matrix.hpp"

namespace growelm::GROWELM_SIMD {

struct RowRun {
  ConstBlock<float> Y, T;
  Eigen::Map<const Eigen::ArrayXf> w;
};

struct RowLoss {
  const char* name;
  // Returns Σ w·loss. Writes its derivative by each output, and its second derivative.
  double (*slopes)(const RowRun& rows, Block<float> gradient, Block<float> curvature);
  // What the outputs' coupling takes off Σ curvature·D² along a direction D; null if they have
  // none.
  double (*coupling)(const RowRun& rows, const ConstBlock<float>& gradient,
                     const ConstBlock<float>& D);
  double usual_curvature;  // of a row
};

RowLoss squared_loss();
// Logistic for one output, and softmax for more.
RowLoss log_loss();

inline std::initializer_list<RowLoss> row_losses() {
  static const std::initializer_list<RowLoss> list{squared_loss(), log_loss()};
  return list;
}

}  // namespace growelm::GROWELM_SIMD
