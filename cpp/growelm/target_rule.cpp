#include "growelm/target_rule.hpp"

namespace growelm::GROWELM_SIMD {

TargetRule::TargetRule(const Target& target, const GrowthPlan& plan, const RowSource& source,
                       Team& team)
    : target_(target),
      max_nodes_(plan.max_nodes),
      team_(team),
      unchecked_(plan.kept),
      errors_(plan.max_nodes + 1),
      passes_(target.error && source.layout.classes
                  ? source.open({PassPlan::mistakes, plan.max_nodes})
                  : nullptr),
      weights_(passes_ ? plan.max_nodes + 1 : 0, source.layout.outputs + Passes::kMostStages) {}

// Nodes past the target are thrown away, so blocks stay in proportion to the network.
Index TargetRule::leeway(Index nodes) const {
  if (target_.error) return std::max<Index>(16, nodes / 2);
  return target_.report ? std::max<Index>(8, max_nodes_ / 10) : kUnlimited;
}

void TargetRule::count_mistakes(const Nodes& nodes, Factor& factor, VectorBlock out) {
  const Index m = factor.layout.outputs, ones = factor.layout.intercept;
  const auto S = factor.inverse(team_);
  for (Index done = 0; done < out.size(); done += Passes::kMostStages + 1) {
    const Index stages = std::min(Passes::kMostStages, out.size() - done - 1);
    const Index first = ones + unchecked_ + done;
    auto weights = weights_.topLeftCorner(first + stages, m + stages);
    weights.setZero();
    factor.solve(weights.topLeftCorner(first, m));
    weights.rightCols(stages) = S.block(0, first, first + stages, stages);
    passes_->mistakes(nodes, first + stages - ones, weights, factor.Z.block(first, 0, stages, m),
                      out.segment(done, stages + 1));
  }
  out /= factor.total_weight;
}

std::optional<Stop> TargetRule::check(const Nodes& nodes, Factor& factor, bool last) {
  if (target_.report) {
    factor.error_path(nodes.size, errors_.head(1), team_);
    target_.report(nodes.size, errors_[0]);
  }
  if (!target_.error) return std::nullopt;
  // Counting mistakes takes a pass over the rows, so it waits for several nodes.
  if (passes_ && !last && nodes.size - unchecked_ < std::max<Index>(8, nodes.size / 8))
    return std::nullopt;

  auto errors = errors_.head(nodes.size - unchecked_ + 1);
  if (passes_)
    count_mistakes(nodes, factor, errors);
  else
    factor.error_path(unchecked_, errors, team_);
  for (Index size = unchecked_; size <= nodes.size; ++size) {
    const bool is_checked = size % target_.step == 0 || (last && size == nodes.size);
    if (!is_checked || errors[size - unchecked_] > *target_.error * (1 + 1e-12)) continue;
    factor.truncate(size);
    return Stop::target_error;
  }
  unchecked_ = nodes.size;
  return std::nullopt;
}

}  // namespace growelm::GROWELM_SIMD
