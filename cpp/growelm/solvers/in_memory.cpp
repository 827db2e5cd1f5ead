#include "growelm/solvers/in_memory.hpp"

namespace growelm::GROWELM_SIMD {

template <class T>
InMemorySolver<T>::InMemorySolver(const SolverSetup& setup, std::unique_ptr<Projection<T>> basis)
    : Solver(setup),
      basis_(std::move(basis)),
      tiles_(*setup.source.local, setup.nodes.activation, setup.pool, Hold::one_tile,
             setup.workers) {
  const Index ones = factor_.layout.intercept;
  tiles_.visit(setup.nodes, 0, 0, [&](int, const Tile<T>& tile) {
    basis_->residual().middleRows(tile.first_row, tile.targets.rows()) = tile.targets;
    basis_->candidates(ones).middleRows(tile.first_row, tile.targets.rows()) = tile.basis;
  });
  basis_->next_columns(ones) = basis_->candidates(ones);
  basis_->offer(ones, 0, setup.workers);
  if (ones == 1) basis_->pool().take(0);
  extend_factor();
}

template <class T>
void InMemorySolver<T>::write_nodes(Index first, Block<T> out) {
  tiles_.visit(setup_.nodes, first, out.cols(), [&](int, const Tile<T>& tile) {
    out.middleRows(tile.first_row, tile.basis.rows()) = tile.basis.rightCols(out.cols());
  });
}

template <class T>
void InMemorySolver<T>::offer(Index count) {
  auto candidates = basis_->candidates(count);
  write_nodes(setup_.nodes.size, candidates);
  basis_->offer(count, setup_.ridge, setup_.workers);
  // Σw·h is R₀₀ times the candidate's entry in the intercept's row of R.
  const Index size = factor_.size;
  const auto D = basis_->coefficients(size, count);
  for (Index j = 0; j < count; ++j) {
    double sum = 0;
    if (factor_.layout.intercept)
      sum = factor_.R(0, 0) *
            (basis_->keeps_columns() ? factor_.R.row(0).head(size).dot(D.col(j)) : D(0, j));
    measure(j, basis_->norms()[j], sum);
  }
  track_coefficients(basis_->pool(), factor_.R.topLeftCorner(size, size), D,
                     basis_->keeps_columns());
}

template <class T>
void InMemorySolver<T>::commit() {
  const Index count = pool().n_taken();
  setup_.nodes.keep(pool().taken());
  // Computing them again spares a second block of N rows.
  if (basis_->keeps_columns()) write_nodes(setup_.nodes.size - count, basis_->next_columns(count));
  extend_factor();
}

template <class T>
void InMemorySolver<T>::extend_factor() {
  const Index size = factor_.size, count = pool().n_taken();
  const Reduced own{factor_.R.block(size, size, count, count), factor_.Z.middleRows(size, count),
                    factor_.rss};
  if (!basis_->commit(own, setup_.workers)) throw LostDigits{};
  // With H = QR, coefficients on H become coefficients on Q through R.
  auto above = factor_.R.block(0, size, size, count);
  if (basis_->keeps_columns())
    multiply<double>(factor_.R.topLeftCorner(size, size), basis_->coefficients(size, count), above);
  else
    above = basis_->coefficients(size, count);
  factor_.extend(count);
}

template class InMemorySolver<float>;
template class InMemorySolver<double>;

}  // namespace growelm::GROWELM_SIMD
