// Forward selection among k random candidates a step (EEM-ELM).
#include "growelm/growth/steps.hpp"

namespace growelm::GROWELM_SIMD {

bool Growth::is_exhausted() const {
  constexpr Index kMaxDependentInARow = 100;
  return dependent_in_a_row_ >= kMaxDependentInARow;
}

void Growth::add_given(Index count) {
  for (const Index end = nodes_.size + count; nodes_.size < end;) {
    const Index offered = std::min(end - nodes_.size, solver_.setup().pool);
    nodes_.prepare(nodes_.size, offered);
    solver_.offer(offered);
    for (Index j = 0; j < offered; ++j) {
      if (!solver_.is_solvable(j)) throw KeptNodeIsDependent{};
      solver_.pool().take(j);
    }
    solver_.commit();
    next_draw_ = draws_used_[nodes_.size - 1];
  }
}

void Growth::add_block(Index steps) {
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

// EEM-ELM (Lan, Soh and Huang, 2010): of k candidates, keep the one that leaves the least error
// ‖E‖. The paper refits for each. But a candidate lowers ‖E‖² by its gain ‖cᵀE‖² / cᵀc, so the
// largest gain makes the same choice. Reads the pool from `next` on; false if it ends first.
bool Growth::choose_among_k(Index& next, Index count) {
  const Index m = solver_.factor().layout.outputs;
  for (; step_.seen < k_ && next < count && !is_exhausted(); ++next, ++next_draw_) {
    if (!solver_.is_independent(next)) {
      ++dependent_in_a_row_;
      ++dependent_in_block_;
      continue;
    }
    dependent_in_a_row_ = 0;
    ++step_.seen;
    const double cE_squared = solver_.pool().overlap(next, m), cc = solver_.pool().remaining(next);
    const double gain = cE_squared / cc;
    // Gains within rounding of each other are a tie, which the earlier draw wins.
    if (!(gain <= step_.best_gain * (1 + 1e-9) + 1e-26 * solver_.factor().total_weight))
      step_ = {step_.seen, next, gain, next_draw_};
  }
  return step_.seen == k_ || (is_exhausted() && step_.seen > 0);
}

Index Growth::draw_pool(Index steps) {
  const Index carried = step_.seen > 0, room = solver_.setup().pool;
  const Index needed = std::min(steps, room) * k_ - step_.seen;
  const Index count = std::min(carried + needed + 2 * dependent_in_block_, room);
  dependent_in_block_ = step_.leader = 0;
  for (Index j = 0; j < count; ++j)
    sampler_.draw(draw_of(j), nodes_.parameters.col(nodes_.size + j));
  nodes_.prepare(nodes_.size, count);
  return count;
}

}  // namespace growelm::GROWELM_SIMD
