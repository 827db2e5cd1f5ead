#include "growelm/passes/sample_gram.hpp"

#include "growelm/linalg/products.hpp"

namespace growelm::GROWELM_SIMD {
namespace {

constexpr Index kDrawsAtOnce = 192;
constexpr Index kLine = kCacheLine / sizeof(float);

// Evenly spaced along the running sum, which is enough as the rows are in random order.
std::vector<Index> draw_rows(const Eigen::ArrayXf& shares, Index draws) {
  std::vector<Index> rows(draws);
  const double step = shares.cast<double>().sum() / static_cast<double>(draws);
  double passed = shares[0];
  for (Index k = 0, row = 0; k < draws; rows[k++] = row)
    while (passed < (static_cast<double>(k) + 0.5) * step && row + 1 < shares.size())
      passed += shares[++row];
  return rows;
}

}  // namespace

SampleGram::SampleGram(const JointBasis& basis, const Eigen::ArrayXf& curvature, Index draws,
                       Index capacity, Team& team)
    : basis_(basis),
      team_(team),
      rows_(draw_rows(curvature, draws)),
      dense_(round_up(basis.n_dense(), kLine), draws),
      gram_(capacity, capacity) {
  const Index width = basis.n_dense();
  const ConstBlock<float> dense = basis.dense();
  Buffer<float> tile(kDrawsAtOnce, width);
  gram_.topLeftCorner(width, width).setZero();
  dense_.bottomRows(dense_.rows() - width).setZero();
  team.for_tiles(draws, kDrawsAtOnce, [&](int, Index first, Index count) {
    for (Index j = 0; j < width; ++j)
      for (Index i = 0; i < count; ++i) tile(i, j) = dense(rows_[first + i], j);
    add_cross<float>(tile.topRows(count), tile.topRows(count), gram_.topLeftCorner(width, width), 1,
                     0);
    for (Index i = 0; i < count; ++i) dense_.col(first + i).head(width) = tile.row(i).transpose();
  });
}

void SampleGram::follow() {
  const std::size_t known = parts_.size();
  for (std::size_t t = known; t < basis_.trees.size(); ++t) {
    auto& parts = parts_.emplace_back(rows_.size());
    for (std::size_t i = 0; i < rows_.size(); ++i) parts[i] = basis_.trees[t].parts[rows_[i]];
    team_.checkpoint();
    for (std::size_t earlier = 0; earlier <= t; ++earlier) add_counts(earlier, t);
  }
  add_dense_part(known);
}

void SampleGram::add_dense_part(std::size_t first_tree) {
  constexpr std::size_t kAtOnce = 4;  // trees, whose sums stay in cache while the rows pass
  const Index width = dense_.rows();
  Buffer<float> sums(width, kAtOnce * kMostParts);
  for (std::size_t first = first_tree; first < parts_.size(); first += kAtOnce) {
    const std::size_t count = std::min(kAtOnce, parts_.size() - first);
    for (std::size_t k = 0; k < count; ++k)
      sums.middleCols(k * kMostParts, basis_.trees[first + k].n_parts()).setZero();
    team_.for_tiles(draws(), kDrawsAtOnce, [&](int, Index row, Index rows) {
      for (std::size_t k = 0; k < count; ++k)
        for (Index i = row; i < row + rows; ++i)
          if (const Index part = parts_[first + k][i])
            sums.col(k * kMostParts + part) += dense_.col(i);
    });
    for (std::size_t k = 0; k < count; ++k) {
      const Tree& tree = basis_.trees[first + k];
      auto own = sums.middleCols(k * kMostParts, tree.n_parts());
      tree.gather_up([&](Index to, Index from) { own.col(to) += own.col(from); });
      gram_.block(0, basis_.n_dense() + tree.first, basis_.n_dense(), tree.n_parts() - 1) =
          own.topRightCorner(basis_.n_dense(), tree.n_parts() - 1).cast<double>();
    }
  }
}

void SampleGram::add_counts(std::size_t earlier, std::size_t later) {
  const Tree &a = basis_.trees[earlier], &b = basis_.trees[later];
  Eigen::Array<std::int32_t, kMostParts, kMostParts> counts;
  counts.leftCols(b.n_parts()).setZero();
  const std::uint8_t *down = parts_[earlier].data(), *across = parts_[later].data();
  for (Index i = 0, n = draws(); i < n; ++i) ++counts(down[i], across[i]);
  b.gather_up([&](Index to, Index from) { counts.col(to) += counts.col(from); });
  for (Index j = 1; j < b.n_parts(); ++j) {
    a.gather_up([&](Index to, Index from) { counts(to, j) += counts(from, j); });
    gram_.col(basis_.n_dense() + b.first + j - 1)
        .segment(basis_.n_dense() + a.first, a.n_parts() - 1) =
        counts.col(j).segment(1, a.n_parts() - 1).cast<double>();
  }
}

}  // namespace growelm::GROWELM_SIMD
