// A symmetric matrix in band form, on which K + δI is cheap to solve with for many δ.
#pragma once

#include "growelm/base/thread_pool.hpp"

namespace growelm::GROWELM_SIMD {

// K ← QᵀKQ, which has `width` diagonals below the main one, and Z ← QᵀZ. K is its lower half and
// its diagonal blocks of kPanel. Unlike a tridiagonal form, a band takes matrix products only.
void reduce_to_band(Block<double> K, Block<double> Z, Index width, ThreadPool& workers);

// For each shift δ, with u = (K + δI)⁻¹Z.
struct ShiftedSums {
  Vector trace;  // of (K + δI)⁻¹
  Vector u_squares, u_dot_z;
};

// No eigenvalue of K + shifts[i]·I is below least[i], which holds rounding in check.
ShiftedSums shifted_sums(const ConstBlock<double>& K, const ConstBlock<double>& Z, Index width,
                         const Vector& shifts, const Vector& least, ThreadPool& workers);

}  // namespace growelm::GROWELM_SIMD
