// The one place that chooses solver, precision, ridge while growing, and block sizes.
#pragma once

#include "growelm/growth/loop.hpp"
#include "growelm/growth/options.hpp"

namespace growelm::GROWELM_SIMD {

struct SolverEntry {
  const char* name;
  std::unique_ptr<Solver> (*make)(const SolverSetup&);
  int tall_matrices;  // of N × L, always held
};

constexpr SolverEntry kCholesky{"cholesky", make_cholesky, 0}, kQr{"qr", make_qr, 1};
constexpr SolverEntry kSolvers[] = {
    {"greville", make_greville, 2}, {"schur", make_schur, 2}, kQr, kCholesky};

// One way to carry out a fit.
struct Plan {
  GrowthPlan growth;
  SolverEntry solver;
  PassPlan passes;
  Tolerance tolerance;
  double most_inflation;
};

double growing_ridge(const FitOptions& options, double total_weight);

// Each keeps more digits than the one before, and takes over if that one runs out of them.
// `batch_rows` is the size of a batch that comes on top of earlier rows, if this is one.
std::vector<Plan> plain_plans(const FitOptions& options, const RowSource& source, Index kept,
                              std::optional<Index> batch_rows);
Plan automatic_plan(Index max_nodes);

void require_room(const Plan& plan, const RowSource& source, const Team& team);

}  // namespace growelm::GROWELM_SIMD
