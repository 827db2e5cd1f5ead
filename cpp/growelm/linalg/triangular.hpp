// Work on an upper triangular R, in place and without allocation. R's lower half is never read.
#pragma once

#include "growelm/base/thread_pool.hpp"

namespace growelm::GROWELM_SIMD {

// B ← R⁻¹B.
void solve_upper(const ConstBlock<double>& R, Block<double> B);

// B ← R⁻ᵀB.
void solve_upper_transposed(const ConstBlock<double>& R, Block<double> B);

// B ← (RᵀR)⁻¹B, for the leading B.rows() columns of R.
void solve_cholesky(const ConstBlock<double>& R, Block<double> B);

// B ← BR⁻¹.
template <class T>
void solve_upper_from_right(const ConstBlock<T>& R, Block<T> B);

// Fills the columns of S = R⁻¹ from `first` on, given those before it. S's lower half is zeroed
// in those columns, and must be zero in the earlier ones.
void invert_upper(const ConstBlock<double>& R, Block<double> S, Index first, ThreadPool& workers);

// Copies the upper half of G to the lower.
void mirror_upper(Block<double> G);

// The upper half of G ← R with RᵀR = G. False if a pivot falls to `min_pivot`.
bool cholesky_in_place(Block<double> G, double min_pivot = 0);

}  // namespace growelm::GROWELM_SIMD
