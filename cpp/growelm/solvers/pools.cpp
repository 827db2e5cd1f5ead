#include "growelm/solvers/pools.hpp"

#include "growelm/linalg/products.hpp"

namespace growelm::GROWELM_SIMD {

GramPool::GramPool(Index capacity, Index targets)
    : Pool(capacity),
      gram_(nullptr, 0, 0, Eigen::OuterStride<>(0)),
      overlaps_(gram_),
      remaining_(capacity),
      rss_(targets),
      rows_(capacity, capacity),
      z_(targets, capacity) {}

void GramPool::reset(Block<double> gram, Block<double> overlaps, const Vector& rss) {
  // Placement new is Eigen's way to point a Map elsewhere.
  for (auto [map, block] : {std::pair{&gram_, &gram}, std::pair{&overlaps_, &overlaps}})
    new (map) Mapped<double>(block->data(), block->rows(), block->cols(),
                             Eigen::OuterStride<>(block->outerStride()));
  remaining_.head(gram.cols()) = gram.diagonal();
  rss_ = rss;
  folded_ = 0;
  taken_.clear();
}

void GramPool::eliminate(Index j, Index first) {
  const Index step = n_taken(), count = gram_.cols() - first;
  const double pivot = std::sqrt(remaining_[j]);
  auto row = rows_.col(step).segment(first, count);
  for (Index k = first; k < gram_.cols(); ++k)
    rows_(k, step) = gram_(std::min(j, k), std::max(j, k));
  row.noalias() -= rows_.block(first, folded_, count, step - folded_) *
                   rows_.row(j).segment(folded_, step - folded_).transpose();
  row *= 1 / pivot;
  rows_(j, step) = pivot;
  z_.col(step) = overlaps_.col(j) / pivot;
  rss_ -= z_.col(step).cwiseAbs2();
  remaining_.segment(first, count) -= row.cwiseAbs2();
  for (Index k = first; k < gram_.cols(); ++k)
    for (Index i = 0; i < z_.rows(); ++i) overlaps_(i, k) -= z_(i, step) * rows_(k, step);
  taken_.push_back(j);
}

// Subtracting many rows' share from the Gram matrix at once is a matrix product, and so faster.
void GramPool::take(Index j) {
  constexpr Index batch = kPanel;
  eliminate(j, j);
  if (n_taken() - folded_ < batch) return;
  const auto rows = rows_.middleCols(folded_, batch);
  for (Index first = j + 1; first < gram_.cols(); first += batch) {
    const Index width = std::min(batch, gram_.cols() - first), height = first + width - j - 1;
    multiply<double>(rows.middleRows(j + 1, height), rows.middleRows(first, width),
                     gram_.block(j + 1, first, height, width), Into::subtract, Second::transposed);
  }
  folded_ = n_taken();
}

void GramPool::write(Reduced out) const {
  for (Index t = 0; t < n_taken(); ++t)
    for (Index s = 0; s <= t; ++s) out.R(s, t) = rows_(taken_[t], s);
  out.Z = z_.leftCols(n_taken()).transpose();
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
