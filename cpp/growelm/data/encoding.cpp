#include "growelm/data/encoding.hpp"

#include <cstdio>

namespace growelm::GROWELM_SIMD {
namespace {

void read_dial(const Dial& dial, double* x, Index count) {
  for (Index i = 0; i < count; ++i) {
    if (!std::isfinite(x[i])) continue;
    const double slot = std::floor((x[i] - dial.origin) / dial.step);
    x[i] = dial.wraps ? slot - dial.slots * std::floor(slot / dial.slots)
                      : std::clamp(slot, 0.0, dial.slots - 1);
  }
}

Index count_outside(const Range& range, const double* x, Index count) {
  const double low = range.low, high = range.high;
  const bool has_nan = range.has_nan;
  Index outside = 0;
  for (Index i = 0; i < count; ++i)
    outside += (x[i] < low) | (x[i] > high) | (!has_nan & (x[i] != x[i]));
  return outside;
}

// A column that has no feature is still refused for a NaN or an infinity.
void check_finite(const Table& table, Index first_row, Index count) {
  if (table.is_sparse()) {
    for (Index at = table.starts[first_row]; at < table.starts[first_row + count]; ++at)
      if (!std::isfinite(table.values[at])) refuse_value("X", table.values[at], table.places[at]);
    return;
  }
  double x[kTileRows<float>];
  TileReader reader(table, first_row, count);
  for (Index j = 0; j < table.cols; ++j) {
    reader.read(j, x);
    for (Index i = 0; i < count; ++i)
      if (!std::isfinite(x[i])) refuse_value("X", x[i], j);
  }
}

void transform(const Feature& feature, const Encoding& encoding, double* x, Index count) {
  const double center = feature.center, width = feature.width;
  switch (feature.kind) {
    case FeatureKind::linear:
    case FeatureKind::asinh:
      if (encoding.takes_missing)
        for (Index i = 0; i < count; ++i) x[i] = std::isnan(x[i]) ? center : x[i];
      for (Index i = 0; i < count; ++i) x[i] = (x[i] - center) / width;
      if (feature.kind == FeatureKind::asinh)
        for (Index i = 0; i < count; ++i) x[i] = std::asinh(x[i]);
      break;
    case FeatureKind::missing:
      for (Index i = 0; i < count; ++i) x[i] = std::isnan(x[i]);
      break;
    case FeatureKind::equals:
      for (Index i = 0; i < count; ++i) x[i] = x[i] == center;
      break;
    case FeatureKind::lookup:
      for (Index i = 0; i < count; ++i)
        x[i] = x[i] >= 0 && x[i] < width
                   ? encoding.lookup[static_cast<Index>(center) + static_cast<Index>(x[i])]
                   : 0;
      break;
  }
}

}  // namespace

void refuse_value(const char* name, double value, Index column) {
  char what[100], message[200];
  std::snprintf(what, sizeof what, "a value too large to compute with (%g)", value);
  std::snprintf(message, sizeof message, "Input %s contains %s in column %td.", name,
                std::isnan(value) ? "NaN" : (std::isinf(value) ? "infinity" : what), column);
  throw std::invalid_argument(message);
}

void Encoding::check() const {
  const Index sources = columns + static_cast<Index>(dials.size());
  if (!usual.empty() && static_cast<Index>(usual.size()) != size())
    throw std::invalid_argument("The encoding needs one usual range for each feature.");
  for (const Dial& dial : dials)
    if (dial.column < 0 || dial.column >= columns || !(dial.step > 0) || !(dial.slots >= 1))
      throw std::invalid_argument("The encoding has a dial that is not well formed.");
  for (const Feature& feature : features) {
    const bool known = feature.kind >= FeatureKind::linear && feature.kind <= FeatureKind::lookup;
    const bool inside =
        feature.kind != FeatureKind::lookup ||
        (feature.center >= 0 && std::floor(feature.center) + std::ceil(feature.width) <=
                                    static_cast<double>(lookup.size()));
    if (!known || !inside || feature.column < 0 || feature.column >= sources ||
        !(feature.width > 0))
      throw std::invalid_argument("The encoding has a feature that is not well formed.");
  }
}

template <class T>
bool Encoding::apply(const Table& table, Index first_row, Block<T> out,
                     const T* root_weights) const {
  constexpr double largest = kLargestFeature<T>;
  const Index count = out.rows();
  alignas(kCacheLine) double x[kTileRows<float>];
  TileReader reader(table, first_row, count);
  Index unusual = 0;
  if (!takes_missing && size() < columns) check_finite(table, first_row, count);
  for (Index j = 0; j < size(); ++j) {
    const Feature& feature = features[j];
    const Dial* dial = feature.column < columns ? nullptr : &dials[feature.column - columns];
    const Index column = dial ? dial->column : feature.column;
    reader.read(column, x);
    if (!usual.empty()) unusual += count_outside(usual[j], x, count);
    if (dial) read_dial(*dial, x, count);
    transform(feature, *this, x, count);
    T* encoded = &out(0, j);
    Index unusable = 0;
    for (Index i = 0; i < count; ++i) {
      x[i] = (x[i] - feature.offset) * feature.gain;
      if (root_weights) x[i] = root_weights[i] == 0 ? 0 : x[i];
      unusable += !(std::abs(x[i]) <= largest);
      encoded[i] = static_cast<T>(x[i]);
    }
    for (Index i = 0; i < count && limit < HUGE_VAL; ++i)
      encoded[i] = static_cast<T>(std::clamp(x[i], -limit, limit));
    if (unusable == 0) continue;
    const Index row =
        std::find_if(x, x + count, [](double v) { return !(std::abs(v) <= largest); }) - x;
    table.read(column, first_row + row, 1, x);
    refuse_value("X", x[0], column);
  }
  table.done_with(first_row, count);
  return unusual > 0;
}
template bool Encoding::apply<float>(const Table&, Index, Block<float>, const float*) const;
template bool Encoding::apply<double>(const Table&, Index, Block<double>, const double*) const;

}  // namespace growelm::GROWELM_SIMD
