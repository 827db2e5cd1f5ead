#include "growelm/linalg/integers.hpp"

#include "growelm/linalg/packed.hpp"

// VNNI is written as assembly, so that no other code of the build can come to depend on it.
#if defined(EIGEN_VECTORIZE_AVX512) && defined(__GNUC__)
#define GROWELM_VNNI_FEATURE "avx512vnni"
#define GROWELM_VNNI_INSTRUCTION "vpdpwssd %2, %1, %0"
#elif defined(EIGEN_VECTORIZE_AVX2) && (__GNUC__ >= 11 || __clang_major__ >= 19)
#define GROWELM_VNNI_FEATURE "avxvnni"
#define GROWELM_VNNI_INSTRUCTION "%{vex%} vpdpwssd %2, %1, %0"
#endif

namespace growelm::GROWELM_SIMD {
namespace {

EIGEN_ALWAYS_INLINE std::int32_t bits_of(const float* from) {
  std::int32_t bits;
  std::memcpy(&bits, from, sizeof bits);
  return bits;
}

// Each lane of a Sum takes a·b of both halves of a pair.
#if defined(EIGEN_VECTORIZE_AVX512)
struct Lanes {
  using Sum = __m512i;
  static constexpr int kTall = 3, kWide = 8;
  static Sum zero() { return _mm512_setzero_si512(); }
  static Sum load(const float* from) { return _mm512_loadu_si512(from); }
  static Sum broadcast(const float* from) { return _mm512_set1_epi32(bits_of(from)); }
  static void multiply_add(Sum& sum, Sum a, Sum b) {
    sum = _mm512_add_epi32(sum, _mm512_madd_epi16(a, b));
  }
  static void store(Sum sum, std::int32_t* out) { _mm512_storeu_si512(out, sum); }
};
#elif defined(EIGEN_VECTORIZE_AVX2)
struct Lanes {
  using Sum = __m256i;
  static constexpr int kTall = 2, kWide = 4;
  static Sum zero() { return _mm256_setzero_si256(); }
  static Sum load(const float* from) { return _mm256_castps_si256(_mm256_loadu_ps(from)); }
  static Sum broadcast(const float* from) { return _mm256_set1_epi32(bits_of(from)); }
  static void multiply_add(Sum& sum, Sum a, Sum b) {
    sum = _mm256_add_epi32(sum, _mm256_madd_epi16(a, b));
  }
  static void store(Sum sum, std::int32_t* out) {
    _mm256_storeu_si256(reinterpret_cast<Sum*>(out), sum);
  }
};
#elif defined(EIGEN_VECTORIZE_SSE2) && !defined(EIGEN_VECTORIZE_AVX)
struct Lanes {
  using Sum = __m128i;
  static constexpr int kTall = 2, kWide = 4;
  static Sum zero() { return _mm_setzero_si128(); }
  static Sum load(const float* from) { return _mm_castps_si128(_mm_loadu_ps(from)); }
  static Sum broadcast(const float* from) { return _mm_set1_epi32(bits_of(from)); }
  static void multiply_add(Sum& sum, Sum a, Sum b) {
    sum = _mm_add_epi32(sum, _mm_madd_epi16(a, b));
  }
  static void store(Sum sum, std::int32_t* out) {
    _mm_storeu_si128(reinterpret_cast<Sum*>(out), sum);
  }
};
#elif defined(EIGEN_VECTORIZE_NEON) && defined(__aarch64__)
struct Lanes {
  struct Sum {
    int32x4_t low, high;  // the halves of a pair are added only at the end
  };
  static constexpr int kTall = 3, kWide = 4;
  static Sum zero() { return {vdupq_n_s32(0), vdupq_n_s32(0)}; }
  static int16x8_t load(const float* from) { return vreinterpretq_s16_f32(vld1q_f32(from)); }
  static int16x8_t broadcast(const float* from) {
    return vreinterpretq_s16_f32(vld1q_dup_f32(from));
  }
  static void multiply_add(Sum& sum, int16x8_t a, int16x8_t b) {
    sum.low = vmlal_s16(sum.low, vget_low_s16(a), vget_low_s16(b));
    sum.high = vmlal_high_s16(sum.high, a, b);
  }
  static void store(Sum sum, std::int32_t* out) { vst1q_s32(out, vpaddq_s32(sum.low, sum.high)); }
};
#else
struct Lanes {
  using Sum = Eigen::Array<std::int32_t, kLanes<float>, 1>;
  static constexpr int kTall = 2, kWide = 2;
  static Sum zero() { return Sum::Zero(); }
  static Sum load(const float* from) {
    return Sum::NullaryExpr([from](Index i) { return bits_of(from + i); });
  }
  static Sum broadcast(const float* from) { return Sum::Constant(bits_of(from)); }
  static void multiply_add(Sum& sum, const Sum& a, const Sum& b) {
    for (Index i = 0; i < sum.size(); ++i)
      sum[i] += static_cast<std::int16_t>(a[i]) * static_cast<std::int16_t>(b[i]) +
                (a[i] >> 16) * (b[i] >> 16);
  }
  static void store(const Sum& sum, std::int32_t* out) { std::copy(sum.begin(), sum.end(), out); }
};
#endif

struct IntegerOps : Lanes {
  using Element = IntegerPair;
  static constexpr Index kDepth = 256;
  static_assert(2 * kDepth * kLargestInteger * kLargestInteger <= INT32_MAX &&
                kDepth % kLanes<Element> == 0);

  static void widen(const Sum& sum, double* out) {
    std::int32_t lanes[kLanes<Element>];
    store(sum, lanes);
    for (Index i = 0; i < kLanes<Element>; ++i) out[i] = lanes[i];
  }
};

#ifdef GROWELM_VNNI_FEATURE
struct VnniOps : IntegerOps {
  static constexpr int kTall = 3;
  static void multiply_add(Sum& sum, Sum a, Sum b) {
    __asm__(GROWELM_VNNI_INSTRUCTION : "+v"(sum) : "v"(a), "v"(b));
  }
};
#else
using VnniOps = IntegerOps;
#endif

// Adding 1.5·2²³ leaves the nearest integer in a float's low bits.
EIGEN_ALWAYS_INLINE std::uint32_t rounded_bits(float value, float scale) {
  constexpr float most = kLargestInteger;
  const float shifted = std::min(most, std::max(-most, value * scale)) + 0x1.8p23f;
  return static_cast<std::uint32_t>(bits_of(&shifted));
}

}  // namespace

void round_to_pairs(const ConstBlock<float>& values, float scale, Block<IntegerPair> out) {
  const Index half = out.rows(), whole_pairs = values.rows() - half;
  for (Index j = 0; j < out.cols(); ++j) {
    const float* in = &values.coeffRef(0, j);
    IntegerPair* pairs = &out(0, j);
    const auto put = [&](Index i, float second) {
      const std::uint32_t pair = (rounded_bits(in[i], scale) & 0xffff) | rounded_bits(second, scale)
                                                                             << 16;
      std::memcpy(pairs + i, &pair, sizeof pair);
    };
    for (Index i = 0; i < whole_pairs; ++i) put(i, in[i + half]);
    if (whole_pairs < half) put(whole_pairs, 0);
  }
}

bool has_vnni() {
#ifdef GROWELM_VNNI_FEATURE
  return __builtin_cpu_supports(GROWELM_VNNI_FEATURE);
#else
  return false;
#endif
}

void add_integer_cross(const ConstBlock<IntegerPair>& A, const ConstBlock<IntegerPair>& B,
                       Block<double> C, Index diagonal, bool use_vnni) {
  if (use_vnni) return packed::add_cross<VnniOps>(A, B, C, 1, diagonal);
  packed::add_cross<IntegerOps>(A, B, C, 1, diagonal);
}

}  // namespace growelm::GROWELM_SIMD
