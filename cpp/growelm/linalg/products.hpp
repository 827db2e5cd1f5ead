// The two matrix products that carry nearly all of the arithmetic. They are written on Eigen's
// SIMD packets because Eigen's own product takes its packing buffers from the heap, and cannot
// sum float32 tiles into float64. Neither allocates, and no output may alias an input.
#pragma once

#include <limits>

#include "growelm/base/thread_pool.hpp"

namespace growelm::GROWELM_SIMD {

constexpr Index kWholeMatrix = std::numeric_limits<Index>::max() / 2;

// C += sign · AᵀB, for A (n, p), B (n, q) and C (p, q). Only the entries with i ≤ j + diagonal
// are sure to be updated: pass 0 for the upper half of a Gram matrix.
template <class T>
void add_cross(const ConstBlock<T>& A, const ConstBlock<T>& B, Block<double> C, double sign = 1,
               Index diagonal = kWholeMatrix);

enum class Into { assign, add, subtract };
enum class Second { as_is, transposed };

// C = AB, C += AB or C −= AB, for A (n, p), B (p, q) and C (n, q). An entry's rounding does not
// depend on its place in C.
template <class T>
void multiply(const ConstBlock<T>& A, const ConstBlock<T>& B, Block<T> C, Into into = Into::assign,
              Second second = Second::as_is);

// C += ABᵀ or C −= ABᵀ, in the lower half of a square C and in its diagonal blocks of kPanel.
void update_lower(const ConstBlock<double>& A, const ConstBlock<double>& B, Block<double> C,
                  Into into, ThreadPool& workers);

}  // namespace growelm::GROWELM_SIMD
