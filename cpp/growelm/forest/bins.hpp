// Features as the numbers of their bins. Bin b lies above threshold b − 1.
#pragma once

#include "growelm/base/matrix.hpp"

namespace growelm::GROWELM_SIMD {

// Fewer than `max_bins`, at the sample's quantiles, each between two values.
inline std::vector<float> find_thresholds(std::vector<float> sample, Index max_bins) {
  // The exact middle of 10 and 12 would be a value too, and rounding would decide its side.
  constexpr float kOffMiddle = 0.4863217f;
  std::sort(sample.begin(), sample.end());
  std::vector<Index> ends;  // of the runs of equal values
  for (std::size_t i = 1; i < sample.size(); ++i)
    if (sample[i] - sample[i - 1] > 1e-4f) ends.push_back(i);
  std::vector<float> thresholds;
  Index start = 0;
  for (std::size_t k = 0; k < ends.size(); ++k) {
    const auto room = max_bins - 1 - static_cast<Index>(thresholds.size());
    const bool all_fit = static_cast<Index>(ends.size() - k) <= room;
    const bool is_full =
        (ends[k] - start) * (room + 1) >= static_cast<Index>(sample.size()) - start;
    if (room == 0 || !(all_fit || is_full)) continue;
    start = ends[k];
    thresholds.push_back(sample[start - 1] + kOffMiddle * (sample[start] - sample[start - 1]));
  }
  return thresholds;
}

// A binary search, by levels, so that many rows are under way at once.
template <class Bin>
void find_bins(const float* thresholds, Index count, const float* __restrict values,
               Bin* __restrict bins, Index rows) {
  std::fill_n(bins, rows, 0);
  if (count == 0) return;
  const int first_step = 1 << std::ilogb(count);
  std::vector<float> padded(2 * first_step, HUGE_VALF);
  const float* __restrict edges = padded.data();
  std::copy_n(thresholds, count, padded.begin());
  for (int step = first_step; step > 0; step /= 2)
    for (Index i = 0; i < rows; ++i)
      bins[i] += static_cast<Bin>((values[i] > edges[bins[i] + step - 1]) * step);
}

}  // namespace growelm::GROWELM_SIMD
