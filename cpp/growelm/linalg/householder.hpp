// QR factorisation a tile of rows at a time (TSQR).
#pragma once

#include "growelm/base/thread_pool.hpp"

namespace growelm::GROWELM_SIMD {

// A least-squares problem [A | T], reduced by an orthogonal Q: R = QᵀA is upper triangular,
// Z = QᵀT, and rss holds each target's sum of squares outside the span of A.
struct Reduced {
  Block<double> R, Z;
  VectorBlock rss;

  void clear();
  void assign(const Reduced& other);
};

// The storage of a reduced problem of up to `capacity` columns.
class ReducedBuffer {
 public:
  ReducedBuffer(Index capacity, Index targets)
      : R(capacity, capacity), Z(capacity, targets), rss(targets) {}
  Reduced leading(Index size) { return {R.topLeftCorner(size, size), Z.topRows(size), rss}; }

  Buffer<double> R, Z;
  Vector rss;
};

// Adds the rows [A | T] to the problem, by Householder reflections. A and T are destroyed.
template <class T>
void absorb_rows(Reduced problem, Block<T> A, Block<T> targets);

// Adds all rows of `other`, which is destroyed.
void absorb_reduced(Reduced problem, Reduced other, ThreadPool& workers);

// Adds √ridge·I as rows, for the columns from `first` on. `scratch` is of the same size.
void absorb_ridge(Reduced problem, double ridge, Index first, Reduced scratch, ThreadPool& workers);

}  // namespace growelm::GROWELM_SIMD
