// The columns that one input gives the sparse term: a flag for each category, TF-IDF of the tokens
// of a text, or the columns of a sparse X.
//
// They are held as each row's distinct cell, and a product of sparse factors. For text that is
// (cells × words and pairs)·(those × all tokens), so a cell or a word that recurs is worked on
// once. The columns are centred over the rows that have a cell, so any other row gets an average
// answer.
#pragma once

#include "growelm/data/words.hpp"
#include "growelm/linalg/csr.hpp"
#include "growelm/terms/terms.hpp"

namespace growelm::GROWELM_SIMD {

// What a weight stands for, beside its column of X, if it is no token.
enum : Key {
  kMissingKey = 0,    // a missing cell
  kAnyWordsKey = 1,   // a cell that has words
  kEntryKey = 2,      // the cell's value, in a sparse X
  kFirstCodeKey = 8,  // a category. The keys below this one that are left add nothing
};

// Not NaN, and not so small that a weight on it would overflow.
inline bool is_entry(double value) { return std::abs(value) > 1e-290; }

// A pair of cells has the key kFirstPairKey + (the partner's column, slot, partner's slot), in
// fields of 13, 19 and 19 bits. A slot is 0 for a missing cell, and else 1 more than its code or
// its whole number. None if a cell has no slot.
constexpr int kSlotBits = 19;
constexpr Key kFirstPairKey = kFirstHash / 2;

inline std::optional<Key> key_of_pair(Index partner, double own, double other) {
  auto key = static_cast<Key>(partner);
  for (const double x : {own, other}) {
    const bool is_whole = x >= 0 && x < (1 << kSlotBits) - 1 && x == std::floor(x);
    if (!is_whole && !std::isnan(x)) return std::nullopt;
    key = key << kSlotBits | (is_whole ? static_cast<Key>(x) + 1 : 0);
  }
  return kFirstPairKey + key;
}

// A cell's tokens are weighted by this. It lies halfway between effects that add up, and effects
// that share out one unit of length.
inline double length_factor(const Words& cell) { return std::pow(cell.words.size(), -0.25); }

class SparseColumns {
 public:
  // Only what occurs in two of the first `counted` rows gets a column, and at most `most` do.
  SparseColumns(const SparseInput& input, Index counted, Index most, ThreadPool& workers);

  Index size() const { return static_cast<Index>(keys.size()); }
  // Y += A·B. Returns what centring took off each row that has a cell.
  Eigen::RowVectorXf multiply(const ConstBlock<double>& B, Matrix<float>& Y);
  // AᵀG on these rows, or about (A∘A)ᵀG. It lasts until the next call.
  const ByRows& multiply_transposed(const RowRange& range, const Matrix<float>& G,
                                    bool squared = false);

  const SparseInput& input;
  // For each column: its key, or its place in a sparse X; and the factor on that key's value.
  std::vector<Key> keys;
  std::vector<double> scales;
  std::vector<Index> blocks;  // the sizes of the runs of columns that share a ridge
  double evidence = 0;        // that they help: a t statistic

 private:
  void add_row(Index row, Index cell) {
    rows_.push_back(static_cast<std::int32_t>(row)),
        cells_.push_back(static_cast<std::int32_t>(cell));
  }
  void add_flags(Index counted, Index most);
  void add_words(Index counted, Index most);
  void add_entries(Index counted, Index most);

  ThreadPool& workers_;
  std::vector<std::int32_t> rows_, cells_;  // the rows that have a cell, in rising order; and which
  Eigen::VectorXf shares_;                  // of those rows, for each cell
  std::vector<Csr> factors_, transposed_;
  ByRows work_, spare_;
};

}  // namespace growelm::GROWELM_SIMD
