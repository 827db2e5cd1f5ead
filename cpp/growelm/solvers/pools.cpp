#include "growelm/solvers/pools.hpp"

#include "growelm/linalg/products.hpp"
#include "growelm/linalg/triangular.hpp"

namespace growelm::GROWELM_SIMD {

GramPool::GramPool(Index capacity, Index targets, ThreadPool& workers)
    : Pool(capacity),
      workers_(workers),
      gram_(nullptr, 0, 0, Eigen::OuterStride<>(0)),
      overlaps_(capacity, targets),
      remaining_(capacity),
      rss_(targets),
      rows_(capacity, capacity),
      z_(capacity, targets) {}

void GramPool::reset(Block<double> gram, const ConstBlock<double>& overlaps, const Vector& rss) {
  // Placement new is Eigen's way to point a Map elsewhere.
  new (&gram_) Mapped<double>(gram.data(), gram.rows(), gram.cols(),
                              Eigen::OuterStride<>(gram.outerStride()));
  mirror_upper(gram);  // a row of the upper half is then a column, and quick to read
  overlaps_.topRows(gram.cols()) = overlaps.transpose();
  remaining_.head(gram.cols()) = gram.diagonal();
  rss_ = rss;
  folded_ = 0;
  taken_.clear();
}

void GramPool::eliminate(Index j, Index first) {
  const Index step = n_taken(), count = gram_.cols() - first;
  const double pivot = std::sqrt(remaining_[j]);
  auto row = rows_.col(step).segment(first, count);
  row.head(j - first) = gram_.row(j).segment(first, j - first).transpose();
  row.tail(gram_.cols() - j) = gram_.col(j).tail(gram_.cols() - j);
  row.noalias() -= rows_.block(first, folded_, count, step - folded_) *
                   rows_.row(j).segment(folded_, step - folded_).transpose();
  row *= 1 / pivot;
  rows_(j, step) = pivot;
  z_.row(step) = overlaps_.row(j) / pivot;
  rss_ -= z_.row(step).cwiseAbs2().transpose();
  remaining_.segment(first, count) -= row.cwiseAbs2();
  for (Index i = 0; i < z_.cols(); ++i) overlaps_.col(i).segment(first, count) -= z_(step, i) * row;
  taken_.push_back(j);
}

// Subtracting many rows' share from the Gram matrix at once is a matrix product, and so faster.
void GramPool::take(Index j) {
  eliminate(j, j);
  if (n_taken() - folded_ < kPanel) return;
  const Index rest = gram_.cols() - j - 1;
  const auto rows = rows_.block(j + 1, folded_, rest, kPanel);
  update_lower(rows, rows, gram_.bottomRightCorner(rest, rest), Into::subtract, workers_);
  folded_ = n_taken();
}

void GramPool::write(Reduced out) const {
  for (Index first = 0; first < n_taken(); first += 16)
    for (Index t = first; t < n_taken(); ++t)
      for (Index s = first; s < std::min(first + 16, t + 1); ++s) out.R(s, t) = rows_(taken_[t], s);
  out.Z = z_.topRows(n_taken());
  out.rss = rss_.cwiseMax(0);
}

QrPool::QrPool(Index capacity, Index targets, Index basis_capacity)
    : Pool(capacity), reduced_(capacity, targets), d_(basis_capacity + capacity, capacity) {}

Block<double> QrPool::track(Index basis_size, const Vector& norms) {
  norms_ = &norms;
  basis_size_ = basis_size;
  return d_.topLeftCorner(basis_size, count_);
}

double QrPool::subtracted(Index j) const {
  return norms_ ? d_.col(j).head(basis_size_ + n_taken()).squaredNorm() : 0;
}

Reduced QrPool::reset(Index count) {
  norms_ = nullptr;
  count_ = count;
  taken_.clear();
  return reduced_.leading(count);
}

double QrPool::overlap(Index j, Index outputs) const {
  const auto c = part_left(j);
  double total = 0;
  for (Index k = 0; k < outputs; ++k)
    total += square(c.dot(reduced_.Z.col(k).segment(n_taken(), c.size())));
  return total;
}

void QrPool::take(Index j) {
  const Index step = n_taken(), size = basis_size_ + step;
  reflect_onto_axis(j);
  for (Index k = j + 1; k < count_ && norms_; ++k) {
    const double share = reduced_.R(step, k) / reduced_.R(step, j);
    d_.col(k).head(size) -= share * d_.col(j).head(size);
    d_(size, k) = share * std::sqrt((*norms_)[j]);
  }
  taken_.push_back(j);
}

// One reflection turns c into a multiple of its first unit vector. Later candidates are triangular
// still, but for the rows that were skipped.
void QrPool::reflect_onto_axis(Index j) {
  const Index step = n_taken(), length = j + 1 - step;
  if (length == 1) return;
  auto v = reduced_.R.col(j).segment(step, length);
  const double norm = std::copysign(v.norm(), v[0]);
  v[0] += norm;
  v /= std::sqrt(std::abs(norm)) * std::sqrt(std::abs(v[0]));
  const auto reflect = [&](Block<double> columns) {
    for (Index k = 0; k < columns.cols(); ++k) columns.col(k) -= v.dot(columns.col(k)) * v;
  };
  reflect(reduced_.R.block(step, j + 1, length, count_ - j - 1));
  reflect(reduced_.Z.middleRows(step, length));
  v.setZero();
  v[0] = -norm;
}

void QrPool::write(Reduced out) const {
  const Index count = n_taken();
  for (Index t = 0; t < count; ++t) out.R.col(t) = reduced_.R.col(taken_[t]).head(count);
  out.Z = reduced_.Z.topRows(count);
  for (Index k = 0; k < out.rss.size(); ++k)
    out.rss[k] = reduced_.rss[k] + reduced_.Z.col(k).segment(count, count_ - count).squaredNorm();
}

}  // namespace growelm::GROWELM_SIMD
