// Splits the boxes' outputs among the columns. Each test on a row's way through a tree moves what
// the row can expect of that tree, and the move is credited to the test's column.
#pragma once

#include "growelm/model/boxes.hpp"

namespace growelm::GROWELM_SIMD {

class BoxShares {
 public:
  // Expectations are over the rows of `background`, (rows, features). `columns` gives each
  // feature's column.
  BoxShares(Boxes boxes, const ConstBlock<double>& background, const std::vector<Index>& columns);

  // Adds to `out`, which is (rows, columns, m) in row-major order with `width` numbers a row.
  void add(const ConstBlock<double>& features, double* out, Index width) const;

  Vector expected;  // of all trees, before any test

 private:
  void add_tree(Index first, const std::vector<double>& counts, const std::vector<Index>& columns);

  Boxes boxes_;
  // A row that ends in part p of tree t gets the entries from starts_[k] to starts_[k + 1], where k
  // counts the parts of all trees. An entry is a column and m credits.
  std::vector<Index> starts_{0}, columns_;
  std::vector<double> credits_;
};

}  // namespace growelm::GROWELM_SIMD
