#include "growelm/growth/loop.hpp"

namespace growelm::GROWELM_SIMD {
namespace {

constexpr Index kMostDependentInARow = 100;

class Growth {
 public:
  Growth(const GrowthPlan& plan, Sampler& sampler, Nodes& nodes, Solver& solver,
         std::vector<std::uint64_t>& draws_used)
      : plan_(plan),
        sampler_(sampler),
        nodes_(nodes),
        solver_(solver),
        draws_used_(draws_used),
        next_draw_(plan.kept > 0 ? draws_used[plan.kept - 1] : 0) {}

  bool is_exhausted() const { return dependent_in_a_row_ >= kMostDependentInARow; }

  void restore_kept_nodes() {
    while (nodes_.size < plan_.kept) {
      const Index count = std::min(plan_.kept - nodes_.size, solver_.pool_capacity());
      nodes_.prepare(nodes_.size, count);
      solver_.offer(count);
      for (Index j = 0; j < count; ++j) {
        if (!solver_.is_solvable(j)) throw KeptNodeIsDependent{};
        solver_.pool().take(j);
      }
      solver_.commit();
    }
  }

  void add_block(Index most_steps) {
    const Index steps = std::min(
        {most_steps, plan_.max_nodes - nodes_.size, sampler_.prepare(nodes_, solver_.factor())});
    const Index carried = step_.seen > 0, count = draw_pool(steps);
    solver_.offer(count);
    // Rounding may show the carried leader to be dependent after all; then the step starts anew.
    if (carried && !solver_.is_independent(0)) step_ = {};
    for (Index taken = 0, next = carried; taken < steps && choose_among_k(next, count); ++taken) {
      solver_.pool().take(step_.leader);
      draws_used_[nodes_.size + taken] = next_draw_;
      step_ = {};
      dependent_in_a_row_ = 0;
    }
    solver_.commit();
  }

 private:
  // If a block leaves a step unfinished, the best draw so far leads the next pool.
  struct Step {
    Index seen = 0, leader = 0;
    double best_gain = -1;
    std::uint64_t best_draw = 0;
  };

  // EEM-ELM (Lan, Soh and Huang, 2010): of k candidates, keep the one that leaves the least error
  // ‖E‖. The paper refits for each. But a candidate lowers ‖E‖² by its gain ‖cᵀE‖² / cᵀc, so the
  // largest gain makes the same choice. Reads the pool from `next` on; false if it ends first.
  bool choose_among_k(Index& next, Index count) {
    const Index k = plan_.candidates, m = solver_.factor().layout.outputs;
    for (; step_.seen < k && next < count && !is_exhausted(); ++next, ++next_draw_) {
      if (!solver_.is_independent(next)) {
        ++dependent_in_a_row_;
        ++dependent_in_block_;
        continue;
      }
      dependent_in_a_row_ = 0;
      ++step_.seen;
      const double cE_squared = solver_.pool().overlap(next, m),
                   cc = solver_.pool().remaining(next);
      const double gain = cE_squared / cc;
      // Gains within rounding of each other are a tie, which the earlier draw wins.
      if (!(gain <= step_.best_gain * (1 + 1e-9) + 1e-26 * solver_.factor().total_weight))
        step_ = {step_.seen, next, gain, next_draw_};
    }
    return step_.seen == k || (is_exhausted() && step_.seen > 0);
  }

  Index draw_pool(Index steps) {
    const Index carried = step_.seen > 0, room = solver_.pool_capacity();
    const Index needed = std::min(steps, room) * plan_.candidates - step_.seen;
    const Index count = std::min(carried + needed + 2 * dependent_in_block_, room);
    dependent_in_block_ = step_.leader = 0;
    for (Index j = 0; j < count; ++j)
      sampler_.draw(j < carried ? step_.best_draw : next_draw_ + (j - carried),
                    nodes_.parameters.col(nodes_.size + j));
    nodes_.prepare(nodes_.size, count);
    return count;
  }

  const GrowthPlan plan_;
  Sampler& sampler_;
  Nodes& nodes_;
  Solver& solver_;
  std::vector<std::uint64_t>& draws_used_;
  std::uint64_t next_draw_;
  Step step_;
  Index dependent_in_a_row_ = 0, dependent_in_block_ = 0;
};

}  // namespace

const char* name_of(Stop stop) {
  constexpr const char* names[] = {"max_nodes", "target_error", "rank", "validation", "time_limit"};
  return names[static_cast<int>(stop)];
}

Stop grow(const GrowthPlan& plan, Sampler& sampler, Nodes& nodes, Solver& solver,
          StoppingRule& rule, std::vector<std::uint64_t>& draws_used) {
  Growth growth(plan, sampler, nodes, solver, draws_used);
  growth.restore_kept_nodes();
  while (true) {
    const bool full = nodes.size == plan.max_nodes;
    if (const auto stop = rule.check(nodes, solver.factor(), full || growth.is_exhausted())) {
      nodes.size = solver.factor().nodes();
      return *stop;
    }
    if (full) return Stop::max_nodes;
    if (growth.is_exhausted()) return Stop::rank;
    growth.add_block(rule.nodes_until_check(nodes.size));
  }
}

}  // namespace growelm::GROWELM_SIMD
