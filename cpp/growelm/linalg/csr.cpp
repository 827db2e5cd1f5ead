#include "growelm/linalg/csr.hpp"

#include <numeric>

namespace growelm::GROWELM_SIMD {
namespace {

template <class Value>
void multiply_rows(const Csr& A, Index first, Index count, const ByRows& B, ByRows& out,
                   Value value_of) {
  const float* b = B.data();
  for (Index i = first; i < first + count; ++i) {
    const Csr::Entry *at = A.entries.data() + A.starts[i],
                     *end = A.entries.data() + A.starts[i + 1];
    if (B.cols() > 1) {
      for (out.row(i).setZero(); at < end; ++at) out.row(i) += value_of(*at) * B.row(at->place);
      continue;
    }
    float sums[4] = {};  // so that no addition waits for the last
    for (; end - at >= 4; at += 4)
      for (int k = 0; k < 4; ++k) sums[k] += value_of(at[k]) * b[at[k].place];
    for (; at < end; ++at) sums[0] += value_of(*at) * b[at->place];
    out.data()[i] = sums[0] + sums[1] + (sums[2] + sums[3]);
  }
}

}  // namespace

Csr Csr::transposed(Index cols) const {
  Csr out{std::vector<Index>(cols + 2), std::vector<Entry>(entries.size())};
  for (const Entry& entry : entries) ++out.starts[entry.place + 2];
  std::partial_sum(out.starts.begin(), out.starts.end(), out.starts.begin());
  for (Index i = 0; i < rows(); ++i)
    for (Index at = starts[i]; at < starts[i + 1]; ++at)
      out.entries[out.starts[entries[at].place + 1]++] = {static_cast<std::int32_t>(i),
                                                          entries[at].value};
  out.starts.pop_back();
  return out;
}

void Csr::multiply(const ByRows& B, ByRows& out, ThreadPool& workers, bool squared) const {
  out.resize(rows(), B.cols());
  workers.for_parts(rows(), 4096, 4.0 * entries.size() * B.cols(), [&](Index first, Index count) {
    if (squared)
      multiply_rows(*this, first, count, B, out, [](Entry e) { return e.value * e.value; });
    else
      multiply_rows(*this, first, count, B, out, [](Entry e) { return e.value; });
  });
}

}  // namespace growelm::GROWELM_SIMD
