#pragma once

#include "growelm/base/matrix.hpp"

namespace growelm::GROWELM_SIMD {

// Fetches the next panel of a tall matrix into the cache, a little after each kernel call. The
// hardware's prefetcher cannot follow so many short columns.
class Lookahead {
 public:
  Lookahead() = default;
  template <class T>
  Lookahead(const T* first, Index stride, Index rows, Index cols, Index calls)
      : column_(reinterpret_cast<const char*>(first)),
        stride_(stride * sizeof(T)),
        length_(rows * sizeof(T)),
        columns_(cols),
        burst_(std::min<Index>(ceil_div(length_ * cols, std::max<Index>(calls, 1) * kCacheLine),
                               24)) {}

  EIGEN_ALWAYS_INLINE void step() {
    if (columns_ <= 0) return;
    const Index end = std::min<Index>(offset_ + burst_ * kCacheLine, length_);
#if defined(__GNUC__)
    for (; offset_ < end; offset_ += kCacheLine) __builtin_prefetch(column_ + offset_, 0, 2);
#endif
    offset_ = end;
    if (end == length_ && --columns_ > 0) column_ += stride_, offset_ = 0;
  }

 private:
  const char* column_ = nullptr;
  Index stride_ = 0, length_ = 0, columns_ = 0, burst_ = 0, offset_ = 0;
};

}  // namespace growelm::GROWELM_SIMD
