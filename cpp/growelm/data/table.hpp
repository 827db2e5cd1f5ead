// A caller's 2-D array, read where it lies: any numeric type, any strides, perhaps a mapped file.
#pragma once

#include "growelm/base/matrix.hpp"

namespace growelm::GROWELM_SIMD {

struct Table {
  using Reader = void (*)(const char* first, Index stride, Index count, double* out);
  // For NumPy's kind ('f', 'i', 'u' or 'b') and item size; null if there is none.
  static Reader reader_for(char kind, Index item_size);

  const char* data = nullptr;
  Index rows = 0, cols = 0;
  Index row_stride = 0, col_stride = 0;  // in bytes
  Reader reader = nullptr;
  bool mapped = false;  // a read-only file mapping, whose pages may be dropped once read

  void read(Index column, Index first_row, Index count, double* out) const {
    reader(data + first_row * row_stride + column * col_stride, row_stride, count, out);
  }

  // Called after these rows were read. Keeps the resident part of a mapping small.
  void done_with(Index first_row, Index count) const;

  // A copy of these rows.
  Matrix<double> take(const std::vector<Index>& chosen) const;

 private:
  void release() const;
};

}  // namespace growelm::GROWELM_SIMD
