#include "growelm/growth/policy.hpp"

#include "growelm/base/recipe.hpp"

namespace growelm::GROWELM_SIMD {
namespace {

constexpr SolverEntry kStreamedQr{"qr", make_streamed_qr, 0};
// Unless a solver needs H by its nature, H is held only up to this size.
constexpr double kMostHeldBytes = 256.0 * (1 << 20);
// While growing, as a share of the total weight, if the real ridge is to be chosen afterwards.
constexpr double kNegligibleRidge = 1e-10;
// The limits on "cholesky": in float32, under "auto", if a larger ridge is to come, and by name.
constexpr double kInflationInFloat32 = 1e4, kInflation = 1e8, kInflationBeforeRidge = 1e10,
                 kInflationByName = 1e12;
constexpr Index kMostInPool = 1024;

double tall_bytes(const Rows& rows, Index columns, Precision precision) {
  return static_cast<double>(rows.size()) * static_cast<double>(columns) *
         (precision == Precision::float32 ? 4 : 8);
}

bool can_hold(const RowSource& source, Index max_nodes, Precision precision) {
  const Index columns = max_nodes + source.layout.features + source.layout.outputs + kPanel;
  return source.local && !source.local->x.mapped &&
         tall_bytes(*source.local, columns, precision) <= kMostHeldBytes;
}

// A larger pool means fewer passes, but more work on candidates that are not taken.
Index pool_size(const GrowthPlan& growth, const SolverEntry& solver, Hold hold, bool is_local) {
  const Index k = growth.candidates, L = growth.max_nodes;
  Index pool = kPanel;
  if (solver.tall_matrices > 0)
    pool = std::max(std::clamp<Index>(L / 96 * 12, 12, kPanel), std::min(k, kPanel));
  else if (k == 1)
    pool = std::clamp<Index>(L, 64, kMostInPool);
  else if (hold == Hold::one_tile)
    pool = std::clamp<Index>(solver.make == make_cholesky && is_local ? L / 2 : L,
                             is_local ? 128 : 384, kMostInPool);
  return k <= pool ? pool / k * k : pool;
}

}  // namespace

double growing_ridge(const FitOptions& options, double total_weight) {
  return options.ridge.value_or(kNegligibleRidge * total_weight);
}

std::vector<Plan> plain_plans(const FitOptions& options, const RowSource& source, Index kept,
                              std::optional<Index> batch_rows) {
  GrowthPlan growth{options.max_nodes, options.candidates, kept};
  if (batch_rows) growth = {kept, 1, kept};
  // Without a ridge there are no more independent columns than rows.
  if (options.ridge == 0 && source.local)
    growth.max_nodes = std::min(growth.max_nodes, std::max(kept, source.local->size() + 1));
  const Index L = growth.max_nodes;

  const auto plan = [&](const SolverEntry& solver, Precision precision, double inflation = 0) {
    const bool many_passes =
        growth.candidates > 1 || options.target_error || options.sampler == "data";
    const bool holds =
        solver.make == make_cholesky && many_passes && can_hold(source, L, precision);
    const Hold hold = holds ? Hold::all_tiles : Hold::one_tile;
    const Index pool = pool_size(growth, solver, hold, source.local);
    return Plan{growth,
                solver,
                {L + (kept < L ? pool : 0), pool, precision, hold},
                Tolerance::of(options.precision),
                inflation};
  };
  const Plan streamed = plan(kStreamedQr, Precision::float64);

  if (batch_rows && *batch_rows < L) return {streamed};
  if (options.solver == "auto" || options.solver == kCholesky.name) {
    std::vector<Plan> plans;
    if (options.precision == Precision::float32)
      plans.push_back(plan(kCholesky, Precision::float32, kInflationInFloat32));
    const double inflation = options.ridge ? kInflation : kInflationBeforeRidge;
    plans.push_back(plan(kCholesky, Precision::float64,
                         options.solver == "auto" ? inflation : kInflationByName));
    if (growth.candidates > 1 && can_hold(source, L, Precision::float64))
      plans.push_back(plan(kQr, Precision::float64));
    plans.push_back(streamed);
    return plans;
  }
  if (batch_rows || (options.solver == kQr.name && (!source.local || source.local->x.mapped)))
    return {streamed};
  if (source.local)
    return {plan(find_named(kSolvers, options.solver), options.precision), streamed};
  throw std::invalid_argument("solver=\"" + options.solver + "\" keeps all rows of H in one " +
                              "process. Use solver=\"auto\", \"cholesky\" or \"qr\".");
}

Plan automatic_plan(Index max_nodes) {
  const Index round = recipe::largest_round(max_nodes);
  return {{max_nodes, 1},
          kCholesky,
          {max_nodes + round, round, Precision::float32, Hold::all_tiles},
          Tolerance::of(Precision::float32),
          HUGE_VAL};
}

void require_room(const Plan& plan, const RowSource& source, const Team& team) {
  const auto size = static_cast<double>(plan.passes.nodes);
  const double width = 2.0 * source.layout.features + 4.0 * source.layout.outputs;
  require_memory(8 * size * ((5 + team.size()) * size + width),
                 "The factor alone has max_nodes squared values: use a smaller max_nodes.");
  if (const int tall = plan.solver.tall_matrices)
    require_memory(tall * tall_bytes(*source.local, plan.passes.nodes, plan.passes.precision),
                   "This solver holds matrices of rows by max_nodes. Use solver=\"auto\" or "
                   "\"cholesky\", which hold none, or a smaller max_nodes.");
}

}  // namespace growelm::GROWELM_SIMD
