#include "growelm/data/sparse.hpp"

namespace growelm::GROWELM_SIMD {

std::optional<SparseEncoding> SparseEncoding::of(const Encoding& encoding) {
  if (encoding.takes_missing || encoding.limit < HUGE_VAL || encoding.size() != encoding.columns)
    return std::nullopt;
  for (Index j = 0; j < encoding.size(); ++j)
    if (encoding.features[j].kind != FeatureKind::linear || encoding.features[j].column != j)
      return std::nullopt;
  return SparseEncoding(encoding);
}

SparseEncoding::SparseEncoding(const Encoding& encoding)
    : rest(encoding.size()), encoding_(encoding) {
  constexpr double kFarOut = 4;
  for (Index j = 0; j < rest.size(); ++j) {
    rest[j] = feature_of(j, 0);
    if (std::abs(rest[j]) <= kFarOut && is_usual(j, 0)) continue;
    rest[j] = 0;
    listed_.push_back(j);
  }
  rest_squares = rest.squaredNorm();
}

}  // namespace growelm::GROWELM_SIMD
