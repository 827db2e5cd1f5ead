// Ridge regression for a plain estimator's output weights, from the factor that its solver grew.
// A ridge rule tries ridges on it, and accepts one.
#pragma once

#include "growelm/factor/ridge.hpp"
#include "growelm/passes/passes.hpp"

namespace growelm::GROWELM_SIMD {

class OutputLayer;

// Calls try_ridge as often as it likes, and accept after the ridge that it wants.
using RidgeRule = std::function<void(OutputLayer&)>;

class OutputLayer {
 public:
  // `grown` is the solver's factor.
  OutputLayer(Factor& grown, ThreadPool& workers);

  // False if rounding forbids this ridge.
  bool try_ridge(double ridge);
  ConstBlock<double> trial_weights() const { return trial_weights_; }
  void accept();

  // The intercept comes first, and the nodes are shifted.
  ConstBlock<double> weights() const { return weights_; }
  // R and Z under the accepted ridge.
  Factor& factor() const { return *accepted_; }

 private:
  Factor& grown_;
  ThreadPool& workers_;
  NormalEquations equations_;
  Factor one_, other_;  // room for the accepted factor and one on trial
  Factor *accepted_ = &grown_, *trial_ = nullptr;
  Matrix<double> weights_, trial_weights_;
};

}  // namespace growelm::GROWELM_SIMD
