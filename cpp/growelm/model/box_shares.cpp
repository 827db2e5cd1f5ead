#include "growelm/model/box_shares.hpp"

#include <map>

namespace growelm::GROWELM_SIMD {
namespace {

constexpr double kPriorRows = 0.25;  // in each part: training had some, if the background has none

}  // namespace

BoxShares::BoxShares(Boxes boxes, const ConstBlock<double>& background,
                     const std::vector<Index>& columns)
    : expected(Vector::Zero(boxes.total(0, 0).size())), boxes_(std::move(boxes)) {
  std::map<Index, std::vector<double>> counts;
  for (Index row = 0; row < background.rows(); row += Boxes::kMostRows) {
    const Index rows = std::min(Boxes::kMostRows, background.rows() - row);
    boxes_.for_trees<double>(
        background.middleRows(row, rows), [&](Index first, const double* part) {
          auto& own = counts.try_emplace(first, kMostParts, kPriorRows).first->second;
          for (Index i = 0; i < rows; ++i) ++own[static_cast<Index>(part[i])];
        });
  }
  for (const auto& [first, own] : counts) add_tree(first, own, columns);
}

void BoxShares::add_tree(Index first, const std::vector<double>& counts,
                         const std::vector<Index>& columns) {
  const Index m = expected.size();
  Index n_parts = 2;
  while (first + n_parts - 1 < boxes_.size() && boxes_[first + n_parts - 1].place > 1) ++n_parts;
  // Undoing the splits, the last first, gives the means on both sides of each.
  std::vector<double> mass = counts;
  Matrix<double> mean(m, n_parts), if_taken(m, n_parts), if_left(m, n_parts);
  for (Index p = 0; p < n_parts; ++p) mean.col(p) = boxes_.total(first, p);
  for (Index p = n_parts - 1; p > 0; --p) {
    const Index parent = boxes_[first + p - 1].parent;
    const double share = mass[p] / (mass[parent] += mass[p]);
    if_taken.col(p) = (1 - share) * (mean.col(p) - mean.col(parent));
    if_left.col(p) = share * (mean.col(parent) - mean.col(p));
    mean.col(parent) -= if_left.col(p);
  }
  expected += mean.col(0);

  std::vector<std::map<Index, Vector>> by_column(n_parts);
  for (Index p = 1; p < n_parts; ++p) {
    const Box& box = boxes_[first + p - 1];
    const Index column = columns[box.feature];
    by_column[box.parent].try_emplace(column, Vector::Zero(m));
    by_column[p] = by_column[box.parent];
    by_column[p][column] += if_taken.col(p);
    by_column[box.parent][column] += if_left.col(p);
  }
  for (const auto& entries : by_column) {
    for (const auto& [column, credit] : entries) {
      columns_.push_back(column);
      credits_.insert(credits_.end(), credit.begin(), credit.end());
    }
    starts_.push_back(static_cast<Index>(columns_.size()));
  }
}

void BoxShares::add(const ConstBlock<double>& features, double* out, Index width) const {
  const Index m = expected.size();
  Index tree = 0;
  boxes_.for_trees<double>(features, [&](Index first, const double* part) {
    const Index* starts = &starts_[first + tree++];
    for (Index i = 0; i < features.rows(); ++i) {
      const auto p = static_cast<Index>(part[i]);
      double* row = out + i * width;
      for (Index k = starts[p]; k < starts[p + 1]; ++k)
        if (m == 1)
          row[columns_[k]] += credits_[k];
        else
          Eigen::Map<Vector>(row + columns_[k] * m, m) +=
              Eigen::Map<const Vector>(&credits_[k * m], m);
    }
  });
}

}  // namespace growelm::GROWELM_SIMD
