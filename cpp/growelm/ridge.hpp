// What a larger ridge would do, from the factor alone.
#pragma once

#include "growelm/factor.hpp"

namespace growelm::GROWELM_SIMD {

struct RidgeProfile {
  Vector freedom;  // the nodes' effective degrees of freedom
  Vector rss;      // the weighted sum of squared training errors, over all outputs
};

// For each of `ridges`, none below the factor's own. One O(L³) reduction, then O(L·m) each.
RidgeProfile ridge_profile(const Factor& factor, const Vector& ridges, Team& team);

void raise_ridge(Factor& factor, double ridge, Team& team);

}  // namespace growelm::GROWELM_SIMD
