// Small summaries of the rows. They merge, and do not depend on the rows' order or grouping.
#pragma once

#include "growelm/base/team.hpp"
#include "growelm/data/rows.hpp"

namespace growelm::GROWELM_SIMD {

// Weighted means and standard deviations of the columns. Nothing is squared at its own scale, so
// values near 1e±300 are safe.
struct Moments {
  double weight = 0;
  Vector mean, deviation;

  void merge(const Moments& other);
};

// Throws if the table, called `name`, holds a NaN or an infinity.
Moments column_moments(const Table& table, const Table& weights, const char* name, Team& team);

// A hash of a row's features and targets. They are rounded after scaling, so that a change of
// units leaves it as it is.
// With it: where the row first stands, and the weight of all its repeats.
struct DistinctRow {
  std::uint64_t hash;
  Index row;
  double weight;
};

// The `size` distinct rows of positive weight with the smallest hashes, in that order: a uniform
// sample, whose largest hash also tells how many distinct rows there are.
std::vector<DistinctRow> sketch_rows(const Rows& rows, Index size, Team& team);

}  // namespace growelm::GROWELM_SIMD
