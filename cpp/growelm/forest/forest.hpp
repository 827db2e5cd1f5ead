// Binary trees of any size, and the way of rows through them.
#pragma once

#include <utility>

#include "growelm/base/matrix.hpp"

namespace growelm::GROWELM_SIMD {

constexpr Index kMinRowsInLeaf = 3;  // so that no leaf tells one row's target

// A place in a tree is the number of a fork, or ~(the number of a leaf).
using Place = std::int32_t;

struct Fork {
  std::int32_t feature;
  float threshold;
  Place next[2];  // the second is for a feature above the threshold
};

// How trees pass to Python and to files: one after another, and each in level order. The first has
// an entry for each node: its feature, or −1 for a leaf. The second has each fork's threshold.
using Outline = std::pair<Vector, Vector>;

// A fork comes after its parent. There is a leaf for each fork, and one more for each tree.
struct Forest {
  static constexpr Index kMaxWalks = 256;

  Forest() = default;
  // Throws unless these are whole trees on so many features.
  Forest(const Outline& outline, Index n_features);

  Index n_leaves() const { return static_cast<Index>(forks.size() + roots.size()); }

  // Of the first tree, as far as it `is_split`. `ends` gets the place of each leaf that is left.
  Outline outline(const std::vector<bool>& is_split, std::vector<Place>& ends) const;

  // Walk k takes row rows[k] of x from places[k] to its leaf. All walks take a step in turn, so
  // that none waits for memory or a branch.
  void descend(const ConstBlock<double>& x, const std::uint8_t* rows, Place* places,
               Index count) const {
    std::uint8_t walks[kMaxWalks + 1];
    Index active = 0;
    for (Index k = 0; k < count; ++k)
      walks[active] = static_cast<std::uint8_t>(k), active += places[k] >= 0;
    const Fork* const all = forks.data();
    const double* const cells = x.data();
    for (const Index stride = x.outerStride(); active > 0;)
      for (Index a = 0, end = std::exchange(active, 0); a < end; ++a) {
        const std::uint8_t k = walks[a];
        const Fork& fork = all[places[k]];
        const Place next = fork.next[cells[fork.feature * stride + rows[k]] > fork.threshold];
        places[k] = next, walks[active] = k, active += next >= 0;
      }
  }

  // A column for each fork and then for each leaf, given those of the leaves: the sums below it.
  Matrix<double> sums_by_node(const ConstBlock<double>& by_leaf) const;
  Index node(Place place) const {
    return place >= 0 ? place : static_cast<Index>(forks.size()) + ~place;
  }

  std::vector<Fork> forks;
  std::vector<Place> roots;
};

}  // namespace growelm::GROWELM_SIMD
