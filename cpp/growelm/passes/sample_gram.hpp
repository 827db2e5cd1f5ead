// AᵀA of a JointBasis, on training rows drawn in proportion to their curvature. With equal weights
// under squared error each row is drawn once, and it is exact. Otherwise it is near the Hessian.
//
// The draws all count alike, so two trees' part of it is a table of counts.
#pragma once

#include "growelm/passes/joint_basis.hpp"

namespace growelm::GROWELM_SIMD {

class SampleGram {
 public:
  SampleGram(const JointBasis& basis, const Eigen::ArrayXf& curvature, Index draws, Index capacity,
             Team& team);

  // Takes in the trees that are new.
  void follow();

  // Its upper half, for the basis as it was last followed or any leading part.
  const Buffer<double>& matrix() const { return gram_; }
  Index draws() const { return static_cast<Index>(rows_.size()); }

 private:
  void add_dense_part(std::size_t first_tree);
  void add_counts(std::size_t earlier, std::size_t later);

  const JointBasis& basis_;
  Team& team_;
  std::vector<Index> rows_;
  Buffer<float> dense_;  // a column a draw
  std::vector<std::vector<std::uint8_t>> parts_;
  Buffer<double> gram_;
};

}  // namespace growelm::GROWELM_SIMD
