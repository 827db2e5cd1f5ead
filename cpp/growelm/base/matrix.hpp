// The matrix types of the core. Everything is column-major, and every size is 64-bit.
#pragma once

#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "growelm/base/memory.hpp"

static_assert(EIGEN_MAJOR_VERSION == 5, "growelm needs Eigen 5; see docs/development.md.");

// GROWELM_SIMD names the build, so that the builds' types stay apart within one process.
namespace growelm::GROWELM_SIMD {

using Index = Eigen::Index;
using Vector = Eigen::VectorXd;
using VectorBlock = Eigen::Ref<Vector>;

template <class T>
using Matrix = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic>;
// Only for large matrices that pass to or from NumPy.
using RowMajorMatrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
template <class T>
using Block = Eigen::Ref<Matrix<T>>;
template <class T>
using ConstBlock = Eigen::Ref<const Matrix<T>>;
template <class T>
using Mapped = Eigen::Map<Matrix<T>, Eigen::Unaligned, Eigen::OuterStride<>>;

// Rows are worked on in tiles of 3 KiB a column: a product kernel's columns then fit in L1.
template <class T>
constexpr Index kTileRows = 3072 / sizeof(T);

// Wide matrices are worked on in panels of so many columns: two panels of a tile fit in L2.
constexpr Index kPanel = 48;

// Of the hidden layer. Sums over tiles, the factor and the weights are float64 either way.
enum class Precision {
  float64,
  float32,
  int16,  // computed in float32, and rounded for its products
};

constexpr Index ceil_div(Index count, Index unit) { return (count + unit - 1) / unit; }
constexpr Index round_up(Index count, Index unit) { return ceil_div(count, unit) * unit; }
constexpr double square(double value) { return value * value; }

// An uninitialised matrix that is allocated once and cannot resize. Columns start on cache lines,
// an odd number of lines apart, so that neighbouring columns do not evict one another.
template <class T>
class Buffer : private Storage, public Mapped<T> {
 public:
  Buffer(Index rows, Index cols, Filled filled = Filled::wholly)
      : Storage(static_cast<double>(pitch(rows)) * static_cast<double>(cols) * sizeof(T), filled),
        Mapped<T>(static_cast<T*>(address()), rows, cols, Eigen::OuterStride<>(pitch(rows))) {}
  Buffer(Buffer&&) = default;

 private:
  static Index pitch(Index rows) {
    constexpr Index line = kCacheLine / sizeof(T);
    return (ceil_div(rows, line) | 1) * line;
  }
};

template <class T>
std::vector<Buffer<T>> make_buffers(Index count, Index rows, Index cols) {
  std::vector<Buffer<T>> buffers;
  buffers.reserve(count);
  for (Index i = 0; i < count; ++i) buffers.emplace_back(rows, cols);
  return buffers;
}

// The entry of this name, in a list of activations, samplers, solvers or losses.
template <class List>
const auto& find_named(const List& list, const std::string& name) {
  for (const auto& entry : list)
    if (name == entry.name) return entry;
  throw std::invalid_argument("Unknown name: " + name);
}

// to = fromᵀ, in strips that stay in cache.
template <class T>
void transpose_into(const ConstBlock<double>& from, Block<T> to) {
  constexpr Index kRows = 128, kColumns = 16;
  for (Index i = 0; i < from.rows(); i += kRows)
    for (Index j = 0; j < from.cols(); j += kColumns) {
      const Index rows = std::min(kRows, from.rows() - i),
                  columns = std::min(kColumns, from.cols() - j);
      to.block(j, i, columns, rows) =
          from.block(i, j, rows, columns).transpose().template cast<T>();
    }
}

// Moves columns first + chosen[i] to first + i. `chosen` ascends, so none is overwritten early.
template <class T>
void gather_columns(Block<T> matrix, Index first, const std::vector<Index>& chosen) {
  for (Index i = 0; i < static_cast<Index>(chosen.size()); ++i)
    if (chosen[i] != i) matrix.col(first + i) = matrix.col(first + chosen[i]);
}

}  // namespace growelm::GROWELM_SIMD
