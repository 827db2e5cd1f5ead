// Small samples of the rows. They merge, and do not depend on the rows' order or grouping.
#pragma once

#include "growelm/base/thread_pool.hpp"
#include "growelm/data/rows.hpp"

namespace growelm::GROWELM_SIMD {

// A hash of a row's features and targets. They are rounded after scaling, so that a change of
// units leaves it as it is.
// With it: where the row first stands, and the weight of all its repeats.
struct DistinctRow {
  std::uint64_t hash;
  Index row;
  double weight;
};

// Distinct rows of positive weight, in the order of their hashes. Any leading part is a sample too.
struct Sketches {
  // The smallest hashes: a uniform sample, whose largest also tells how many distinct rows there
  // are.
  std::vector<DistinctRow> uniform;
  // The same, after each hash is divided by a priority that grows with the row's ‖x‖². A few far
  // rows can be most of a node's part outside the network's span, so a sample must not miss them.
  std::vector<DistinctRow> far;
};

Sketches sketch_rows(const Rows& rows, Index uniform_size, Index far_size, ThreadPool& workers);

// The rows of Sketches::far, with their hashes.
struct FarSample {
  const Rows& rows;
  std::vector<std::uint64_t> hashes;

  // The weights under which the first `size` rows, or all if there are fewer, stand for the whole
  // table: each row's own, over its chance to be among them.
  Vector weights_for_table(Index size) const;
};

}  // namespace growelm::GROWELM_SIMD
