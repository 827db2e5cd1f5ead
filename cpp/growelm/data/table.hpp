// A caller's 2-D array, read where it lies: any numeric type, any strides, perhaps a mapped file.
// Or a sparse one, whose columns can be read in the same way, though sparse.hpp is quicker.
#pragma once

#include <string_view>

#include "growelm/base/matrix.hpp"

namespace growelm::GROWELM_SIMD {

struct Table {
  static constexpr Index kStrip = 8;
  struct Reader {
    Index item_size = 0;
    void (*run)(const char* first, Index stride, Index count, double* out) = nullptr;
    // So many rows of kStrip adjacent items, into columns `pitch` apart.
    void (*strip)(const char* first, Index stride, Index count, double* out, Index pitch) = nullptr;
  };
  // For NumPy's kind ('f', 'i', 'u' or 'b') and item size; empty if there is none.
  static Reader reader_for(char kind, Index item_size);

  const char* data = nullptr;
  Index rows = 0, cols = 0;
  Index row_stride = 0, col_stride = 0;  // in bytes
  Reader reader;
  bool mapped = false;  // a read-only file mapping, whose pages may be dropped once read

  // In place of `data`: row i has the entries from starts[i] to starts[i + 1], by rising place.
  const std::int64_t *starts = nullptr, *places = nullptr;
  const double* values = nullptr;

  // A cell that holds −2 − k stands for text k, which runs from text_starts[k] to the next.
  const char* texts = nullptr;
  const std::int64_t* text_starts = nullptr;
  Index n_texts = 0;

  std::string_view text(double cell) const;
  double at(Index row, Index column) const {
    double value;
    return read(column, row, 1, &value), value;
  }
  bool is_sparse() const { return starts != nullptr; }
  void read(Index column, Index first_row, Index count, double* out) const {
    if (is_sparse()) return read_sparse(column, first_row, count, out);
    reader.run(data + first_row * row_stride + column * col_stride, row_stride, count, out);
  }
  // Called after these rows were read. Keeps the resident part of a mapping small.
  void done_with(Index first_row, Index count) const;

  // Copies these rows of a dense table, one after another.
  void take(const std::vector<Index>& chosen, double* out) const;

 private:
  void read_sparse(Index column, Index first_row, Index count, double* out) const;
  void release() const;
};

// Reads a tile's columns, as a rule in ascending order. If the rows lie side by side in memory, it
// reads a strip of columns at a time, so that each cache line is fetched once.
class TileReader {
 public:
  TileReader(const Table& table, Index first_row, Index count)
      : table_(table), first_row_(first_row), count_(count) {}

  void read(Index column, double* out);

 private:
  void read_sparse(Index column, double* out);

  static constexpr Index kPitch = kTileRows<float> + 8;
  const Table& table_;
  const Index first_row_, count_;
  Index first_column_ = -Table::kStrip;
  Index next_column_ = -1, cursors_[kTileRows<float>];  // in each sparse row
  alignas(kCacheLine) double strip_[Table::kStrip * kPitch];
};

}  // namespace growelm::GROWELM_SIMD
