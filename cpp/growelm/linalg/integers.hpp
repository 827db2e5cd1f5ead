// Exact products of matrices of 12-bit integers, at four to eight times the speed of float64.
#pragma once

#include "growelm/base/matrix.hpp"

namespace growelm::GROWELM_SIMD {

// 512 products of this size still fit in the 32 bits that a kernel sums in.
constexpr int kLargestInteger = 2047;

// Two rows' int16s. The type is float only so that the floats' code can move it about.
using IntegerPair = float;

// Rounds scale·values, and clamps it to ±kLargestInteger. Row i is paired with row
// i + out.rows(), so `out` has half as many rows, rounded up.
void round_to_pairs(const ConstBlock<float>& values, float scale, Block<IntegerPair> out);

// Whether this build has, and this processor runs, the instruction that multiplies and adds at
// once.
bool has_vnni();

// C += AᵀB, with `diagonal` as in add_cross. Doubles hold the sums of 2³¹ rows exactly.
void add_integer_cross(const ConstBlock<IntegerPair>& A, const ConstBlock<IntegerPair>& B,
                       Block<double> C, Index diagonal, bool use_vnni = has_vnni());

}  // namespace growelm::GROWELM_SIMD
