#include "growelm/growth/target_rule.hpp"

namespace growelm::GROWELM_SIMD {

TargetRule::TargetRule(FitOptions options, const GrowthPlan& plan, const Layout& layout,
                       Passes& passes, ThreadPool& workers)
    : options_(std::move(options)),
      passes_(passes),
      workers_(workers),
      unchecked_(plan.kept),
      errors_(plan.max_nodes + 1),
      weights_(plan.max_nodes + 1, layout.outputs + Passes::kMostStages) {}

// Nodes past the target are thrown away, so blocks stay in proportion to the network.
Index TargetRule::nodes_until_check(Index nodes) const {
  return options_.target_error ? std::max<Index>(16, nodes / 2) : kUnlimited;
}

void TargetRule::score_by_passes(const Nodes& nodes, Factor& factor, VectorBlock out) {
  const Index m = factor.layout.outputs, ones = factor.layout.intercept;
  const auto S = factor.inverse(workers_);
  for (Index done = 0; done < out.size(); done += Passes::kMostStages + 1) {
    const Index stages = std::min(Passes::kMostStages, out.size() - done - 1);
    const Index first = ones + unchecked_ + done;
    auto weights = weights_.topLeftCorner(first + stages, m + stages);
    weights.setZero();
    factor.solve(weights.topLeftCorner(first, m));
    weights.rightCols(stages) = S.block(0, first, first + stages, stages);
    auto errors = out.segment(done, stages + 1);
    passes_.errors(nodes, first + stages - ones, weights, factor.Z.block(first, 0, stages, m),
                   errors);
    for (double& error : errors) error = factor.layout.error_of(error / factor.total_weight);
  }
}

std::optional<Stop> TargetRule::check(const Nodes& nodes, Factor& factor, bool last) {
  if (options_.report)
    options_.report(nodes.size - nodes.links, factor.error(options_.error_units, workers_));
  if (!options_.target_error) return std::nullopt;
  auto errors = errors_.head(nodes.size - unchecked_ + 1);
  if (factor.layout.kind == TargetKind::values)
    factor.error_path(unchecked_, options_.error_units, errors, workers_);
  else if (last || nodes.size - unchecked_ >= std::max<Index>(8, nodes.size / 8))
    score_by_passes(nodes, factor, errors);
  else
    return std::nullopt;  // a pass over the rows is dear, so it waits for several nodes

  for (Index size = unchecked_; size <= nodes.size; ++size) {
    const bool is_checked =
        (size - nodes.links) % options_.step == 0 || (last && size == nodes.size);
    if (!is_checked || !meets(errors[size - unchecked_], *options_.target_error)) continue;
    factor.truncate(size);
    return Stop::target_error;
  }
  unchecked_ = nodes.size;
  return std::nullopt;
}

}  // namespace growelm::GROWELM_SIMD
