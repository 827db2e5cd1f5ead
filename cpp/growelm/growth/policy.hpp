// The one place that chooses solver, precision, ridge while growing, and block sizes.
#pragma once

#include "growelm/growth/loop.hpp"
#include "growelm/passes/rounding.hpp"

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
  double max_inflation;
};

// What is known of the training rows before a plain fit.
struct Survey {
  const Rows& sample;  // a few distinct rows, in random order
  FarSample far;       // of far_sample_size rows, or all that there are
  double distinct_rows;
  double feature_size;  // the features' root mean square
};

// 0 if these options or so few rows rule screening out.
Index far_sample_size(const FitOptions& options, const Layout& layout, Index rows);

// How to round, if int16 is asked for and can serve. `weight` leaves out that of earlier rows.
std::optional<Rounding> plan_rounding(const FitOptions& options, const RowSource& source,
                                      const Survey& survey, double weight);
// Whether a fit in int16 is as good as one in floats. `weights` are those under the final `ridge`.
bool rounding_was_harmless(const FitOptions& options, const Factor& grown,
                           const ConstBlock<double>& weights, double ridge, double noise);

double growing_ridge(const FitOptions& options, double total_weight);

// Each keeps more digits than the one before, and takes over if that one runs out of them.
// `batch_rows` is the size of a batch that comes on top of earlier rows, if this is one.
std::vector<Plan> plain_plans(const FitOptions& options, const RowSource& source,
                              const Survey& survey, Index kept, std::optional<Index> batch_rows,
                              bool rounds);

void require_memory_for(const Plan& plan, const RowSource& source, const ThreadPool& workers);

}  // namespace growelm::GROWELM_SIMD
