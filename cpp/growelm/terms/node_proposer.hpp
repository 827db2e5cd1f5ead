// New sigmoid nodes for the working residual of the loss. A round draws a guided pool, chooses from
// it by forward selection, and refines the chosen nodes by Adam.
#pragma once

#include "growelm/samplers/guide.hpp"
#include "growelm/samplers/refinement.hpp"
#include "growelm/terms/terms.hpp"

namespace growelm::GROWELM_SIMD {

class NodeProposer {
 public:
  explicit NodeProposer(const TermSetup& setup);

  // `nodes` is [w; b], with the state's nodes first. Writes a round's after them, and counts those.
  Index propose(const FitState& state, Block<double> nodes);
  // That which its output weights must keep. All its weights on monotone features agree on it.
  double sign(const ConstBlock<double>& node) const {
    const double slope = signs_.dot(node.col(0).head(features_));
    return (slope > 0) - (slope < 0);
  }

 private:
  Index pool_size(Index group) const;
  void gather_residuals(const FitState& state, const RowRange& rows);
  void weigh_features(const FitState& state, const ConstBlock<double>& nodes);
  void gather_features(const RowRange& rows);
  void thin_idle_rows();

  TrainingSet& set_;
  const Index features_, outputs_;
  const double effort_;
  const Vector& signs_;
  Random random_;
  Guide guide_;
  Refinement refinement_;
  Matrix<double> overlaps_;    // of each feature: with the residuals, and with itself
  std::vector<Index> active_;  // the round's features; the last stands for the bias
  Index first_tile_ = 0;
};

}  // namespace growelm::GROWELM_SIMD
