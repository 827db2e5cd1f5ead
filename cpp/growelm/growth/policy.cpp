// The choice of solver, precision and block sizes for an incremental ELM.
#include "growelm/growth/policy.hpp"

namespace growelm::GROWELM_SIMD {
namespace {

constexpr SolverEntry kStreamedQr{"qr", make_streamed_qr, 0};
// Unless a solver needs H by its nature, H is held only up to this size.
constexpr double kMaxHeldBytes = 512.0 * (1 << 20);
// While growing, as a share of the total weight, if the real ridge is to be chosen afterwards.
constexpr double kNegligibleRidge = 1e-10;
// The limits on "cholesky": in float32, under "auto", if a larger ridge is to come, and by name.
constexpr double kInflationInFloat32 = 1e4, kInflation = 1e8, kInflationBeforeRidge = 1e10,
                 kInflationByName = 1e12;
constexpr Index kMaxInPool = 1024;
// A ridge that is chosen afterwards has no use for more nodes than rows. So few cost nothing.
constexpr double kNodesAlwaysAllowed = 256;

// Screening and int16 compute nodes in float32, which features of this size still allow.
constexpr double kLargestFeatureSize = 32;
// With fewer distinct rows, a sample saves little.
constexpr Index kMinRowsToScreen = 1000;
// Of the total weight. Under a smaller ridge, a winner could be dependent on all rows.
constexpr double kMinRidgeToScreen = 1e-12;
// Of the total weight. One row some 500 times as heavy as the rest leaves those 7 bits.
constexpr double kMaxRoundingNoise = 2.5e-6;

bool allows_cholesky(const FitOptions& options) {
  return options.solver == "auto" || options.solver == kCholesky.name;
}

// The smallest sample must have about the table's weight, and not in a few of its rows.
bool can_screen(const FitOptions& options, const RowSource& source, const Survey& survey) {
  if (survey.far.rows.size() == 0 || survey.distinct_rows < kMinRowsToScreen ||
      !(survey.feature_size <= kLargestFeatureSize) ||
      growing_ridge(options, source.total_weight) < kMinRidgeToScreen * source.total_weight)
    return false;
  const Vector weights = survey.far.weights_for_table(Screen::sample_size(1, survey.distinct_rows));
  const double effective_rows = square(weights.sum()) / weights.squaredNorm();
  return std::abs(weights.sum() / source.total_weight - 1) < 0.2 &&
         effective_rows > 0.25 * static_cast<double>(weights.size());
}

double tall_bytes(const Rows& rows, Index columns, Precision precision) {
  return static_cast<double>(rows.size()) * static_cast<double>(columns) *
         (precision == Precision::float64 ? 8 : 4);
}

bool can_hold(const RowSource& source, Index max_nodes, Precision precision) {
  if (!source.local || source.local->x.mapped) return false;
  const Index inputs = reads_as_sparse(*source.local) ? 0 : source.layout.features;
  const Index columns = max_nodes + inputs + source.layout.outputs + kPanel;
  return tall_bytes(*source.local, columns, precision) <= kMaxHeldBytes;
}

// A larger pool means fewer passes, but more work on candidates that are not taken.
Index pool_size(const GrowthPlan& growth, const SolverEntry& solver, Hold hold, bool is_local) {
  const Index k = growth.candidates, L = growth.max_nodes;
  Index pool = kPanel;
  if (solver.tall_matrices > 0)
    pool = std::max(std::clamp<Index>(L / 96 * 12, 12, kPanel), std::min(k, kPanel));
  else if (k == 1)
    pool = std::clamp<Index>(L, 64, kMaxInPool);
  else if (hold == Hold::one_tile)
    pool = std::clamp<Index>(solver.make == make_cholesky && is_local ? L / 2 : L,
                             is_local ? 128 : 384, kMaxInPool);
  return k <= pool ? pool / k * k : pool;
}

}  // namespace

double growing_ridge(const FitOptions& options, double total_weight) {
  return options.ridge.value_or(kNegligibleRidge * total_weight);
}

// The count of distinct rows decides, so that weights equal repeats. It is an estimate, and may be
// a little above `rows`.
Index far_sample_size(const FitOptions& options, const Layout& layout, Index rows) {
  const bool may_screen = options.screening && options.solver == "auto" && options.candidates > 1 &&
                          options.ridge != 0 && rows >= kMinRowsToScreen * 4 / 5;
  // One more, whose hash tells the others' chances.
  return may_screen
             ? Screen::sample_size(layout.links + std::min(options.max_nodes, rows), HUGE_VAL) + 1
             : 0;
}

std::optional<Rounding> plan_rounding(const FitOptions& options, const RowSource& source,
                                      const Survey& survey, double weight) {
  const Activation& activation = find_named(activations(), options.activation);
  if (options.precision != Precision::int16 || !allows_cholesky(options) ||
      !Rounding::can_serve(source.layout, activation) ||
      !(survey.feature_size <= kLargestFeatureSize) || weight <= 0)
    return std::nullopt;
  Rounding rounding = Rounding::of(source, activation);
  rounding.noise *= source.total_weight / weight;  // earlier rows were rounded likewise
  if (!(rounding.noise <= kMaxRoundingNoise * source.total_weight)) return std::nullopt;
  return rounding;
}

// Rounding adds noise·‖B‖² to the squared error. Beside a much larger ridge that hardly moves the
// weights, and it leaves the predictions, which are not rounded. Without one, it also hides the
// directions that are as small as itself, and the weights that those would have had. A ridge
// that was chosen afterwards excuses nothing: it may be large because those were hidden.
bool rounding_was_harmless(const FitOptions& options, const Factor& grown,
                           const ConstBlock<double>& weights, double ridge, double noise) {
  constexpr double kMuchLarger = 10, kMaxShare = 0.005, kMaxShareBesideRidge = 0.04;
  const Index L = grown.nodes();
  const auto pivots = grown.R.diagonal().segment(grown.layout.intercept, L).array();
  const Index hidden = (pivots.square() < 4 * noise).count();
  if (options.ridge.value_or(0) < kMuchLarger * noise && 2 * hidden > L) return false;
  // A ridge that ends so near the noise says that the rows want the directions that it hid.
  if (!options.ridge && ridge < 2 * kMuchLarger * noise && hidden > 0) return false;
  Matrix<double> while_growing(grown.size, weights.cols());
  grown.solve(while_growing);
  const double share = ridge < kMuchLarger * noise ? kMaxShare : kMaxShareBesideRidge;
  for (Index j = 0; j < weights.cols(); ++j) {
    const double rss = grown.rss[j] - grown.ridge * while_growing.col(j).tail(L).squaredNorm();
    if (!(noise * weights.col(j).tail(L).squaredNorm() <= share * rss)) return false;
  }
  return true;
}

std::vector<Plan> plain_plans(const FitOptions& options, const RowSource& source,
                              const Survey& survey, Index kept, std::optional<Index> batch_rows,
                              bool rounds) {
  GrowthPlan growth{source.layout.links + options.max_nodes, options.candidates, kept};
  if (batch_rows) growth = {kept, 1, kept};
  // Without a ridge there are no more independent columns than rows.
  if (options.ridge == 0 && source.local)
    growth.max_nodes = std::min(growth.max_nodes, std::max(kept, source.local->size() + 1));
  if (!options.ridge) {
    const auto useful = static_cast<Index>(std::max(survey.distinct_rows, kNodesAlwaysAllowed));
    growth.max_nodes = std::min(growth.max_nodes, std::max(kept, source.layout.links + useful));
  }
  const Index L = growth.max_nodes;
  const bool screens = kept < L && can_screen(options, source, survey);

  const auto plan = [&](const SolverEntry& solver, Precision precision, double inflation = 0) {
    const bool many_passes =
        growth.candidates > 1 || options.target_error || options.sampler == "data";
    const bool holds =
        solver.make == make_cholesky && many_passes && can_hold(source, L, precision);
    const Hold hold = holds ? Hold::all_tiles : Hold::one_tile;
    // For the same bits, int16's blocks must not depend on where the rows are.
    Index pool = precision == Precision::int16 ? pool_size(growth, solver, Hold::one_tile, true)
                                               : pool_size(growth, solver, hold, source.local);
    if (screens && solver.tall_matrices == 0) pool = Screen::kMaxInRound;
    return Plan{
        growth,
        solver,
        {L + (kept < L ? pool : 0), pool, precision, hold, screens},
        Tolerance::of(options.precision == Precision::int16 ? precision : options.precision),
        inflation};
  };
  const Plan streamed = plan(kStreamedQr, Precision::float64);

  if (batch_rows && *batch_rows < L) return {streamed};
  if (allows_cholesky(options)) {
    std::vector<Plan> plans;
    if (rounds)
      plans.push_back(plan(kCholesky, Precision::int16, kInflationBeforeRidge));
    else if (options.precision == Precision::float32 ||
             (options.precision == Precision::int16 && survey.feature_size <= kLargestFeatureSize))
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
  const Precision floats =
      options.precision == Precision::int16 ? Precision::float64 : options.precision;
  if (source.local) return {plan(find_named(kSolvers, options.solver), floats), streamed};
  throw std::invalid_argument("solver=\"" + options.solver + "\" keeps all rows of H in one " +
                              "process. Use solver=\"auto\", \"cholesky\" or \"qr\".");
}

void require_memory_for(const Plan& plan, const RowSource& source, const ThreadPool& workers) {
  const auto size = static_cast<double>(plan.passes.nodes);
  const double width =
      (2.0 + 2 * plan.passes.screens) * source.layout.features + 4.0 * source.layout.outputs;
  require_memory(8 * size * ((5 + 6 * plan.passes.screens + workers.size()) * size + width),
                 source.layout.links > 0
                     ? "With direct_links, the factor alone has (features + max_nodes) squared "
                       "values: use direct_links=False, or fewer features or nodes."
                     : "The factor alone has max_nodes squared values: use a smaller max_nodes.");
  if (const int tall = plan.solver.tall_matrices)
    require_memory(tall * tall_bytes(*source.local, plan.passes.nodes, plan.passes.precision),
                   "This solver holds matrices of rows by max_nodes. Use solver=\"auto\" or "
                   "\"cholesky\", which hold none, or a smaller max_nodes.");
}

}  // namespace growelm::GROWELM_SIMD
