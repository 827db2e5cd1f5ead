// Box nodes: 1 for a row inside a box of the features, and 0 outside.
//
// Boxes come in trees. A row starts in a tree's part 0. Box p, for p = 1, 2, …, takes the rows that
// are now in its parent's part and pass its test, and they become part p. So a row is inside the
// box of the part where it ends, and inside that box's ancestors.
#pragma once

#include "growelm/base/matrix.hpp"

namespace growelm::GROWELM_SIMD {

struct Box {
  Index place, parent;  // within the tree, with parent < place; place 1 starts a tree
  Index feature;
  double threshold;
  bool above;  // the test is (feature > threshold) == above
};

constexpr Index kMostParts = 64;  // of a tree

class Boxes {
 public:
  static constexpr Index kMostRows = 192;

  // `coef` is (boxes, m). Throws unless the boxes form trees on so many features.
  Boxes(std::vector<Box> boxes, Index features, const ConstBlock<double>& coef);

  Index size() const { return static_cast<Index>(boxes_.size()); }

  // `features` has at most kMostRows rows, and the results have a column for each.
  template <class T>
  void add_outputs(const ConstBlock<T>& features, Block<double> out) const;
  template <class T>
  void write_values(const ConstBlock<T>& features, Block<double> out) const;

 private:
  // Calls visit(first box of a tree, each row's part).
  template <class T, class Visit>
  void for_trees(const ConstBlock<T>& features, Visit visit) const;

  std::vector<Box> boxes_;
  Matrix<double> totals_;  // (m, 1 + boxes): zero, then each box's weights plus its ancestors'
};

}  // namespace growelm::GROWELM_SIMD
