#include <utility>

#include "growelm/data/moments.hpp"
#include "growelm/growth/fit.hpp"
#include "growelm/growth/held_back_rule.hpp"
#include "growelm/growth/joint_fit.hpp"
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

struct Sigmoids {
  Nodes nodes;
  Matrix<double> weights;  // of the first so many, shifted
  double ridge;
};

// Also writes them to `fit`, as a network that can stand if time runs out.
std::optional<Sigmoids> grow_sigmoids(const FitOptions& options, const Fold& fold, const Turn& turn,
                                      Clock::time_point end, Clock::time_point& deadline,
                                      AutomaticFit& fit, Team& team) {
  const Rows& rows = *fold.training;
  const Plan plan = automatic_plan(fold.max_sigmoids);
  const Activation& activation = find_named(activations(), options.activation);
  const double weight = column_moments(rows.y, rows.weights, "y", team).weight / rows.weight_unit;
  const RowSource source = local_source(rows, activation, weight, team);
  LocalPasses<float> training(rows, activation, plan.passes, team),
      held(*fold.held, activation, plan.passes, team);
  Pipeline pipeline(options, plan, recipe::kGrowingRidge * weight, source, training, rows, team);
  auto& [nodes, solver, layer] = pipeline;

  if (!turn.must_finish) deadline = end;
  const bool has_classes = rows.targets.kind == TargetKind::classes;
  const double slack = has_classes ? recipe::kSlackOfClasses : recipe::kSlackOfValues;
  HeldBackRule rule(layer, training, held, fold.max_sigmoids,
                    turn.is_averaged ? slack : recipe::kSlackAlone, [&](Index size, double error) {
                      deadline = end;
                      options.report(size, error);
                    });
  RefinedSampler sampler(rows, training.tiles(), layer, rule.held_score, fold.max_sigmoids,
                         options.effort, options.seed, team);
  try {
    std::vector<std::uint64_t> draws_used(fold.max_sigmoids);
    fit.stop = grow(plan.growth, sampler, nodes, *solver, rule, draws_used);
  } catch (const TimeIsUp&) {
    if (rule.rounds.empty()) return std::nullopt;
  }

  deadline = kNever;
  const Matrix<double> weights = rule.kept_weights();
  const double scale = has_classes ? recipe::kLogitOfCode : 1;
  fit.rounds = rule.rounds;
  while (fit.rounds.back()[0] > static_cast<double>(rule.kept_nodes)) fit.rounds.pop_back();
  fit.nodes = nodes.parameters.leftCols(rule.kept_nodes);
  fit.weights = scale * nodes.unshifted(weights, rows.intercept);
  fit.held_outputs =
      scale * outputs_of(held.tiles(), fold.held->size(), nodes, weights.cast<float>());
  return Sigmoids{std::move(nodes), weights, rule.kept_ridge};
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
  const auto after = [&, start = Clock::now()](double share) {
    if (turn.deadline == kNever) return kNever;
    return start + std::chrono::duration_cast<Clock::duration>(share * (turn.deadline - start));
  };

  AutomaticFit fit;
  const auto sigmoids =
      grow_sigmoids(options, fold, turn, after(recipe::kTimeOfSigmoids), deadline, fit, team);
  if (!sigmoids) return std::nullopt;
  const Stop first_stop = std::exchange(fit.stop, Stop::time_limit);
  try {
    deadline = after(recipe::kTimeOfGrowth);
    JointFit joint(options, fold, sigmoids->nodes, sigmoids->weights, sigmoids->ridge,
                   turn.is_averaged, team);
    Stop stop = Stop::time_limit;
    try {
      stop = joint.grow(fit);
    } catch (const TimeIsUp&) {  // the last round that was kept stands
    }
    deadline = turn.deadline;
    joint.solve_on_all_rows(fit);
    if (first_stop != Stop::time_limit) fit.stop = stop;
  } catch (const TimeIsUp&) {  // the weights from the training rows alone stand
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
      const Index network = options.first_network + index;
      own.seed = Random(options.seed, network).bits();
      // The caller hears of all networks' nodes together, and on its own thread.
      own.report = [&, counted = Index{0}](Index nodes, double error) mutable {
        all_nodes += nodes - std::exchange(counted, nodes);
        if (worker == 0 && options.report) options.report(all_nodes, error);
      };
      // Each gets an equal share of what is left, so that no weak network drags the average down.
      const auto now = Clock::now(),
                 share = now + (end - now) / ceil_div(count - index, team.size());
      if (!options.seconds || now < end || network == 0)
        fits[index] = fit_fold(
            own, folds[index],
            {options.seconds ? share : kNever, network == 0, options.n_networks > 1, team});
    }
  });
  return fits;
}

}  // namespace growelm::GROWELM_SIMD
