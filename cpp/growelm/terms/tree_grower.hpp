// Gradient boosting of shallow trees, leaf-wise, on histograms of binned features. Only the trees'
// splits are kept: the solver finds their values.
#pragma once

#include "growelm/base/random.hpp"
#include "growelm/terms/terms.hpp"

namespace growelm::GROWELM_SIMD {

constexpr Index kMaxLeaves = 64;

// A row starts in leaf 0. Split p, for p = 1, 2, …, takes the rows that are now in its parent leaf
// and pass its test into the new leaf p. That is the smaller side, unless a monotone
// feature decides.
struct Split {
  Index leaf, parent, feature;
  double threshold;
  bool above;  // the test is (feature > threshold) == above
};

// Moves the rows that the split takes. `x` is the feature, or its bins.
template <class T>
void route(const Split& split, T threshold, const T* __restrict x, T* __restrict leaves,
           Index rows) {
  const T parent = static_cast<T>(split.parent), leaf = static_cast<T>(split.leaf);
  const T if_above = split.above ? leaf : parent, if_not = split.above ? parent : leaf;
  for (Index i = 0; i < rows; ++i) {
    const T moved = x[i] > threshold ? if_above : if_not;
    leaves[i] = leaves[i] == parent ? moved : leaves[i];
  }
}

struct Tree {
  Index first;  // its first column in the term
  std::vector<Split> splits;
  std::vector<std::uint8_t> leaves = {};  // while it is trained: each row's
  std::vector<float> signs = {};  // likewise: that which each split's weights must keep, or 0

  Index n_leaves() const { return static_cast<Index>(splits.size()) + 1; }
  // Calls add(parent, leaf) for each split, the last first: sums by leaf become sums by box.
  template <class Add>
  void fold_up(Add add) const {
    for (auto split = splits.rbegin(); split != splits.rend(); ++split)
      add(split->parent, split->leaf);
  }
};

class TreeGrower {
 public:
  explicit TreeGrower(const TermSetup& setup);

  void start_round(const FitState& state);
  // It may have no splits.
  Tree grow(Index max_leaves);

 private:
  static constexpr Index kBins = 128;

  template <int Width>
  class Builder;

  void choose_outputs(Index max_outputs);

  TrainingSet& set_;
  const std::vector<Index>& features_;  // behind each column of bins_
  const Vector& signs_;
  Random random_;
  Buffer<std::uint8_t> bins_;
  std::vector<std::vector<float>> thresholds_;  // bin b lies above threshold b − 1
  std::vector<Index> columns_, outputs_;        // the tree at hand takes the first few
  Matrix<float> gradient_, curvature_;
  float ridge_ = 0;
  // A Builder's workspace.
  Eigen::ArrayXf row_sums_, histograms_;
  std::vector<std::int32_t> rows_, spare_rows_;
};

}  // namespace growelm::GROWELM_SIMD
