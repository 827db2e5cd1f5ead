// A sparse matrix in compressed rows (CSR), and its product with a dense one.
#pragma once

#include "growelm/base/thread_pool.hpp"

namespace growelm::GROWELM_SIMD {

// A row of a product is a sum of whole rows of this.
using ByRows = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

struct Csr {
  struct Entry {
    std::int32_t place;
    float value;
  };

  Index rows() const { return static_cast<Index>(starts.size()) - 1; }
  // It is built row by row.
  void add(Index place, double value) {
    entries.push_back({static_cast<std::int32_t>(place), static_cast<float>(value)});
  }
  void end_row() { starts.push_back(static_cast<Index>(entries.size())); }

  Csr transposed(Index cols) const;
  // out = this·B, or the same with this one's entries squared. Threads change no bit of it.
  void multiply(const ByRows& B, ByRows& out, ThreadPool& workers, bool squared = false) const;

  std::vector<Index> starts{0};
  std::vector<Entry> entries;
};

}  // namespace growelm::GROWELM_SIMD
