#include "growelm/solvers/projection.hpp"

#include <utility>

#include "growelm/linalg/triangular.hpp"

namespace growelm::GROWELM_SIMD {
namespace {

// The rows of one product. Given several tiles, it fetches the next while it works on one.
template <class T>
Index tiles_at_once(Index rows, const ThreadPool& workers) {
  const Index tiles = ceil_div(rows, kTileRows<T>);
  return kTileRows<T> * ceil_div(tiles, round_up(ceil_div(tiles, 16), workers.size()));
}

}  // namespace

template <class T>
Projection<T>::Projection(const ProjectionShape& shape)
    : shape_(shape),
      rows_(shape.rows),
      span_(shape.rows + shape.has_ridge * shape.capacity, shape.capacity),
      small_(shape.pool, shape.pool),
      other_small_(shape.pool, shape.pool),
      work_(span_.rows(), shape.pool),
      residual_(span_.rows(), shape.targets),
      narrow_(std::max(shape.capacity, shape.pool), std::max(shape.pool, shape.targets)),
      D_(shape.capacity, shape.pool),
      correction_(shape.capacity, shape.pool),
      norms_(shape.pool),
      pool_(shape.pool, shape.targets, shape.capacity),
      partial_sums_(make_buffers<double>(shape.threads, narrow_.rows(), narrow_.cols())),
      tile_copies_(make_buffers<T>(shape.threads, kTileRows<T>, shape.pool + shape.targets)) {
  for (int worker = 0; worker < shape.threads; ++worker)
    partial_reductions_.emplace_back(shape.pool, shape.targets);
  residual_.setZero();
}

template <class T>
void Projection<T>::set_to_cross(Block<double> out, const ConstBlock<T>& A, const ConstBlock<T>& B,
                                 ThreadPool& workers) {
  const auto share = [&](int worker) {
    return partial_sums_[worker].topLeftCorner(out.rows(), out.cols());
  };
  for (int worker = 0; worker < workers.size(); ++worker) share(worker).setZero();
  workers.for_tiles(
      A.rows(), tiles_at_once<T>(A.rows(), workers), [&](int worker, Index row, Index count) {
        add_cross<T>(A.middleRows(row, count), B.middleRows(row, count), share(worker));
      });
  out = share(0);
  for (int worker = 1; worker < workers.size(); ++worker) out += share(worker);
}

template <class T>
void Projection<T>::product(Block<T> C, Into into, const ConstBlock<T>& A,
                            const ConstBlock<double>& B, Second second, ThreadPool& workers) {
  auto narrow = narrow_.topLeftCorner(B.rows(), B.cols());
  narrow = B.cast<T>();
  workers.for_tiles(
      C.rows(), tiles_at_once<T>(C.rows(), workers), [&](int, Index row, Index count) {
        multiply<T>(A.middleRows(row, count), narrow, C.middleRows(row, count), into, second);
      });
}

template <class T>
void Projection<T>::divide_from_right(Block<T> c, const ConstBlock<double>& R,
                                      ThreadPool& workers) {
  auto narrow = narrow_.topLeftCorner(R.rows(), R.cols());
  narrow = R.cast<T>();
  workers.for_tiles(c.rows(), kTileRows<T>, [&](int, Index row, Index count) {
    solve_upper_from_right<T>(narrow, c.middleRows(row, count));
  });
}

template <class T>
void Projection<T>::offer(Index count, double ridge, ThreadPool& workers) {
  ridge_ = ridge;
  rows_ = shape_.rows + shape_.has_ridge * size_;
  auto C = work_.topLeftCorner(rows_, count);
  C.bottomRows(rows_ - shape_.rows).setZero();
  for (Index j = 0; j < count; ++j) norms_[j] = C.col(j).squaredNorm();

  // One projection leaves a trace of the span, which matters only if little else is left.
  constexpr double little = sizeof(T) == sizeof(float) ? 1e-2 : 1e-7;
  coefficients(size_, count).setZero();
  for (int round = 0; round < 2 && size_ > 0; ++round) {
    const auto d = correction(count);
    set_to_cross(d, held(dual()), C, workers);     // d = H†h
    subtract_product(C, held(span_), d, workers);  // c = h − Hd
    coefficients(size_, count) += d;
    bool cancelled = false;
    for (Index j = 0; j < count && round == 0; ++j)
      cancelled = cancelled || C.col(j).squaredNorm() < little * norms_[j];
    if (!cancelled) break;
  }

  const auto share = [&](int worker) { return partial_reductions_[worker].leading(count); };
  for (int worker = 0; worker < workers.size(); ++worker) share(worker).clear();
  workers.for_tiles(rows_, kTileRows<T>, [&](int worker, Index row, Index rows) {
    auto copy = tile_copies_[worker].topLeftCorner(rows, count + shape_.targets);
    copy.leftCols(count) = C.middleRows(row, rows);
    copy.rightCols(shape_.targets) = residual_.middleRows(row, rows);
    absorb_rows<T>(share(worker), copy.leftCols(count), copy.rightCols(shape_.targets));
  });
  // Each candidate's own ridge row is orthogonal to all else, so it joins only here.
  Reduced reduced = pool_.reset(count);
  reduced.clear();
  reduced.R.diagonal().setConstant(std::sqrt(ridge));
  for (int worker = 0; worker < workers.size(); ++worker)
    absorb_reduced(reduced, share(worker), workers);
}

template <class T>
bool Projection<T>::orthonormalise(Block<T> c, Block<double> R, ThreadPool& workers) {
  const Index count = c.cols();
  auto second_R = small_.topLeftCorner(count, count);
  set_to_cross(second_R, c, c, workers);
  if (!cholesky_in_place(second_R, 0.1)) return false;
  second_R.template triangularView<Eigen::StrictlyLower>().setZero();
  divide_from_right(c, second_R, workers);
  multiply<double>(correction(count), R, coefficients(size_, count), Into::add);
  auto first_R = other_small_.topLeftCorner(count, count);
  first_R = R;
  multiply<double>(second_R, first_R, R);
  return true;
}

template <class T>
bool Projection<T>::commit(Reduced out, ThreadPool& workers) {
  const Index count = pool_.n_taken();
  pool_.write(out);
  if (count == 0) return true;
  gather_columns<T>(work_.topRows(rows_), 0, pool_.taken());
  gather_columns<double>(D_.topRows(size_), 0, pool_.taken());
  if (shape_.has_ridge) {
    const Index old = std::exchange(rows_, rows_ + count);
    for (Buffer<T>* tall : {&span_, &dual()}) tall->block(old, 0, count, size_).setZero();
    fresh(span_, count).bottomRows(rows_ - shape_.rows).setZero();
    work_.block(old, 0, count, count).setZero();
    for (Index t = 0; t < count; ++t)
      work_(old + t, t) = span_(old + t, size_ + t) = static_cast<T>(std::sqrt(ridge_));
  }
  auto c = work_.topLeftCorner(rows_, count);
  divide_from_right(c, out.R, workers);
  if (!extend(c, out.R, workers)) return false;
  size_ += count;

  auto residual = residual_.topRows(rows_);
  set_to_cross(out.Z, c, residual, workers);
  subtract_product(residual, c, out.Z, workers);
  for (Index j = 0; j < shape_.targets; ++j)
    out.rss[j] = residual.col(j).template cast<double>().squaredNorm();
  return true;
}

template class Projection<float>;
template class Projection<double>;

}  // namespace growelm::GROWELM_SIMD
