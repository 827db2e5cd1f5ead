// The columns' moments. They merge, and do not depend on the rows' order or grouping.
#pragma once

#include "growelm/base/thread_pool.hpp"
#include "growelm/data/table.hpp"

namespace growelm::GROWELM_SIMD {

// Weighted means and standard deviations of the columns, and their extremes in the rows that have
// weight. Nothing is squared at its own scale, so values near 1e±300 are safe.
struct Moments {
  double weight = 0;
  Vector mean, deviation, low, high;
  // What rounding took from the means. It shows in merging a column that lies far from zero.
  Vector remainder = Vector::Zero(mean.size());
  void merge(const Moments& other);
};

// Throws if the table, called `name`, holds a NaN or an infinity.
Moments column_moments(const Table& table, const Table& weights, const char* name,
                       ThreadPool& workers);

}  // namespace growelm::GROWELM_SIMD
