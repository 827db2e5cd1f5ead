// The loss that an automatic network's output weights minimise in the end. Its arguments are runs
// of rows: outputs Y, targets T (values, or 0 and 1 for classes), and weights w.
#pragma once

#include "growelm/losses/loss.hpp"

namespace growelm::GROWELM_SIMD {

struct RowRun {
  ConstBlock<float> Y, T;
  Eigen::Map<const Eigen::ArrayXf> w;
  const LossShape& shape;
};

// One column of a run of at most a tile.
using Run = Eigen::Array<float, Eigen::Dynamic, 1, Eigen::ColMajor, kTileRows<float>>;
// Keeps exp away from subnormal numbers, which are slow.
constexpr float kLeastExponent = -30;
constexpr float kMostLogRate = 25;  // and from overflow

struct RowLoss {
  const char* name;
  // Returns Σ w·loss. Writes its derivative by each output, and its second derivative.
  double (*slopes)(const RowRun& rows, Block<float> gradient, Block<float> curvature);
  // What the outputs' coupling takes off Σ curvature·D² along a direction D; null if they have
  // none.
  double (*coupling)(const RowRun& rows, const ConstBlock<float>& gradient,
                     const ConstBlock<float>& D);
  double usual_curvature;  // of a row
  bool has_log_link = false;
  // For a loss that is solved in a smoothed form: the shape that suits these rows, of any number,
  // and the Σ w·loss by which fits under different shapes are compared.
  LossShape (*shape_for)(const RowRun& rows) = nullptr;
  double (*verdict)(const RowRun& rows) = nullptr;
};

RowLoss squared_loss();
// Logistic for one output, and softmax for more.
RowLoss log_loss();
RowLoss poisson_loss();
RowLoss pinball_loss();

inline std::initializer_list<RowLoss> row_losses() {
  static const std::initializer_list<RowLoss> list{squared_loss(), log_loss(), poisson_loss(),
                                                   pinball_loss()};
  return list;
}

}  // namespace growelm::GROWELM_SIMD
