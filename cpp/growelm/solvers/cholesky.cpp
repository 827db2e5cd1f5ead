// Grows the Cholesky factor of HᵀH + αI. It needs the rows only for products, and half the
// arithmetic of any orthogonal method, but it squares the condition number.
//
// Rounding in HᵀH reaches weight i magnified by its inflation Gᵢᵢ·(G⁻¹)ᵢᵢ, so the solver gives up
// when any inflation passes `max_inflation`, or when the error is too small to tell from rounding.
#include "growelm/linalg/products.hpp"
#include "growelm/linalg/triangular.hpp"
#include "growelm/solvers/solver.hpp"

namespace growelm::GROWELM_SIMD {
namespace {

class CholeskySolver final : public Solver {
 public:
  explicit CholeskySolver(const SolverSetup& setup)
      : Solver(setup),
        targets_(factor_.layout.targets()),
        pool_(setup.pool, targets_, setup.workers),
        products_(targets_ + 1 + setup.nodes.parameters.cols(), setup.pool),
        squares_(targets_),
        offered_diagonal_(setup.pool),
        diagonal_(setup.max_nodes + 1),
        inverse_diagonal_(Vector::Zero(setup.max_nodes + 1)) {
    const Index ones = factor_.layout.intercept;
    setup_.passes.products(setup.nodes, 0, products_.topLeftCorner(targets_ + ones, ones),
                           squares_);
    factor_.rss = squares_;
    if (ones == 0) return;
    offered_diagonal_[0] = products_(targets_, 0);
    project(1);
    pool_.take(0);
    extend_factor();
  }

  void offer(Index count) override {
    const Index size = factor_.size;
    auto products = products_.topLeftCorner(targets_ + size + count, count);
    setup_.passes.products(setup_.nodes, setup_.nodes.size + count, products, squares_);
    for (Index j = 0; j < count; ++j) {
      double& diagonal = products(targets_ + size + j, j);
      measure(j, diagonal, products(targets_, j));
      offered_diagonal_[j] = diagonal += setup_.ridge;
    }
    project(count);
  }

  bool is_independent(Index j) const override {
    if (!is_dead(j)) require_digits(j, square(setup_.tolerance.beside_h) * norm_[j]);
    return Solver::is_independent(j);
  }

  bool is_solvable(Index j) const override {
    require_digits(j, 0);
    return Solver::is_solvable(j);
  }

  void commit() override {
    const Index first = factor_.size, m = factor_.layout.outputs;
    setup_.passes.keep(setup_.nodes.size, pool_.taken());
    setup_.nodes.keep(pool_.taken());
    extend_factor();
    if (std::isinf(setup_.max_inflation)) return;
    const auto S = factor_.inverse(setup_.workers);
    for (Index j = first == factor_.layout.intercept ? 0 : first; j < factor_.size; ++j)
      inverse_diagonal_.head(j + 1) += S.col(j).head(j + 1).cwiseAbs2();
    for (Index i = 0; i < factor_.size; ++i)
      if (!(diagonal_[i] * inverse_diagonal_[i] <= setup_.max_inflation)) throw LostDigits{};
    const double resolution = setup_.precision == Precision::float32 ? 1e-4 : 1e-8;
    if (!(factor_.rss.head(m).sum() >= resolution * squares_.head(m).sum())) throw LostDigits{};
  }

 private:
  Pool& pool() const override { return pool_; }

  // A pivot too small to trust is harmless only if the candidate is dependent either way.
  void require_digits(Index j, double dependent_below) const {
    const double trusted = offered_diagonal_[j] / setup_.max_inflation;
    if (!(std::max(pool_.remaining(j), dependent_below) >= trusted)) throw LostDigits{};
  }

  // Turns [TᵀC; AᵀC; CᵀC] into [EᵀC; R⁻ᵀAᵀC; the Gram matrix of C's parts outside A].
  void project(Index count) {
    const Index size = factor_.size;
    auto overlaps = products_.topLeftCorner(targets_, count);
    auto above = products_.block(targets_, 0, size, count);
    auto gram = products_.block(targets_ + size, 0, count, count);
    const Index part = count > 4 * kPanel ? 2 * kPanel : (count > kPanel ? kPanel : kPanel / 2);
    setup_.workers.for_parts(count, part, 0.5 * size * size * count, [&](Index first, Index width) {
      solve_upper_transposed(factor_.R.topLeftCorner(size, size), above.middleCols(first, width));
    });
    setup_.workers.for_parts(
        count, 4 * kPanel, 0.5 * size * count * count, [&](Index first, Index width) {
          add_cross<double>(above.middleCols(first, width), above.rightCols(count - first),
                            gram.block(first, first, width, count - first), -1, 0);
        });
    add_cross<double>(factor_.Z.topRows(size), above, overlaps, -1);
    pool_.reset(gram, overlaps, factor_.rss);
  }

  void extend_factor() {
    const Index size = factor_.size, count = pool_.n_taken();
    for (Index t = 0; t < count; ++t) {
      factor_.R.col(size + t).head(size) = products_.col(pool_.taken()[t]).segment(targets_, size);
      diagonal_[size + t] = offered_diagonal_[pool_.taken()[t]];
    }
    pool_.write({factor_.R.block(size, size, count, count), factor_.Z.middleRows(size, count),
                 factor_.rss});
    factor_.extend(count);
  }

  const Index targets_;
  mutable GramPool pool_;
  Buffer<double> products_;
  Vector squares_, offered_diagonal_, diagonal_, inverse_diagonal_;
};

}  // namespace

std::unique_ptr<Solver> make_cholesky(const SolverSetup& setup) {
  return std::make_unique<CholeskySolver>(setup);
}

}  // namespace growelm::GROWELM_SIMD
