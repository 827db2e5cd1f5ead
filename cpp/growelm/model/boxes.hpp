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

  // Calls visit(first box of a tree, each row's part).
  template <class T, class Visit>
  void for_trees(const ConstBlock<T>& features, Visit visit) const;

  const Box& operator[](Index box) const { return boxes_[box]; }
  // What a row gets from the tree that starts at box `first`, if it ends in this part.
  auto total(Index first, Index part) const { return totals_.col(part > 0 ? first + part : 0); }

 private:
  std::vector<Box> boxes_;
  Matrix<double> totals_;  // (m, 1 + boxes): zero, then each box's weights plus its ancestors'
};

// No step branches on a row, so they all run along the SIMD lanes. A part is held as a T for that.
template <class T, class Visit>
void Boxes::for_trees(const ConstBlock<T>& features, Visit visit) const {
  const Index rows = features.rows();
  alignas(kCacheLine) T part[kMostRows];
  for (Index first = 0, b = 0; first < size(); first = b) {
    if (rows == 1) {
      Index only = 0;
      do {
        const Box& box = boxes_[b];
        const bool passes = (features(0, box.feature) > box.threshold) == box.above;
        only = (passes ? box.parent : -1) == only ? box.place : only;
      } while (++b < size() && boxes_[b].place > 1);
      part[0] = static_cast<T>(only);
    } else {
      std::fill_n(part, rows, 0);
      do {
        const Box& box = boxes_[b];
        const T* x = &features.coeffRef(0, box.feature);
        const T parent = static_cast<T>(box.parent), place = static_cast<T>(box.place);
        const T if_above = box.above ? place : parent, if_not = box.above ? parent : place;
        const double threshold = box.threshold;
        for (Index i = 0; i < rows; ++i) {
          const T moved = x[i] > threshold ? if_above : if_not;
          part[i] = part[i] == parent ? moved : part[i];
        }
      } while (++b < size() && boxes_[b].place > 1);
    }
    visit(first, part);
  }
}

}  // namespace growelm::GROWELM_SIMD
