// The one growth loop: sampler → hidden layer → solver → stopping rule.
#pragma once

#include <optional>

#include "growelm/growth/screen.hpp"

namespace growelm::GROWELM_SIMD {

enum class Stop { max_nodes, target_error, rank, validation, time_limit };
const char* name_of(Stop stop);

class StoppingRule {
 public:
  virtual ~StoppingRule() = default;
  // How many nodes may be added to this many before the next check.
  virtual Index nodes_until_check(Index /*nodes*/) const { return kUnlimited; }
  // Runs before the first block and after each; `last` if no more nodes will come. To stop at an
  // earlier size, it truncates the factor.
  virtual std::optional<Stop> check(const Nodes& nodes, Factor& factor, bool last) = 0;
};

struct GrowthPlan {
  Index max_nodes;
  Index candidates;  // k
  Index kept = 0;    // the first nodes are given, and stand in `nodes` already
};

// With a `screen`, that chooses the nodes, and the solver only solves for them.
Stop grow(const GrowthPlan& plan, Sampler& sampler, Nodes& nodes, Solver& solver,
          StoppingRule& rule, std::vector<std::uint64_t>& draws_used, Screen* screen = nullptr);

}  // namespace growelm::GROWELM_SIMD
