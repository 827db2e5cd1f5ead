// Temperature scaling: probabilities are softmax(sharpness · outputs); one output stands for the
// pair (0, output). One number for all classes keeps the most probable class the predicted one.
#pragma once

#include "growelm/factor/factor.hpp"
#include "growelm/model/nodes.hpp"

namespace growelm::GROWELM_SIMD {

struct Sharpness {
  double value = 2;
  double curvature = 0;  // of the log loss there: how firmly the rows so far hold the value
};

// The sizes of at most four significant bits. A network takes the sharpness of the last. No rows
// are kept to calibrate on later, so this is what lets a truncated network equal a direct fit.
std::vector<Index> calibrated_sizes(Index nodes);

// The outputs that the rows of `sample` would get if they were not in the factor, size by size.
class LeaveOneOut {
 public:
  LeaveOneOut(Factor& factor, const Nodes& nodes, const Rows& sample, ThreadPool& workers);

  void grow_to(Index nodes);
  // Left out, a row's residual is 1 / (1 − leverage) times as large. A wild output counts as ±3.
  Matrix<double> outputs(const Vector& leverages) const;

  Matrix<double> codes;  // ±1
  Vector weights, leverage;
  Index columns = 0;  // of the factor, so far

 private:
  const Factor& factor_;
  Buffer<double> Q_;  // the sample's rows of √w·[1, H]·R⁻¹
  Matrix<double> residual_;
};

// Brings the estimates for those sizes up to date, from the leave-one-out outputs of `sample`,
// whose rows are among those in the factor. Labels have an estimate each, side by side, for each
// size.
void calibrate_sizes(Factor& factor, const Nodes& nodes, const Rows& sample,
                     std::vector<Sharpness>& estimates, ThreadPool& workers);

}  // namespace growelm::GROWELM_SIMD
