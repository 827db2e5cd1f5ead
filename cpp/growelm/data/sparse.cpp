#include "growelm/data/sparse.hpp"

namespace growelm::GROWELM_SIMD {

std::optional<SparseEncoding> SparseEncoding::of(const Encoding& encoding) {
  if (encoding.takes_missing || encoding.limit < HUGE_VAL) return std::nullopt;
  Index last = -1;
  for (const Feature& feature : encoding.features) {
    if (feature.kind > FeatureKind::asinh || feature.column <= last ||
        feature.column >= encoding.columns)
      return std::nullopt;
    last = feature.column;
  }
  return SparseEncoding(encoding);
}

SparseEncoding::SparseEncoding(const Encoding& encoding)
    : rest(encoding.size()), encoding_(encoding), feature_at_(encoding.columns, -1) {
  constexpr double kFarOut = 4;
  for (Index j = 0; j < rest.size(); ++j) {
    feature_at_[encoding.features[j].column] = static_cast<std::int32_t>(j);
    rest[j] = feature_of(j, 0);
    if (std::abs(rest[j]) <= kFarOut && is_usual(j, 0)) continue;
    rest[j] = 0;
    listed_.push_back(j);
  }
  rest_squares = rest.squaredNorm();
}

}  // namespace growelm::GROWELM_SIMD
