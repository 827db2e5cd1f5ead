// Greville's update of the pseudoinverse, a block of columns at a time.
#include "growelm/solvers/pseudoinverse.hpp"

#include <string>

#include "growelm/data/encoding.hpp"
#include "growelm/linalg/triangular.hpp"
#include "growelm/solvers/solver.hpp"

namespace growelm::GROWELM_SIMD {
namespace {

// Squares of a column must neither overflow nor vanish.
void check_magnitudes(const Table& table, const char* name, ThreadPool& workers) {
  double values[kTileRows<double>];
  for (Index j = 0; j < table.cols; ++j) {
    workers.checkpoint();
    double largest = 0;
    for (Index row = 0; row < table.rows; row += kTileRows<double>) {
      const Index count = std::min(kTileRows<double>, table.rows - row);
      table.read(j, row, count, values);
      for (Index i = 0; i < count; ++i) {
        if (!(std::abs(values[i]) <= 1e70)) refuse_value(name, values[i], j);
        largest = std::max(largest, std::abs(values[i]));
      }
    }
    if (largest > 0 && largest < 1e-70)
      throw std::invalid_argument(std::string("Input ") + name + " is too small to compute with" +
                                  " (below 1e-70) in column " + std::to_string(j) +
                                  "; rescale it.");
  }
}

void copy_columns(const Table& table, Index first, Block<double> out) {
  for (Index j = 0; j < out.cols(); ++j) table.read(first + j, 0, table.rows, &out(0, j));
}

ProjectionShape checked_shape(const Table& targets, Index capacity, Index pool, int threads) {
  require_memory(
      8.0 * static_cast<double>(targets.rows) * (2.0 * static_cast<double>(capacity) + pool),
      "H and its pseudoinverse take 16 bytes for each row and column. Use a smaller "
      "capacity, or ELMRegressor(solver=\"cholesky\"), which keeps neither.");
  ThreadPool alone(1);
  check_magnitudes(targets, "targets", alone);
  return {targets.rows, capacity, targets.cols, pool, false, threads};
}

}  // namespace

Pseudoinverse::Pseudoinverse(const Table& targets, Index capacity, int threads)
    : threads_(threads),
      basis_(checked_shape(targets, capacity, kBlock, threads), Projector::two_sided),
      coef_(capacity, targets.cols),
      lengths_(capacity),
      block_(kBlock, targets.cols) {
  copy_columns(targets, 0, basis_.residual());
}

void Pseudoinverse::check(const Table& columns, Index room_needed,
                          const std::function<void()>& poll) const {
  using std::to_string;
  if (columns.rows != basis_.data_rows())
    throw std::invalid_argument("The columns have " + to_string(columns.rows) +
                                " rows, but the targets have " + to_string(basis_.data_rows()) +
                                ".");
  if (basis_.size() + room_needed > coef_.rows())
    throw std::invalid_argument("Cannot append " + to_string(room_needed) + " to " +
                                to_string(basis_.size()) + " columns: the capacity is " +
                                to_string(coef_.rows()) + ".");
  ThreadPool alone(1, poll);
  check_magnitudes(columns, "columns", alone);
}

int Pseudoinverse::threads_for(const Table& columns) const {
  const auto width = static_cast<double>(columns.cols);
  return threads_worth_using(threads_, static_cast<double>(columns.rows) * (width + 8) *
                                           (4.0 * static_cast<double>(basis_.size()) + width));
}

void Pseudoinverse::offer(const Table& columns, Index first, Index count, ThreadPool& workers) {
  copy_columns(columns, first, basis_.candidates(count));
  basis_.offer(count, 0, workers);
  const Index size = basis_.size();
  basis_.pool().track(size, basis_.norms()) =
      lengths_.head(size).asDiagonal() * basis_.coefficients(size, count);
}

bool Pseudoinverse::is_independent(Index j) {
  return Tolerance::of(Precision::float64).is_independent(basis_.pool(), j, basis_.norms()[j]);
}

// B ← [B − d·b; b], where b = gT.
bool Pseudoinverse::commit(const Table& columns, Index first, ThreadPool& workers) {
  const Index size = basis_.size(), count = basis_.pool().n_taken();
  copy_columns(columns, first, basis_.next_columns(count));
  const Reduced own = block_.leading(count);
  if (!basis_.commit(own, workers)) return false;
  lengths_.segment(size, count) = basis_.norms().head(count).cwiseSqrt();
  auto b = coef_.middleRows(size, count);
  b = own.Z;
  solve_upper(own.R, b);
  multiply<double>(basis_.coefficients(size, count), b, coef_.topRows(size), Into::subtract);
  return true;
}

void Pseudoinverse::append_dependent(const Table& columns, Index column, ThreadPool& workers) {
  const Index size = basis_.size();
  copy_columns(columns, column, basis_.next_columns(1));
  basis_.append_dependent(workers);
  lengths_[size] = std::sqrt(basis_.norms()[0]);
  const auto d = basis_.coefficients(size, 1);
  for (Index j = 0; j < coef_.cols(); ++j) {
    auto B = coef_.col(j).head(size);
    coef_(size, j) = d.col(0).dot(B) / (1 + d.squaredNorm());
    B -= coef_(size, j) * d.col(0);
  }
}

void Pseudoinverse::append(const Table& columns, const std::function<void()>& poll) {
  check(columns, columns.cols, poll);
  ThreadPool workers(threads_for(columns));
  // Trouble narrows the block to one column, and each success doubles it again.
  for (Index done = 0, width = kBlock; done < columns.cols;) {
    if (done > 0) poll();
    const Index count = std::min(width, columns.cols - done);
    offer(columns, done, count, workers);
    Index taken = 0;
    while (taken < count && is_independent(taken)) basis_.pool().take(taken++);
    if (taken > 0 && commit(columns, done, workers)) {
      done += taken;
      width = std::min(2 * taken, kBlock);
      continue;
    }
    if (taken <= 1) append_dependent(columns, done++, workers);
    width = 1;
  }
}

Vector Pseudoinverse::gains(const Table& candidates, const std::function<void()>& poll) {
  check(candidates, 0, poll);
  ThreadPool workers(threads_for(candidates), poll);
  Vector gains = Vector::Zero(candidates.cols);
  for (Index first = 0; first < candidates.cols; first += kBlock) {
    const Index count = std::min(kBlock, candidates.cols - first);
    offer(candidates, first, count, workers);
    for (Index j = 0; j < count; ++j)
      if (is_independent(j))
        gains[first + j] = basis_.pool().overlap(j, coef_.cols()) / basis_.pool().remaining(j);
  }
  return gains;
}

Index Pseudoinverse::append_best(const Table& candidates, const std::function<void()>& poll) {
  if (candidates.cols == 0) throw std::invalid_argument("There are no candidates to choose from.");
  check(candidates, 1, poll);
  const Vector scores = gains(candidates, poll);
  const Index best = std::max_element(scores.begin(), scores.end()) - scores.begin();
  Table winner = candidates;
  winner.data += best * winner.col_stride;
  winner.cols = 1;
  append(winner, poll);
  return best;
}

}  // namespace growelm::GROWELM_SIMD
