// Explains trees, shallow or deep.
#pragma once

#include "growelm/forest/forest.hpp"
#include "growelm/model/term.hpp"

namespace growelm::GROWELM_SIMD {

// Calls visit(row, its leaf) for each tree in turn. A few rows take several trees at once.
template <class Visit>
void for_leaves(const Forest& trees, const ConstBlock<double>& x, Visit visit) {
  const Index n = x.rows(), n_trees = trees.roots.size(), at_once = Forest::kMaxWalks / n;
  std::uint8_t rows[Forest::kMaxWalks];
  Place places[Forest::kMaxWalks];
  for (Index first = 0; first < n_trees; first += at_once) {
    Index count = 0;
    for (Index t = first; t < std::min(first + at_once, n_trees); ++t)
      for (Index i = 0; i < n; ++i)
        rows[count] = static_cast<std::uint8_t>(i), places[count++] = trees.roots[t];
    trees.descend(x, rows, places, count);
    for (Index k = 0; k < count; ++k) visit(rows[k], ~places[k]);
  }
}

// Saabas's attribution: each test on a row's path moves what the row can expect of the tree, over
// the background, and the move is credited to the test's column.
class PathShares final : public Attribution {
 public:
  // `values` is (m, leaves).
  PathShares(const Forest& trees, const Matrix<double>& values, const Background& background)
      : trees_(trees),
        columns_(background.columns),
        parents_(trees.forks.size() + values.cols(), -1) {
    constexpr double kPriorRows =
        0.25;  // in each leaf: training had some, if the background has none
    Eigen::RowVectorXd counts = Eigen::RowVectorXd::Constant(values.cols(), kPriorRows);
    for (Index row = 0, n = background.features.rows(); row < n; row += FeatureTile::kMaxRows)
      for_leaves(trees,
                 background.features.middleRows(row, std::min(FeatureTile::kMaxRows, n - row)),
                 [&](Index, Index leaf) { ++counts[leaf]; });
    means_ = trees.sums_by_node(values * counts.asDiagonal());
    means_.array().rowwise() /= trees.sums_by_node(counts).row(0).array();
    baseline.setZero(values.rows());
    for (const Place root : trees.roots) baseline += means_.col(trees.node(root));
    for (std::size_t f = 0; f < trees.forks.size(); ++f)
      for (const Place next : trees.forks[f].next)
        parents_[trees.node(next)] = static_cast<Place>(f);
  }

  void add_shares(FeatureTile& tile, Block<double> shares) const override {
    for_leaves(trees_, tile.inputs<double>(), [&, m = baseline.size()](Index row, Index leaf) {
      for (Index node = trees_.node(static_cast<Place>(~leaf)), up; (up = parents_[node]) >= 0;
           node = up)
        for (Index j = 0, first = columns_[trees_.forks[up].feature] * m; j < m; ++j)
          shares(first + j, row) += means_(j, node) - means_(j, up);
    });
  }

 private:
  const Forest trees_;
  const std::vector<Index>& columns_;
  std::vector<Place> parents_;  // of each node
  Matrix<double> means_;
};

}  // namespace growelm::GROWELM_SIMD
