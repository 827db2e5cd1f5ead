// The vector registers of this build. Eigen::internal has no promise of stability, so only this
// folder uses it.
#pragma once

#include <type_traits>

#include "growelm/base/matrix.hpp"

namespace growelm::GROWELM_SIMD {

#if defined(__GNUC__)
#define GROWELM_UNROLL _Pragma("GCC unroll 16")
#else
#define GROWELM_UNROLL
#endif

namespace simd = Eigen::internal;

template <class T>
using Packet = typename simd::packet_traits<T>::type;
template <class T>
constexpr Index kLanes = simd::packet_traits<T>::size;

#if defined(EIGEN_VECTORIZE_AVX512) || defined(__aarch64__)
constexpr bool kHas32Registers = true;
#else
constexpr bool kHas32Registers = false;
#endif

// Into the second-level cache. Any address will do, valid or not.
EIGEN_ALWAYS_INLINE void fetch_ahead([[maybe_unused]] std::uintptr_t address) {
#if defined(__GNUC__)
  __builtin_prefetch(reinterpret_cast<const void*>(address), 0, 2);
#endif
}

// Calls body with min(count, Most) as a compile-time constant.
template <int Most, class Body>
EIGEN_ALWAYS_INLINE void with_constant(Index count, Body&& body) {
  if constexpr (Most > 1) {
    if (count < Most) return with_constant<Most - 1>(count, body);
  }
  body(std::integral_constant<int, Most>{});
}

// out[j + i·out_stride] = in[i + j·in_stride], for a square of one packet's side.
template <class T>
EIGEN_ALWAYS_INLINE void transpose_square(const T* in, Index in_stride, T* out, Index out_stride) {
  simd::PacketBlock<Packet<T>, kLanes<T>> block;
  GROWELM_UNROLL for (int j = 0; j < kLanes<T>; ++j) block.packet[j] =
      simd::ploadu<Packet<T>>(in + j * in_stride);
  simd::ptranspose(block);
  GROWELM_UNROLL for (int i = 0; i < kLanes<T>; ++i)
      simd::pstoreu(out + i * out_stride, block.packet[i]);
}

}  // namespace growelm::GROWELM_SIMD
