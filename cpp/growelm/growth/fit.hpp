// The two kinds of fit. Both run one Pipeline, and differ in the pieces that they put into it:
//
//              sampler     stopping rule   ridge rule                 calibration
//   plain      by name     TargetRule      given or cross-validated   leave-one-out
//   automatic  refined     HeldBackRule    held-back                  held-back, once averaged
#pragma once

#include <array>

#include "growelm/growth/policy.hpp"
#include "growelm/model/boxes.hpp"
#include "growelm/outputs/calibration.hpp"
#include "growelm/outputs/ridge_rules.hpp"

namespace growelm::GROWELM_SIMD {

inline Loss loss_of(const FitOptions& options) {
  Loss loss = find_named(losses(), options.loss);
  loss.shape.quantile = options.quantile;
  return loss;
}

// passes ⇄ growth loop → output layer, set up as a plan says. The shifts of the nodes come from
// the first rows of `sample`.
struct Pipeline {
  Pipeline(const FitOptions& options, const Plan& plan, double ridge, const RowSource& source,
           Passes& passes, const Rows& sample, Team& team)
      : nodes(find_named(activations(), options.activation), source.layout, plan.passes.nodes),
        solver(
            plan.solver.make({source, passes, nodes, team, plan.growth.max_nodes, plan.passes.pool,
                              ridge, plan.tolerance, plan.passes.precision, plan.most_inflation})),
        layer(loss_of(options), nodes, solver->factor(), passes, team) {
    nodes.centre_on(sample, plan.passes.precision);
  }

  Nodes nodes;
  const std::unique_ptr<Solver> solver;
  OutputLayer layer;
};

struct Fit {
  RowMajorMatrix nodes;    // [w; b], a column a node. Direct links have none
  Matrix<double> weights;  // the intercept first, if there is one, and then the links
  Stop stop = Stop::time_limit;
};

// What a plain fit goes on from. Its nodes, like those of the options, leave out the links.
struct Start {
  Matrix<double> nodes;
  std::vector<std::uint64_t> draws_used;
  std::vector<Sharpness> sharpness;  // as calibrate_sizes takes them
  Factor* earlier_rows;              // if set, the new rows join them, and no node is added
};

struct PlainFit : Fit {
  Factor factor;  // under the ridge used while growing
  double ridge;   // of the weights
  const char* solver;
  Precision precision;
  std::vector<std::uint64_t> draws_used;
  std::vector<Sharpness> sharpness;
};

PlainFit fit_plain(const FitOptions& options, RowSource source, const Survey& survey,
                   const Start& start, Team& team);

// One automatic network's rows, with weights near 1.
struct Fold {
  const Rows *training, *held;
  const Rows* others;             // null, or more rows for the last solve
  bool trains_on_held;            // whether that solve takes the held-back rows and the others
  double held_units;              // how many independent rows, or groups, are held back
  Index max_sigmoids, max_nodes;  // the latter counts boxes too
};

struct AutomaticFit : Fit {
  std::vector<Box> boxes;                     // their weights follow those of the nodes
  Matrix<double> held_outputs;                // from before the held-back rows joined the fit
  std::vector<std::array<double, 3>> rounds;  // nodes, training error, held-back error
};

// Grows the folds' networks side by side, one to a thread, so the results do not depend on the
// team. None for a network that had solved nothing when its time was up.
std::vector<std::optional<AutomaticFit>> fit_automatic(const FitOptions& options,
                                                       const std::vector<Fold>& folds, Team& team);

}  // namespace growelm::GROWELM_SIMD
