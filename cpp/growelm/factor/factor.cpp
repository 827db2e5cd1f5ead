// Weights and errors from the triangular factor of a ridge regression.
#include "growelm/factor/factor.hpp"

#include "growelm/linalg/products.hpp"
#include "growelm/linalg/triangular.hpp"

namespace growelm::GROWELM_SIMD {

Factor::Factor(const Layout& layout, Index node_capacity, double ridge, double total_weight)
    : ReducedBuffer(node_capacity + 1, layout.targets()),
      layout(layout),
      ridge(ridge),
      total_weight(total_weight),
      inverse_(node_capacity + 1, node_capacity + 1),
      weights_(node_capacity + 1, layout.outputs) {}

void Factor::extend(Index count) {
  const Index old = size;
  size += count;
  R.block(old, 0, count, old).setZero();
  for (Index j = old; j < size; ++j) R.col(j).segment(j + 1, size - j - 1).setZero();
}

void Factor::restart(Index columns) {
  size = inverted_ = 0;
  extend(columns);
}

void Factor::truncate(Index n_nodes) {
  const Index dropped = nodes() - n_nodes;
  size -= dropped;
  inverted_ = std::min(inverted_, size);
  for (Index j = 0; j < rss.size(); ++j) rss[j] += Z.col(j).segment(size, dropped).squaredNorm();
}

void Factor::raise_ridge(double raised, ThreadPool& workers) {
  if (raised <= ridge) return;
  ReducedBuffer scratch(size, Z.cols());
  absorb_ridge(reduced(), raised - ridge, layout.intercept, scratch.leading(size), workers);
  ridge = raised;
  restart(size);
}

void Factor::undo_shift(const ConstBlock<double>& shift) {
  if (!layout.intercept) return;
  R.block(0, 1, 1, nodes()) += R(0, 0) * shift.leftCols(nodes());
  const Vector shifts = shift.row(0).head(nodes());
  for (Index j = 1; j < inverted_; ++j)
    inverse_(0, j) -= shifts.head(j).dot(inverse_.col(j).segment(1, j));
}

void Factor::solve(Block<double> out) const {
  out = Z.topLeftCorner(out.rows(), out.cols());
  solve_upper(R.topLeftCorner(out.rows(), out.rows()), out);
}

ConstBlock<double> Factor::inverse(ThreadPool& workers) {
  inverse_.block(inverted_, 0, size - inverted_, inverted_).setZero();
  invert_upper(R.topLeftCorner(size, size), inverse_.topLeftCorner(size, size), inverted_, workers);
  inverted_ = size;
  return inverse_.topLeftCorner(size, size);
}

// The penalised error of a smaller network is rss plus the squares of the later rows of Z; summed
// from the end, nothing cancels. The penalty ridge·‖B‖² is then taken out again.
void Factor::error_path(Index first_node, const Vector& units, VectorBlock out,
                        ThreadPool& workers) {
  const Index m = layout.outputs, ones = layout.intercept, first = ones + first_node;
  const auto share = [&](Index j) { return units.size() > 0 ? square(units[j]) : 1; };
  const auto squares = [&](const auto& rows) {
    double sum = 0;
    for (Index j = 0; j < m; ++j) sum += share(j) * rows.col(j).squaredNorm();
    return sum;
  };
  out[size - first] = 0;
  for (Index j = 0; j < m; ++j) out[size - first] += share(j) * rss[j];
  for (Index i = size - 1; i >= first; --i) out[i - first] = out[i - first + 1] + squares(Z.row(i));
  if (ridge > 0) {
    const auto S = inverse(workers);
    weights_.topRows(size).setZero();
    solve(weights_.topRows(first));
    for (Index i = first; i <= size; ++i) {
      workers.checkpoint();
      out[i - first] -= ridge * squares(weights_.middleRows(ones, i - ones));
      for (Index j = 0; j < m && i < size; ++j)
        weights_.col(j).head(i + 1) += Z(i, j) * S.col(i).head(i + 1);
    }
  }
  out = (out.cwiseMax(0) / (total_weight * static_cast<double>(m))).cwiseSqrt();
}

// The penalised error is rss + ‖Z − R·B‖².
double Factor::error_of(const ConstBlock<double>& B, const Vector& units) const {
  Matrix<double> gap = Z.topLeftCorner(size, B.cols());
  multiply<double>(R.topLeftCorner(size, size), B, gap, Into::subtract);
  double sum = 0;
  for (Index j = 0; j < B.cols(); ++j)
    sum += square(units[j]) *
           (rss[j] + gap.col(j).squaredNorm() - ridge * B.col(j).tail(nodes()).squaredNorm());
  return layout.error_of(std::max(sum, 0.0) / total_weight);
}

}  // namespace growelm::GROWELM_SIMD
