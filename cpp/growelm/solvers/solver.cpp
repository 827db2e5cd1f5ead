#include "growelm/solvers/solver.hpp"

#include "growelm/linalg/triangular.hpp"

namespace growelm::GROWELM_SIMD {

Solver::Solver(const SolverSetup& setup)
    : setup_(setup),
      factor_(setup.source.layout, setup.max_nodes, setup.ridge, setup.source.total_weight),
      norm_(setup.pool),
      spread_(setup.pool) {}

void Solver::measure(Index j, double squares, double sum) {
  norm_[j] = spread_[j] = squares;
  if (!factor_.layout.intercept) return;
  const double mean = sum / square(factor_.R(0, 0));  // the total weight, rounded as `sum` was
  spread_[j] = std::max(squares - sum * mean, 0.0);
  norm_[j] = spread_[j] +
             factor_.total_weight * square(mean + setup_.nodes.shift(0, setup_.nodes.size + j));
}

// A ridge makes every column independent, but a node that does not vary is of no use even so.
bool Solver::is_dead(Index j) const {
  return spread_[j] <= square(setup_.tolerance.beside_h) * std::max(norm_[j], factor_.total_weight);
}

bool Solver::is_independent(Index j) const {
  return !is_dead(j) && setup_.tolerance.is_independent(pool(), j, norm_[j]);
}

void Solver::track_coefficients(QrPool& pool, const ConstBlock<double>& R,
                                const ConstBlock<double>& above, bool above_is_d) {
  const double largest = std::max(norm_.head(above.cols()).maxCoeff(), factor_.total_weight);
  if (setup_.ridge > 1e4 * square(setup_.tolerance.beside_d) * largest) return;
  auto d = pool.track(above.rows(), norm_);
  d = above;
  if (!above_is_d) solve_upper(R, d);
  for (Index i = 0, ones = factor_.layout.intercept; i < d.rows(); ++i) {
    const double shift = i >= ones ? setup_.nodes.shift(0, i - ones) : 0;
    d.row(i) *=
        std::sqrt(R.col(i).squaredNorm() + std::max(square(shift), 0.01) * factor_.total_weight);
  }
}

bool Solver::is_solvable(Index j) const {
  const Tolerance lenient{setup_.tolerance.beside_h / 100, setup_.tolerance.beside_d / 100};
  return lenient.is_independent(pool(), j, std::max(norm_[j], 1e-100 * factor_.total_weight));
}

}  // namespace growelm::GROWELM_SIMD
