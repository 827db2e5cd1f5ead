#include "growelm/data/table.hpp"

#include <cstring>

#include "growelm/linalg/simd.hpp"

namespace growelm::GROWELM_SIMD {
namespace {

template <class Element>
EIGEN_ALWAYS_INLINE void read_elements(const char* first, Index stride, Index count, double* out) {
  const auto read = [&](auto step) {
    for (Index i = 0; i < count; ++i) {
      Element element;  // copied, because NumPy's arrays need not be aligned
      std::memcpy(&element, first + i * step, sizeof element);
      out[i] = static_cast<double>(element);
    }
  };
  stride == sizeof(Element) ? read(std::integral_constant<Index, sizeof(Element)>{}) : read(stride);
}

template <class Element>
void read_strip(const char* first, Index stride, Index count, double* out, Index pitch) {
  constexpr Index side = kLanes<double>, width = Table::kStrip;
  alignas(kCacheLine) double rows[side * width];
  for (Index row = 0; row < count; row += side) {
    GROWELM_UNROLL for (Index i = 0; i < side; ++i) {
      const char* items = first + std::min(row + i, count - 1) * stride;
      fetch_ahead(reinterpret_cast<std::uintptr_t>(items) + 3 * width * sizeof(Element));
      read_elements<Element>(items, sizeof(Element), width, rows + i * width);
    }
    GROWELM_UNROLL for (Index j = 0; j < width; j += side)
        transpose_square(rows + j, width, out + j * pitch + row, pitch);
  }
}

template <class... Elements>
Table::Reader reader_of_size(Index item_size) {
  Table::Reader found;
  ((found = item_size == sizeof(Elements)
                ? Table::Reader{item_size, read_elements<Elements>, read_strip<Elements>}
                : found),
   ...);
  return found;
}

}  // namespace

Table::Reader Table::reader_for(char kind, Index item_size) {
  using namespace std;
  if (kind == 'f') return reader_of_size<float, double>(item_size);
  if (kind == 'i') return reader_of_size<int8_t, int16_t, int32_t, int64_t>(item_size);
  if (kind == 'u' || kind == 'b')
    return reader_of_size<uint8_t, uint16_t, uint32_t, uint64_t>(item_size);
  return {};
}

std::string_view Table::text(double cell) const {
  if (!(-2 - cell >= 0 && -2 - cell < static_cast<double>(n_texts)))
    throw std::invalid_argument("X has a category code below -1.");
  const auto k = static_cast<Index>(-2 - cell);
  return {texts + text_starts[k], static_cast<std::size_t>(text_starts[k + 1] - text_starts[k])};
}

void Table::done_with(Index first_row, Index count) const {
  if (!mapped) return;
  const Index period = std::max<Index>(1, (Index{2} << 20) / std::max<Index>(cols, 1));
  const Index end = first_row + count;
  if (first_row / period != end / period) release();
}

void Table::take(const std::vector<Index>& chosen, double* out) const {
  for (std::size_t i = 0; i < chosen.size(); ++i) {
    reader.run(data + chosen[i] * row_stride, col_stride, cols, out + i * cols);
    if (mapped && i % 16 == 15) release();  // the system maps whole runs of pages around each row
  }
}

void Table::read_sparse(Index column, Index first_row, Index count, double* out) const {
  for (Index i = 0; i < count; ++i) {
    const auto *end = places + starts[first_row + i + 1],
               *found = std::lower_bound(places + starts[first_row + i], end, column);
    out[i] = found != end && *found == column ? values[found - places] : 0;
  }
}

void TileReader::read_sparse(Index column, double* out) {
  const auto* starts = table_.starts + first_row_;
  if (next_column_ < 0) std::copy_n(starts, count_, cursors_);
  if (column < next_column_) return table_.read(column, first_row_, count_, out);
  next_column_ = column + 1;
  for (Index i = 0; i < count_; ++i) {
    while (cursors_[i] < starts[i + 1] && table_.places[cursors_[i]] < column) ++cursors_[i];
    const bool is_stored = cursors_[i] < starts[i + 1] && table_.places[cursors_[i]] == column;
    out[i] = is_stored ? table_.values[cursors_[i]++] : 0;
  }
}

void TileReader::read(Index column, double* out) {
  if (table_.is_sparse()) return read_sparse(column, out);
  if (table_.col_stride != table_.reader.item_size || table_.cols < Table::kStrip ||
      count_ < Table::kStrip)
    return table_.read(column, first_row_, count_, out);
  if (column < first_column_ || column >= first_column_ + Table::kStrip) {
    first_column_ = std::min(column, table_.cols - Table::kStrip);
    table_.reader.strip(
        table_.data + first_row_ * table_.row_stride + first_column_ * table_.col_stride,
        table_.row_stride, count_, strip_, kPitch);
  }
  std::copy_n(strip_ + (column - first_column_) * kPitch, count_, out);
}

void Table::release() const {
  const Index down = (rows - 1) * row_stride, across = (cols - 1) * col_stride;
  release_pages(data + std::min<Index>(down, 0) + std::min<Index>(across, 0),
                data + std::max<Index>(down, 0) + std::max<Index>(across, 0));
}

}  // namespace growelm::GROWELM_SIMD
