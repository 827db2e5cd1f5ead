// One fit of a plain estimator: picks the solver and the block sizes, and runs the growth loop.
#pragma once

#include "growelm/target_rule.hpp"

namespace growelm::GROWELM_SIMD {

struct FitOptions {
  GrowthPlan plan;
  Target target;
  std::string solver, sampler;
  double ridge = 0;
  bool ridge_is_negligible = false;  // the weights will be solved for again, with a larger one
  bool single = false;               // float32
  bool few_rows = false;             // a small batch, on top of earlier rows
  bool remote = false;               // a pass is dear
  std::uint64_t seed = 0;
};

struct Fit {
  Factor factor;
  Matrix<double> nodes;  // [w; b], a column a node
  std::vector<std::uint64_t> draws_used;
  Stop stop;
  const char* solver;
};

std::vector<std::string> solver_names();

// `kept` and `draws_used` describe the plan's kept nodes.
Fit fit(const FitOptions& options, const RowSource& source, const Rows& sample,
        const Activation& activation, const ConstBlock<double>& kept,
        std::vector<std::uint64_t> draws_used, Team& team);

}  // namespace growelm::GROWELM_SIMD
