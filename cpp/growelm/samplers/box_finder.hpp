// Proposes boxes: it boosts shallow trees on the loss's gradient, with histograms of binned
// features. The smaller side of each split is a box. The trees' own values are not kept.
#pragma once

#include "growelm/base/random.hpp"
#include "growelm/passes/joint_basis.hpp"

namespace growelm::GROWELM_SIMD {

class BoxFinder {
 public:
  // `features` says which feature of the network each of the basis's plain ones is.
  BoxFinder(const JointBasis& basis, std::vector<Index> features, std::uint64_t seed, Team& team);

  // Starts a round from these derivatives of the loss. `ridge` is that of the boxes.
  void aim_at(const Buffer<float>& gradient, const Buffer<float>& curvature, double ridge);

  // It may have no boxes.
  Tree next_tree(Index most_parts);

 private:
  static constexpr Index kBins = 128;

  template <int Width>
  class Grower;

  void bin(Index column);
  void choose_outputs(Index most);

  const JointBasis& basis_;
  const std::vector<Index> features_;
  Random random_;
  Team& team_;
  Buffer<std::uint8_t> bins_;
  std::vector<std::vector<double>> thresholds_;  // bin b lies above thresholds b − 1
  std::vector<Index> columns_, outputs_;         // the tree at hand takes the first few
  Matrix<float> gradient_, curvature_;
  float ridge_ = 0;
  // Room for a Grower.
  Eigen::ArrayXf row_sums_, histograms_;
  std::vector<std::int32_t> rows_, spare_rows_;
};

}  // namespace growelm::GROWELM_SIMD
