// Ridge regression for a plain estimator's output weights, from the factor that its solver grew.
// The ridge may be chosen by generalised cross-validation (GCV).
#pragma once

#include "growelm/factor/factor.hpp"

namespace growelm::GROWELM_SIMD {

struct CrossValidation {
  double distinct_rows;
  Index chosen_nodes;  // those that won over other candidates
  Index links;
  // If set, only ridges for which this holds compete. It is taken to hold for the factor's own
  // ridge, and up to some limit. It gets the ridge and its training RMSE.
  std::function<bool(double, double)> is_allowed;
};

class OutputLayer {
 public:
  // It starts under the ridge of `grown`, the solver's factor.
  OutputLayer(Factor& grown, ThreadPool& workers);

  // Solves under a ridge that is no smaller than that. False if rounding forbids it.
  bool solve(double ridge);
  // Solves under the ridge of least GCV error, which the factor alone tells.
  void cross_validate(const CrossValidation& how);

  // The intercept comes first, and the nodes are shifted.
  ConstBlock<double> weights() const { return weights_; }
  // R and Z, though not rss, under the ridge of the weights.
  Factor& factor() { return ridge_ == grown_.ridge ? grown_ : raised_; }

 private:
  void form_normal_equations();
  bool factorise_normal_equations();

  Factor& grown_;
  ThreadPool& workers_;
  double ridge_ = grown_.ridge;
  Factor raised_;
  Matrix<double> weights_;
  Buffer<double> gram_, right_side_;  // AᵀA (the upper half) and AᵀT, with no ridge
  bool has_normal_equations_ = false;
};

}  // namespace growelm::GROWELM_SIMD
