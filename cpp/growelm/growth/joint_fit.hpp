// The second half of an automatic network's growth. Its sigmoid nodes stand; links and rounds of
// boxes join them, and all are solved for together, until the held-back loss stops falling.
#pragma once

#include "growelm/growth/fit.hpp"
#include "growelm/outputs/joint_layer.hpp"

namespace growelm::GROWELM_SIMD {

class JointFit {
 public:
  // `start` and `ridge` are those of the first start.rows() − 1 nodes alone.
  JointFit(const FitOptions& options, const Fold& fold, const Nodes& nodes,
           const ConstBlock<double>& start, double ridge, bool is_averaged, Team& team);

  // These two write to `fit` after each round that is worth keeping, so either may be abandoned.
  Stop grow(AutomaticFit& fit);
  void solve_on_all_rows(AutomaticFit& fit);

 private:
  double search_ridges(AutomaticFit& fit);
  double record(AutomaticFit& fit);
  void keep(AutomaticFit& fit);
  void write_network(AutomaticFit& fit) const;
  Index n_nodes() const;

  const FitOptions& options_;
  const Fold& fold_;
  const Nodes& nodes_;
  const bool is_averaged_;
  Team& team_;
  JointBasis basis_;
  const Index most_boxes_;
  JointLayer layer_;
  Matrix<double> kept_weights_;
  JointLayer::Ridges kept_ridges_;
  LossShape kept_shape_;
};

}  // namespace growelm::GROWELM_SIMD
