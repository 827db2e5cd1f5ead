// Chooses the weights, nodes and features that gain most for their bytes.
#pragma once

#include "growelm/base/matrix.hpp"

namespace growelm::GROWELM_SIMD {

// In bytes. A node holds either a weight for every feature, or some weights with their places.
struct Prices {
  double node, weight, placed_weight;
  Vector features;

  double of_node(double weights, double all_features) const {
    return node + std::min(placed_weight * weights, weight * all_features);
  }
  // `mask` is (features, nodes): 1 for a weight that is kept, and otherwise 0.
  double of(const Matrix<float>& mask) const;
};

// The mask that costs no more than `room`, which must pay for one node on any one feature.
Matrix<float> best_within(double room, const Matrix<float>& gains, const Prices& prices);

}  // namespace growelm::GROWELM_SIMD
