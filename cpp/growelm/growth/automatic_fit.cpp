#include <utility>

#include "growelm/data/summaries.hpp"
#include "growelm/growth/fit.hpp"
#include "growelm/growth/held_back_rule.hpp"
#include "growelm/linalg/products.hpp"
#include "growelm/passes/local_passes.hpp"
#include "growelm/samplers/refined_sampler.hpp"

namespace growelm::GROWELM_SIMD {
namespace {

using Clock = std::chrono::steady_clock;
constexpr auto kNever = Clock::time_point::max();
struct TimeIsUp {};

struct Turn {
  Clock::time_point deadline;
  bool must_finish;  // gives at least the network of no nodes, however late
  bool is_averaged;
  Team& crew;  // that this fit is one of
};

Matrix<double> outputs_of(Tiles<float>& tiles, Index rows, const Nodes& nodes,
                          const Matrix<float>& weights) {
  Matrix<float> outputs(rows, weights.cols());
  Vector root(rows);
  tiles.visit(nodes, 0, weights.rows() - 1, [&](int, const Tile<float>& tile) {
    multiply<float>(tile.basis, weights, outputs.middleRows(tile.first_row, tile.basis.rows()));
    std::copy_n(tile.root_weights, tile.basis.rows(), &root[tile.first_row]);
  });
  return root.cwiseInverse().asDiagonal() * outputs.cast<double>();
}

std::optional<AutomaticFit> fit_fold(const FitOptions& options, const Fold& fold,
                                     const Turn& turn) {
  auto deadline = kNever;
  Team team(
      1,
      [&] {
        turn.crew.checkpoint();
        if (deadline != kNever && Clock::now() > deadline) throw TimeIsUp{};
      },
      std::chrono::milliseconds(0));

  const Rows& rows = *fold.training;
  const Plan plan = automatic_plan(fold.max_nodes);
  const Activation& activation = find_named(activations(), options.activation);
  const double weight = column_moments(rows.y, rows.weights, "y", team).weight / rows.weight_unit;
  const RowSource source = local_source(rows, activation, weight, team);
  LocalPasses<float> training(rows, activation, plan.passes, team),
      held(*fold.held, activation, plan.passes, team);
  Pipeline pipeline(options, plan, recipe::kGrowingRidge * weight, source, training, rows, team);
  auto& [nodes, solver, layer] = pipeline;

  const auto end_of_growth =
      turn.deadline == kNever
          ? kNever
          : turn.deadline - (turn.deadline - Clock::now()) / recipe::kPartsOfTime;
  if (!turn.must_finish) deadline = end_of_growth;
  const double slack =
      rows.targets.kind == TargetKind::classes ? recipe::kSlackOfClasses : recipe::kSlackOfValues;
  HeldBackRule rule(layer, training, held, fold.max_nodes,
                    turn.is_averaged ? slack : recipe::kSlackAlone, [&](Index size, double error) {
                      deadline = end_of_growth;
                      options.report(size, error);
                    });
  RefinedSampler sampler(rows, training.tiles(), layer, rule.held_score, fold.max_nodes,
                         options.effort, options.seed, team);
  AutomaticFit fit;
  try {
    std::vector<std::uint64_t> draws_used(fold.max_nodes);
    fit.stop = grow(plan.growth, sampler, nodes, *solver, rule, draws_used);
  } catch (const TimeIsUp&) {
    if (rule.rounds.empty()) return std::nullopt;
  }

  deadline = kNever;
  fit.rounds = rule.rounds;
  fit.nodes = nodes.parameters.leftCols(rule.kept_nodes);
  fit.weights = nodes.unshifted(rule.kept_weights(), rows.intercept);
  fit.held_outputs =
      outputs_of(held.tiles(), fold.held->size(), nodes, rule.kept_weights().cast<float>());
  if (!fold.joining) return fit;
  deadline = turn.deadline;
  try {
    std::optional<LocalPasses<float>> others;
    if (fold.joining != fold.held) others.emplace(*fold.joining, activation, plan.passes, team);
    layer.solve_with(others ? *others : held, rule.kept_weights(), rule.kept_ridge);
    fit.weights = nodes.unshifted(layer.weights(), rows.intercept);
  } catch (const TimeIsUp&) {
    fit.stop = Stop::time_limit;  // the weights from the training rows alone stand
  }
  return fit;
}

}  // namespace

std::vector<std::optional<AutomaticFit>> fit_automatic(const FitOptions& options,
                                                       const std::vector<Fold>& folds, Team& team) {
  const auto count = static_cast<Index>(folds.size());
  const std::chrono::duration<double> allowed(std::min(options.seconds.value_or(0), 1e9));
  const auto end = Clock::now() + std::chrono::duration_cast<Clock::duration>(allowed);
  std::vector<std::optional<AutomaticFit>> fits(count);
  std::atomic<Index> next{0}, all_nodes{0};
  team.run([&](int worker) {
    for (Index index = next++; index < count; index = next++) {
      FitOptions own = options;
      own.seed = Random(options.seed, index).bits();
      // The caller hears of all networks' nodes together, and on its own thread.
      own.report = [&, counted = Index{0}](Index nodes, double error) mutable {
        all_nodes += nodes - std::exchange(counted, nodes);
        if (worker == 0 && options.report) options.report(all_nodes, error);
      };
      // Each gets an equal share of what is left, so that no weak network drags the average down.
      const auto now = Clock::now(),
                 share = now + (end - now) / ceil_div(count - index, team.size());
      if (!options.seconds || now < end || index == 0)
        fits[index] = fit_fold(own, folds[index],
                               {options.seconds ? share : kNever, index == 0, count > 1, team});
    }
  });
  return fits;
}

}  // namespace growelm::GROWELM_SIMD
