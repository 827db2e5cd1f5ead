// Early stopping on the validation loss, for the rounds of one term.
#pragma once

#include "growelm/terms/terms.hpp"

namespace growelm::GROWELM_SIMD {

class EarlyStopping {
 public:
  // `loss` is that before the term's first round, and `unit` that of `negligible`.
  EarlyStopping(const Schedule& schedule, double loss, double unit)
      : schedule_(schedule),
        negligible_(schedule.negligible * unit),
        lowest_(loss),
        last_gain_(loss) {}

  bool keeps(double loss) const { return loss / (1 + schedule_.slack) <= lowest_; }

  // After a round that brought the term to `size` columns.
  bool stops(double loss, Index size) {
    const bool is_dear =
        size >= schedule_.large && loss > (1 - schedule_.large_gain) * lowest_ - negligible_;
    lowest_ = std::min(lowest_, loss);
    stale_ = loss < (1 - schedule_.min_gain) * last_gain_ ? 0 : stale_ + 1;
    if (stale_ == 0) last_gain_ = loss;
    return is_dear || stale_ >= schedule_.patience;
  }

 private:
  const Schedule& schedule_;
  const double negligible_;
  double lowest_, last_gain_;
  Index stale_ = 0;
};

}  // namespace growelm::GROWELM_SIMD
