// QR factorisation a tile of rows at a time (TSQR).
#pragma once

#include "growelm/base/team.hpp"

namespace growelm::GROWELM_SIMD {

// A least-squares problem [A | T], reduced by an orthogonal Q: R = QᵀA is upper triangular,
// Z = QᵀT, and rss holds each target's sum of squares outside the span of A.
struct Triangle {
  Block<double> R, Z;
  VectorBlock rss;

  void clear();
  void assign(const Triangle& other);
};

// Room for a Triangle of up to `capacity` columns.
class TriangleBuffer {
 public:
  TriangleBuffer(Index capacity, Index targets)
      : R(capacity, capacity), Z(capacity, targets), rss(targets) {}
  Triangle leading(Index size) { return {R.topLeftCorner(size, size), Z.topRows(size), rss}; }

  Buffer<double> R, Z;
  Vector rss;
};

// Adds the rows [A | T] to the problem, by Householder reflections. A and T are destroyed.
template <class T>
void absorb_rows(Triangle triangle, Block<T> A, Block<T> targets);

// Adds all rows of `other`, which is destroyed.
void absorb_triangle(Triangle triangle, Triangle other, Team& team);

// Adds √ridge·I as rows, for the columns from `first` on. `scratch` is of the same size.
void absorb_ridge(Triangle triangle, double ridge, Index first, Triangle scratch, Team& team);

}  // namespace growelm::GROWELM_SIMD
