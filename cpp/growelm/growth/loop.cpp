// The incremental ELM's growth loop, which stops at a target for the training error.
#include "growelm/growth/loop.hpp"

namespace growelm::GROWELM_SIMD {
namespace {

class TargetRule {
 public:
  TargetRule(const FitOptions& options, const GrowthPlan& plan, Solver& solver)
      : options_(options),
        setup_(solver.setup()),
        factor_(solver.factor()),
        unchecked_(plan.kept),
        errors_(plan.max_nodes + 1),
        weights_(plan.max_nodes + 1, factor_.layout.outputs + Passes::kMaxStages) {}

  // Runs before the first block and after each; `last` if no more nodes will come. To stop at an
  // earlier size, it truncates the nodes and the factor.
  bool is_met(bool last) {
    Nodes& nodes = setup_.nodes;
    if (options_.report)
      options_.report(nodes.size - nodes.links,
                      factor_.error(options_.error_units, setup_.workers));
    if (!options_.target_error) return false;
    auto errors = errors_.head(nodes.size - unchecked_ + 1);
    if (factor_.layout.kind == TargetKind::values)
      factor_.error_path(unchecked_, options_.error_units, errors, setup_.workers);
    else if (last || nodes.size - unchecked_ >= std::max<Index>(8, nodes.size / 8))
      score_by_passes(errors);
    else
      return false;  // a pass over the rows is dear, so it waits for several nodes

    for (Index size = unchecked_; size <= nodes.size; ++size) {
      const bool is_checked =
          (size - nodes.links) % options_.step == 0 || (last && size == nodes.size);
      if (!is_checked || !meets(errors[size - unchecked_], *options_.target_error)) continue;
      factor_.truncate(size);
      nodes.size = size;
      return true;
    }
    unchecked_ = nodes.size;
    return false;
  }

 private:
  void score_by_passes(VectorBlock out) {
    const Index m = factor_.layout.outputs, ones = factor_.layout.intercept;
    const auto S = factor_.inverse(setup_.workers);
    for (Index done = 0; done < out.size(); done += Passes::kMaxStages + 1) {
      const Index stages = std::min(Passes::kMaxStages, out.size() - done - 1);
      const Index first = ones + unchecked_ + done;
      auto weights = weights_.topLeftCorner(first + stages, m + stages);
      weights.setZero();
      factor_.solve(weights.topLeftCorner(first, m));
      weights.rightCols(stages) = S.block(0, first, first + stages, stages);
      auto errors = out.segment(done, stages + 1);
      setup_.passes.errors(setup_.nodes, first + stages - ones, weights,
                           factor_.Z.block(first, 0, stages, m), errors);
      for (double& error : errors) error = factor_.layout.error_of(error / factor_.total_weight);
    }
  }

  const FitOptions& options_;
  const SolverSetup& setup_;
  Factor& factor_;
  Index unchecked_;  // the smallest size not yet ruled out
  Vector errors_;
  Buffer<double> weights_;
};

}  // namespace

Stop grow(const FitOptions& options, const GrowthPlan& plan, Sampler& sampler, Solver& solver,
          std::vector<std::uint64_t>& draws_used, Screen* screen) {
  const Nodes& nodes = solver.setup().nodes;
  TargetRule target(options, plan, solver);
  Growth growth(plan.candidates, sampler, solver, draws_used);
  growth.add_given(plan.kept);
  while (true) {
    const bool full = nodes.size == plan.max_nodes;
    const bool exhausted = screen ? screen->is_exhausted() : growth.is_exhausted();
    if (target.is_met(full || exhausted)) return Stop::target_error;
    if (full) return Stop::max_nodes;
    if (exhausted) return Stop::rank;
    Index steps = std::min(plan.max_nodes - nodes.size, sampler.prepare(nodes, solver.factor()));
    // Nodes past the target are thrown away, so blocks stay in proportion to the network.
    if (options.target_error) steps = std::min(steps, std::max<Index>(16, nodes.size / 2));
    if (screen)
      growth.add_given(screen->choose(steps));
    else
      growth.add_block(steps);
  }
}

}  // namespace growelm::GROWELM_SIMD
