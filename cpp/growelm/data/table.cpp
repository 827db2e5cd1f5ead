#include "growelm/data/table.hpp"

#include <cstring>

namespace growelm::GROWELM_SIMD {
namespace {

template <class Element>
void read_elements(const char* first, Index stride, Index count, double* out) {
  for (Index i = 0; i < count; ++i) {
    Element element;  // copied, because NumPy's arrays need not be aligned
    std::memcpy(&element, first + i * stride, sizeof element);
    out[i] = static_cast<double>(element);
  }
}

template <class... Elements>
Table::Reader reader_of_size(Index item_size) {
  Table::Reader found = nullptr;
  ((found = item_size == sizeof(Elements) ? read_elements<Elements> : found), ...);
  return found;
}

}  // namespace

Table::Reader Table::reader_for(char kind, Index item_size) {
  using namespace std;
  if (kind == 'f') return reader_of_size<float, double>(item_size);
  if (kind == 'i') return reader_of_size<int8_t, int16_t, int32_t, int64_t>(item_size);
  if (kind == 'u' || kind == 'b')
    return reader_of_size<uint8_t, uint16_t, uint32_t, uint64_t>(item_size);
  return nullptr;
}

void Table::done_with(Index first_row, Index count) const {
  if (!mapped) return;
  const Index period = std::max<Index>(1, (Index{2} << 20) / std::max<Index>(cols, 1));
  const Index end = first_row + count;
  if (first_row / period != end / period) release();
}

Matrix<double> Table::take(const std::vector<Index>& chosen) const {
  Matrix<double> out(chosen.size(), cols);
  Vector row(cols);
  for (Index i = 0; i < out.rows(); ++i) {
    reader(data + chosen[i] * row_stride, col_stride, cols, row.data());
    out.row(i) = row;
    if (mapped && i % 16 == 15) release();  // the system maps whole runs of pages around each row
  }
  return out;
}

void Table::release() const {
  const Index down = (rows - 1) * row_stride, across = (cols - 1) * col_stride;
  release_pages(data + std::min<Index>(down, 0) + std::min<Index>(across, 0),
                data + std::max<Index>(down, 0) + std::max<Index>(across, 0));
}

}  // namespace growelm::GROWELM_SIMD
