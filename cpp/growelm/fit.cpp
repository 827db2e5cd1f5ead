#include "growelm/fit.hpp"

namespace growelm::GROWELM_SIMD {
namespace {

// Unless a solver needs H by its nature, H is held only up to this size.
constexpr double kMostHeldBytes = 256.0 * (1 << 20);

struct SolverEntry {
  const char* name;
  std::unique_ptr<Solver> (*make)(const SolverSetup&);
  int tall_matrices;  // of N × L, always held
};

constexpr SolverEntry kCholesky{"cholesky", make_cholesky, 0};
constexpr SolverEntry kStreamedQr{"qr", make_streamed_qr, 0};
constexpr SolverEntry kQr{"qr", make_qr, 1};
constexpr SolverEntry kNamedSolvers[] = {
    {"greville", make_greville, 2}, {"schur", make_schur, 2}, kQr, kCholesky};

struct Attempt {
  SolverEntry solver;
  bool single;
  double most_inflation = 0;
};

class Fitter {
 public:
  Fitter(const FitOptions& options, const RowSource& source, const Rows& sample,
         const Activation& activation, Team& team)
      : options_(options),
        plan_(options.plan),
        source_(source),
        sample_(sample),
        activation_(activation),
        team_(team) {
    // Without a ridge there are no more independent columns than rows.
    if (options.ridge == 0 && source.local)
      plan_.max_nodes = std::min(plan_.max_nodes, std::max(plan_.kept, source.local->size() + 1));
  }

  // Each solver is followed by one that keeps more digits.
  std::vector<Attempt> attempts() const {
    const bool single = options_.single, automatic = options_.solver == "auto";
    const Attempt streamed{kStreamedQr, false};
    if (options_.few_rows) return {streamed};
    if (automatic || options_.solver == kCholesky.name) {
      const double inflation = !automatic ? 1e12 : (options_.ridge_is_negligible ? 1e10 : 1e8);
      std::vector<Attempt> list{{kCholesky, false, inflation}, streamed};
      if (plan_.candidates > 1 && can_hold(false)) list.insert(list.begin() + 1, {kQr, false});
      if (single) list.insert(list.begin(), {kCholesky, true, 1e4});
      return list;
    }
    if (options_.solver == kQr.name && (!source_.local || source_.local->x.mapped))
      return {streamed};
    for (const SolverEntry& entry : kNamedSolvers) {
      if (options_.solver != entry.name) continue;
      if (source_.local) return {{entry, single}, streamed};
      throw std::invalid_argument("solver=\"" + options_.solver + "\" keeps all rows of H in one " +
                                  "process. Use solver=\"auto\", \"cholesky\" or \"qr\".");
    }
    throw std::invalid_argument("Unknown solver: " + options_.solver);
  }

  Fit run(const Attempt& attempt, double ridge, const ConstBlock<double>& kept,
          std::vector<std::uint64_t> draws_used) const {
    const bool many_passes = plan_.candidates > 1 || options_.target.error ||
                             options_.target.report || options_.sampler == "data";
    const bool hold =
        attempt.solver.make == make_cholesky && many_passes && can_hold(attempt.single);
    const Index pool = pool_size(attempt.solver, hold);
    require_room(attempt, pool);

    const Index spare = plan_.kept < plan_.max_nodes ? pool : 0;
    Nodes nodes(activation_, source_.layout.features, plan_.max_nodes + spare);
    nodes.centre_on(sample_);
    nodes.parameters.leftCols(plan_.kept) = kept;
    draws_used.resize(plan_.max_nodes);
    const auto sampler =
        make_sampler(options_.sampler, {activation_, sample_, plan_.max_nodes, options_.seed});
    const auto solver = attempt.solver.make({source_, nodes, team_, plan_.max_nodes, pool, ridge,
                                             Tolerance::of(options_.single), attempt.single, hold,
                                             attempt.most_inflation});
    TargetRule rule(options_.target, plan_, source_, team_);
    const Stop stop = grow(plan_, *sampler, nodes, *solver, rule, draws_used);

    Factor& factor = solver->factor();
    factor.undo_shift(nodes.shift);
    draws_used.resize(nodes.size);
    return {std::move(factor), nodes.parameters.leftCols(nodes.size), std::move(draws_used), stop,
            attempt.solver.name};
  }

 private:
  double tall_bytes(Index columns, bool single) const {
    return static_cast<double>(source_.local->size()) * static_cast<double>(columns) *
           (single ? 4 : 8);
  }

  bool can_hold(bool single) const {
    const Index columns = plan_.max_nodes + source_.layout.features + source_.layout.outputs + 48;
    return source_.local && !source_.local->x.mapped &&
           tall_bytes(columns, single) <= kMostHeldBytes;
  }

  // A larger pool means fewer passes, but more work on candidates that are not taken.
  Index pool_size(const SolverEntry& solver, bool hold) const {
    const Index k = plan_.candidates, L = plan_.max_nodes;
    Index pool = 0;
    if (solver.tall_matrices > 0)
      pool = std::max(std::clamp<Index>(L / 96 * 12, 12, 48), std::min<Index>(k, 48));
    else if (k == 1)
      pool = std::clamp<Index>(L, 64, 1024);
    else if (hold)
      pool = 48;
    else
      pool = std::clamp<Index>(solver.make == make_cholesky && !options_.remote ? L / 2 : L,
                               options_.remote ? 384 : 128, 1024);
    return k <= pool ? pool / k * k : pool;
  }

  void require_room(const Attempt& attempt, Index pool) const {
    const int tall = attempt.solver.tall_matrices;
    const double size = static_cast<double>(plan_.max_nodes) + static_cast<double>(pool);
    const double width = 2.0 * source_.layout.features + 4.0 * source_.layout.outputs;
    require_memory(8 * size * ((5 + team_.size()) * size + width),
                   "The factor alone has max_nodes squared values: use a smaller max_nodes.");
    if (tall > 0)
      require_memory(tall * tall_bytes(plan_.max_nodes + pool, attempt.single),
                     "This solver holds matrices of rows by max_nodes. Use solver=\"auto\" or "
                     "\"cholesky\", which hold none, or a smaller max_nodes.");
  }

  const FitOptions& options_;
  GrowthPlan plan_;
  const RowSource& source_;
  const Rows& sample_;
  const Activation& activation_;
  Team& team_;
};

}  // namespace

std::vector<std::string> solver_names() {
  std::vector<std::string> names{"auto"};
  for (const SolverEntry& entry : kNamedSolvers) names.push_back(entry.name);
  return names;
}

Fit fit(const FitOptions& options, const RowSource& source, const Rows& sample,
        const Activation& activation, const ConstBlock<double>& kept,
        std::vector<std::uint64_t> draws_used, Team& team) {
  const Fitter fitter(options, source, sample, activation, team);
  const std::vector<Attempt> attempts = fitter.attempts();
  // Kept nodes that these rows cannot tell apart share their weight through a tiny ridge.
  const double tiny = std::max(1e-12, square(Tolerance::of(options.single).beside_h));
  double ridge = options.ridge;
  for (auto attempt = attempts.begin(); std::isfinite(ridge);) {
    try {
      return fitter.run(*attempt, ridge, kept, draws_used);
    } catch (const LostDigits&) {
      ++attempt;  // the last one never throws this
    } catch (const KeptNodeIsDependent&) {
      ridge = std::max(100 * ridge, tiny * source.total_weight);
    }
  }
  throw std::invalid_argument(
      "The nodes' outputs are too large to compute with; scale the inputs.");
}

}  // namespace growelm::GROWELM_SIMD
