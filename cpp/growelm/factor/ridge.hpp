// What another ridge would do, from the factor alone.
#pragma once

#include "growelm/factor/factor.hpp"

namespace growelm::GROWELM_SIMD {

struct RidgeProfile {
  Vector freedom;  // the nodes' effective degrees of freedom
  Vector rss;      // the weighted sum of squared training errors, over all outputs
};

// For each of `ridges`, none below the factor's own. One O(L³) reduction, then O(L·m) each.
RidgeProfile ridge_profile(const Factor& factor, const Vector& ridges, ThreadPool& workers);

// By reflections, which lose no digits.
void raise_ridge(Factor& factor, double ridge, ThreadPool& workers);

// AᵀA and AᵀT with no ridge, from which the factor under any ridge is one Cholesky factorisation.
// That is quick, and can lower the ridge too, but it squares the condition number.
class NormalEquations {
 public:
  NormalEquations(Index capacity, Index targets)
      : gram(capacity, capacity), right_side_(capacity, targets) {}

  // Takes in the columns that the factor has gained.
  void follow(const Factor& factor);
  // Writes R and Z, though not rss, of the first `size` columns. False if rounding forbids.
  bool factorise(Index size, double ridge, Factor& out) const;

  Buffer<double> gram;  // the upper half

 private:
  Buffer<double> right_side_;
  Index size_ = 0;
};

}  // namespace growelm::GROWELM_SIMD
