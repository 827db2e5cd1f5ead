// The output weights for the nodes as they stand: choose the ridge, solve by least squares, and go
// on down the loss if it is another. After construction it allocates nothing, but for reflections.
#pragma once

#include "growelm/factor/ridge.hpp"
#include "growelm/passes/passes.hpp"

namespace growelm::GROWELM_SIMD {

struct Score {
  double loss = 0;   // what is minimised, as a weighted mean
  double error = 0;  // RMSE, or the share misclassified
};

class OutputLayer;

// Calls try_ridge as often as it likes, and accept after the ridge that it wants.
using RidgeRule = std::function<void(OutputLayer&)>;

class OutputLayer {
 public:
  // `grown` is the solver's factor, and `training` gives the rows in it.
  OutputLayer(const Loss& loss, const Nodes& nodes, Factor& grown, Passes& training, Team& team);

  void solve(const RidgeRule& choose_ridge);
  // For ridge rules. False if rounding forbids this ridge.
  bool try_ridge(double ridge);
  ConstBlock<double> trial_weights() const { return trial_weights_.topRows(size_); }
  void accept();

  Score score(Passes& rows, const ConstBlock<double>& weights) const;

  // The intercept comes first, and the nodes are shifted.
  ConstBlock<double> weights() const { return weights_.topLeftCorner(size_, layout().outputs); }
  // R and Z under the accepted ridge.
  Factor& factor() const { return *accepted_; }
  const Layout& layout() const { return grown_.layout; }
  const Loss& loss() const { return loss_; }

 private:
  Score score_under(const Loss& loss, Passes& rows, const ConstBlock<double>& weights) const;
  void follow_errors();
  void gather_descent(const ConstBlock<double>& weights, double momentum);
  void solve_descent(const Factor& factor, Block<double> out) const;
  void descend();

  Loss loss_;
  const Nodes& nodes_;
  Factor& grown_;
  Passes& training_;
  Team& team_;
  NormalEquations equations_;
  Factor one_, other_;  // room for the accepted factor and one on trial
  Factor *accepted_ = &grown_, *trial_ = nullptr;
  Index size_ = 0;
  Buffer<double> weights_;  // [now, a pass earlier]
  Buffer<double> trial_weights_, right_side_;
};

}  // namespace growelm::GROWELM_SIMD
