#include "growelm/growth/loop.hpp"

namespace growelm::GROWELM_SIMD {

const char* name_of(Stop stop) {
  constexpr const char* names[] = {"max_nodes", "target_error", "rank", "validation", "time_limit"};
  return names[static_cast<int>(stop)];
}

Stop grow(const GrowthPlan& plan, Sampler& sampler, Nodes& nodes, Solver& solver,
          StoppingRule& rule, std::vector<std::uint64_t>& draws_used, Screen* screen) {
  Growth growth(plan.candidates, sampler, nodes, solver, draws_used);
  growth.add_given(plan.kept);
  while (true) {
    const bool full = nodes.size == plan.max_nodes;
    const bool exhausted = screen ? screen->is_exhausted() : growth.is_exhausted();
    if (const auto stop = rule.check(nodes, solver.factor(), full || exhausted)) {
      nodes.size = solver.factor().nodes();
      return *stop;
    }
    if (full) return Stop::max_nodes;
    if (exhausted) return Stop::rank;
    const Index steps = std::min({rule.nodes_until_check(nodes.size), plan.max_nodes - nodes.size,
                                  sampler.prepare(nodes, solver.factor())});
    if (screen)
      growth.add_given(screen->choose(steps));
    else
      growth.add_block(steps);
  }
}

}  // namespace growelm::GROWELM_SIMD
