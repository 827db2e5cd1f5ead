// The output weights of sigmoid nodes, links and boxes together, under the true loss and a ridge
// for each of the three kinds.
//
// It runs conjugate gradients, preconditioned by the Cholesky factor of a SampleGram. Where that is
// exact, the first step is the least-squares solution.
#pragma once

#include <array>
#include <optional>

#include "growelm/losses/row_loss.hpp"
#include "growelm/outputs/output_layer.hpp"
#include "growelm/passes/sample_gram.hpp"

namespace growelm::GROWELM_SIMD {

class JointLayer {
 public:
  enum Kind { kSigmoids, kLinks, kBoxes, kKinds };
  using Ridges = std::array<double, kKinds>;

  // It sets out along `start`, which has weights for the intercept and the sigmoid nodes.
  JointLayer(const RowLoss& loss, double quantile, JointBasis& basis,
             const ConstBlock<double>& start, const Ridges& ridges, Index most_boxes, Team& team);

  // Goes on from the present weights, which are zero for new boxes, until a step gains less than
  // this share of the objective.
  void solve(RowRange rows, double tolerance);
  // Sets the smoothing of a loss that has any, by the errors on the held-back rows.
  void reshape();

  // After a solve on the training rows: moves each ridge to where the held-back loss is expected to
  // be lower by this share. Returns whether one moved far.
  bool tune_ridges(double least_gain);

  // Goes back to earlier weights, and to the boxes that they are for.
  void restore(const ConstBlock<double>& earlier);

  Score score(RowRange rows);

  ConstBlock<double> weights() const { return B_.topRows(size_); }
  const Buffer<float>& outputs() const { return Y_; }
  // Of the loss, on the rows of the last solve.
  const Buffer<float>& gradient() const { return gradient_; }
  const Buffer<float>& curvature() const { return curvature_; }

  Ridges ridges;
  LossShape shape;

 private:
  RowRange columns_of(int kind) const;
  RowRun run_of(const Buffer<float>& Y, Index first, Index count) const;
  double slopes(const Buffer<float>& Y, RowRange rows);
  double verdict(RowRange rows) const;
  // The part of the loss's `value` on these rows that smoothing and wild rows add.
  double surplus(RowRange rows, double value) const;
  double penalty(const ConstBlock<double>& first, const ConstBlock<double>& second) const;
  Eigen::ArrayXf row_curvature(RowRange rows) const;
  void factorise(RowRange rows);
  bool extend_factor(double rounding);
  void precondition(Block<double> x) const;
  // A Newton step along `direction`, whose outputs are in along_. Returns the new objective.
  double step(const ConstBlock<double>& direction, RowRange rows, double objective);

  const RowLoss& loss_;
  JointBasis& basis_;
  Team& team_;
  Index size_;
  Buffer<double> B_, factor_;
  Buffer<float> Y_, along_, trial_, gradient_, curvature_;
  std::optional<SampleGram> gram_;
  struct {
    Index size;
    double scale;  // of the Gram matrix
    Ridges ridges;
  } factored_{0, 1, {1, 1, 1}};
};

}  // namespace growelm::GROWELM_SIMD
