// An incremental ELM: growth, the choice of the ridge, and calibration.
#include "growelm/growth/fit.hpp"
#include "growelm/outputs/output_layer.hpp"

namespace growelm::GROWELM_SIMD {
namespace {

// Of the ridges, those that spoil a target which growth had met are ruled out.
void choose_ridge(const FitOptions& options, const SolverSetup& setup, Factor& grown,
                  OutputLayer& layer, Stop stop, double distinct_rows) {
  CrossValidation how{
      distinct_rows, options.candidates > 1 ? grown.nodes() : 0, grown.layout.links, {}};
  const auto& target = options.target_error;
  const Vector& units = options.error_units;
  if (target && grown.layout.kind == TargetKind::values)
    how.is_allowed = [&](double ridge, double rmse) {
      if (grown.error(units, setup.workers) > *target * (1 + 1e-9)) return true;
      if (units.size() == 0) return rmse <= *target;
      return layer.solve(ridge) && grown.error_of(layer.weights(), units) <= *target;
    };
  else if (stop == Stop::target_error)
    how.is_allowed = [&](double ridge, double) {
      if (!layer.solve(ridge)) return false;
      Vector error(1);
      setup.passes.errors(setup.nodes, setup.nodes.size, layer.weights(), Matrix<double>(), error);
      return meets(error[0] / grown.total_weight, *target);
    };
  layer.cross_validate(how);
}

// `ridge` is what the solver adds to that of the earlier rows.
PlainFit carry_out(const Plan& plan, double ridge, const FitOptions& options,
                   const RowSource& source, const Survey& survey,
                   const std::optional<Rounding>& rounding, const Start& start,
                   ThreadPool& workers) {
  const Rows& sample = survey.sample;
  require_memory_for(plan, source, workers);
  const auto passes = source.open(plan.passes);
  Nodes nodes(find_named(activations(), options.activation), source.layout, plan.passes.nodes);
  const auto solver =
      plan.solver.make({source, *passes, nodes, workers, plan.growth.max_nodes, plan.passes.pool,
                        ridge, plan.tolerance, plan.passes.precision, plan.max_inflation});
  nodes.centre_on(sample, plan.passes.precision);
  const Index L = plan.growth.max_nodes, links = nodes.links;
  nodes.parameters.leftCols(links).setZero();
  nodes.parameters.middleCols(links, start.nodes.cols()) = start.nodes;
  std::vector<std::uint64_t> draws_used(L);
  std::copy(start.draws_used.begin(), start.draws_used.end(), draws_used.begin() + links);
  const auto sampler = find_named(kSamplers, start.earlier_rows ? "uniform" : options.sampler)
                           .make({nodes.activation, sample, L, options.seed});
  Factor& factor = solver->factor();
  std::optional<Screen> screen;
  if (plan.passes.screens)
    screen.emplace(ScreenSetup{options.candidates, L, survey.distinct_rows, survey.far, *sampler,
                               *passes, nodes, factor, draws_used, workers});
  Stop stop = grow(start.earlier_rows ? FitOptions{} : options, plan.growth, *sampler, *solver,
                   draws_used, screen ? &*screen : nullptr);
  screen.reset();
  const bool rounded = plan.passes.precision == Precision::int16;
  if (rounded && stop == Stop::rank) throw LostDigits{};  // floats may tell more nodes apart
  if (stop == Stop::max_nodes && L - links < options.max_nodes) stop = Stop::rank;

  const double wanted = growing_ridge(options, source.total_weight);
  // A sum that is the wanted ridge but for rounding is given out as that ridge.
  if (start.earlier_rows) factor.ridge += start.earlier_rows->ridge;
  if (std::abs(factor.ridge - wanted) <= 1e-9 * wanted) factor.ridge = wanted;
  OutputLayer layer(factor, workers);
  if (!options.ridge)
    choose_ridge(options, solver->setup(), factor, layer, stop, survey.distinct_rows);
  if (rounded && !rounding_was_harmless(options, factor, layer.weights(), layer.factor().ridge,
                                        rounding->noise))
    throw LostDigits{};
  std::vector<Sharpness> sharpness = start.sharpness;
  if (source.layout.kind != TargetKind::values)
    calibrate_sizes(layer.factor(), nodes, sample, sharpness, workers);

  RowMajorMatrix drawn(nodes.parameters.rows(), nodes.size - links);
  prefer_huge_pages(drawn.data(), sizeof(double) * drawn.size());
  Mapped<double> drawn_t(drawn.data(), drawn.cols(), drawn.rows(),
                         Eigen::OuterStride<>(drawn.cols()));
  transpose_into<double>(nodes.parameters.middleCols(links, drawn.cols()), drawn_t);
  const double output_ridge = layer.factor().ridge;
  factor.undo_shift(nodes.shift);
  return {std::move(drawn),
          nodes.unshifted(layer.weights(), source.layout.intercept),
          stop,
          std::move(factor),
          output_ridge,
          plan.solver.name,
          plan.passes.precision,
          {draws_used.begin() + links, draws_used.begin() + nodes.size},
          sharpness};
}

}  // namespace

PlainFit fit_plain(const FitOptions& options, RowSource source, const Survey& survey,
                   const Start& start, ThreadPool& workers) {
  double ridge = growing_ridge(options, source.total_weight);
  const double earlier_weight = start.earlier_rows ? start.earlier_rows->total_weight : 0;
  const auto rounding =
      plan_rounding(options, source, survey, source.total_weight - earlier_weight);
  if (rounding) source = with_rounding(source, *rounding);
  std::optional<Index> batch_rows;
  if (Factor* earlier = start.earlier_rows) {
    batch_rows = source.local ? source.local->size() : kUnlimited;
    source = with_earlier_rows(source, earlier->reduced(), workers);
    ridge = std::max(ridge - earlier->ridge, 0.0);
  }
  const Index kept = source.layout.links + start.nodes.cols();
  const std::vector<Plan> plans =
      plain_plans(options, source, survey, kept, batch_rows, rounding.has_value());
  for (auto plan = plans.begin(); plan != plans.end() && std::isfinite(ridge);) {
    try {
      return carry_out(*plan, ridge, options, source, survey, rounding, start, workers);
    } catch (const LostDigits&) {
      ++plan;
    } catch (const KeptNodeIsDependent&) {
      if (plan->passes.precision != Precision::float64 && options.precision == Precision::int16) {
        ++plan;
        continue;
      }
      // Kept nodes that these rows cannot tell apart share their weight through a tiny ridge.
      const double tiny = std::max(1e-12, square(plan->tolerance.beside_h));
      ridge = std::max(100 * ridge, tiny * source.total_weight);
    }
  }
  throw std::invalid_argument(
      "The nodes' outputs are too large to compute with; scale the inputs.");
}

}  // namespace growelm::GROWELM_SIMD
