// The incremental ELM's growth loop: sampler → hidden layer → solver → stopping rule.
#pragma once

#include "growelm/growth/options.hpp"
#include "growelm/growth/screen.hpp"

namespace growelm::GROWELM_SIMD {

inline bool meets(double error, double target) { return error <= target * (1 + 1e-12); }

struct GrowthPlan {
  Index max_nodes;
  Index candidates;  // k
  Index kept = 0;    // the first nodes are given, and stand in `nodes` already
};

// Stops at the first size whose training error meets the options' target, and reports progress.
// With a `screen`, that chooses the nodes, and the solver only solves for them.
Stop grow(const FitOptions& options, const GrowthPlan& plan, Sampler& sampler, Solver& solver,
          std::vector<std::uint64_t>& draws_used, Screen* screen);

}  // namespace growelm::GROWELM_SIMD
