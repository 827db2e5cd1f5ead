// The columns of an automatic network on all of its rows: [1, sigmoid nodes, links, boxes].
//
// A link is one of the plain features, as it is. Boxes are never written out as columns: a tree
// keeps one byte a row, the part in which it ends, so a product costs N for each tree.
#pragma once

#include "growelm/data/rows.hpp"
#include "growelm/model/boxes.hpp"
#include "growelm/model/nodes.hpp"

namespace growelm::GROWELM_SIMD {

struct Tree {
  Index first;  // its first box
  std::vector<Box> boxes;
  std::vector<std::uint8_t> parts;  // for each row

  Index n_parts() const { return static_cast<Index>(boxes.size()) + 1; }

  // From sums over the parts to sums over the boxes. `add(to, from)` takes two parts.
  template <class Add>
  void gather_up(Add add) const {
    for (auto box = boxes.rbegin(); box != boxes.rend(); ++box) add(box->parent, box->place);
  }
};

struct RowRange {
  Index first, end;
  Index size() const { return end - first; }
};

class JointBasis {
 public:
  // `sides` are laid one after another: the training rows, the held-back ones, and any others.
  JointBasis(const std::vector<const Rows*>& sides, const Nodes& nodes, Index n_sigmoids,
             const std::vector<Index>& plain_features, bool has_links, Team& team);

  Index n_dense() const { return 1 + n_sigmoids + n_links; }
  Index size() const { return n_dense() + n_boxes; }
  ConstBlock<float> dense() const { return columns_.leftCols(n_dense()); }
  ConstBlock<float> plain() const { return columns_.rightCols(columns_.cols() - 1 - n_sigmoids); }

  void add(Tree tree);
  // Keeps the trees that hold the first so many boxes.
  void truncate(Index boxes);

  // Y = A·B, on those of its rows.
  void outputs(const ConstBlock<double>& B, RowRange rows, Block<float> Y) const;
  // out = AᵀG, over those of its rows.
  void overlaps(const ConstBlock<float>& G, RowRange rows, Block<double> out) const;

  const Layout layout;
  const RowRange training, held, all;
  const Index n_sigmoids, n_links;
  Index n_boxes = 0;
  Buffer<float> targets;  // 0 and 1 for classes
  Eigen::ArrayXf weights;
  std::vector<Tree> trees;

 private:
  Team& team_;
  Buffer<float> columns_;  // [1, sigmoid nodes less their shifts, plain features]
};

}  // namespace growelm::GROWELM_SIMD
