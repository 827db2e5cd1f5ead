// What the growth loop asks of a solver: project these candidates, keep those that were taken, and
// give the factor (so the weights) now. After construction, a solver allocates nothing.
#pragma once

#include "growelm/factor/factor.hpp"
#include "growelm/passes/passes.hpp"
#include "growelm/solvers/pools.hpp"

namespace growelm::GROWELM_SIMD {

// A column is dependent when c = h − Hd is this small beside h, or beside the terms of Hd. The
// first alone would let cond(H) creep up without limit, one fair-looking column after another.
struct Tolerance {
  double beside_h, beside_d;

  static constexpr Tolerance of(Precision precision) {
    if (precision == Precision::int16) return {1e-6, 1e-11};  // its columns are not centred
    return precision == Precision::float32 ? Tolerance{1e-4, 1e-5} : Tolerance{1e-9, 1e-11};
  }
  bool is_independent(const Pool& pool, Index j, double norm) const {
    return pool.remaining(j) >
           std::max(square(beside_h) * norm, square(beside_d) * pool.subtracted(j));
  }
};

// Thrown by a solver that can no longer vouch for its numbers; the next one then starts over.
struct LostDigits {};

struct SolverSetup {
  const RowSource& source;
  Passes& passes;
  Nodes& nodes;
  ThreadPool& workers;
  Index max_nodes;
  Index pool;    // the most candidates in one offer
  double ridge;  // what the solver adds to the source's rows
  Tolerance tolerance;
  Precision precision;
  double max_inflation;  // "cholesky": see there
};

class Solver {
 public:
  explicit Solver(const SolverSetup& setup);
  virtual ~Solver() = default;

  // Projects the `count` candidates that follow the kept nodes.
  virtual void offer(Index count) = 0;
  // Whether candidate j adds enough to the span to be worth a node.
  virtual bool is_independent(Index j) const;
  // Whether candidate j is far enough from dependent to be solved for at all.
  virtual bool is_solvable(Index j) const;
  // The candidates on offer.
  virtual Pool& pool() const = 0;
  // Moves the taken candidates into the nodes and the factor.
  virtual void commit() = 0;

  const SolverSetup& setup() const { return setup_; }
  Factor& factor() { return factor_; }

 protected:
  // Notes the size of candidate j, given Σw·h² and Σw·h of its shifted column.
  void measure(Index j, double squares, double sum);
  bool is_dead(Index j) const;
  // Has `pool` track the candidates' d, given their rows of R above it, unless the ridge keeps
  // every d small.
  void track_coefficients(QrPool& pool, const ConstBlock<double>& R,
                          const ConstBlock<double>& above, bool above_is_d);

  const SolverSetup setup_;
  Factor factor_;
  Vector norm_;    // ‖h‖²
  Vector spread_;  // ‖h − mean‖², or ‖h‖² without an intercept
};

std::unique_ptr<Solver> make_cholesky(const SolverSetup& setup);
std::unique_ptr<Solver> make_streamed_qr(const SolverSetup& setup);
std::unique_ptr<Solver> make_qr(const SolverSetup& setup);
std::unique_ptr<Solver> make_greville(const SolverSetup& setup);
std::unique_ptr<Solver> make_schur(const SolverSetup& setup);

}  // namespace growelm::GROWELM_SIMD
