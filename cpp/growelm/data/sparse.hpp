// A sparse table's features are not sparse, since they are centred. But each row's differ from
// those of a row of zeros in only a few places.
#pragma once

#include <optional>

#include "growelm/data/encoding.hpp"
#include "growelm/linalg/simd.hpp"

namespace growelm::GROWELM_SIMD {

class SparseEncoding {
 public:
  // None unless the features are linear or asinh, on rising columns. `encoding` must outlive it.
  static std::optional<SparseEncoding> of(const Encoding& encoding);

  // Calls visit(j, feature) for each feature of this row that may differ from `rest`. Throws and
  // returns as Encoding::apply.
  template <class T, class Visit>
  bool visit_row(const Table& x, Index row, Visit&& visit) const {
    auto listed = listed_.begin();
    bool unusual = false;
    const auto give = [&](Index j, double value) {
      const double feature = feature_of(j, value);
      if (!(std::abs(feature) <= kLargestFeature<T>))
        refuse_value("X", value, encoding_.features[j].column);
      unusual |= !is_usual(j, value);
      visit(j, feature);
    };
    for (Index entry = x.starts[row]; entry < x.starts[row + 1]; ++entry) {
      const Index j = feature_at_[x.places[entry]];
      if (j < 0 && !std::isfinite(x.values[entry]))
        refuse_value("X", x.values[entry], x.places[entry]);
      if (j < 0) continue;
      for (; listed != listed_.end() && *listed <= j; ++listed)
        if (*listed < j) give(*listed, 0);
      give(j, x.values[entry]);
    }
    for (; listed != listed_.end(); ++listed) give(*listed, 0);
    return unusual;
  }

  // Asks the cache for what `visit_row` will read.
  void fetch_row(const Table& x, Index row) const {
    const auto fetch = [](const auto& at) { fetch_ahead(reinterpret_cast<std::uintptr_t>(&at)); };
    for (Index entry = x.starts[row]; entry < x.starts[row + 1]; ++entry) {
      const Index j = feature_at_[x.places[entry]];
      if (j < 0) continue;
      fetch(encoding_.features[j].center), fetch(encoding_.features[j].gain), fetch(rest[j]);
      if (!encoding_.usual.empty()) fetch(encoding_.usual[j]);
    }
  }

  Index n_listed() const { return static_cast<Index>(listed_.size()); }

  // The features of a row of zeros, but 0 for the listed columns.
  Vector rest;
  double rest_squares = 0;

 private:
  explicit SparseEncoding(const Encoding& encoding);

  double feature_of(Index j, double value) const {
    const Feature& feature = encoding_.features[j];
    const double g = (value - feature.center) / feature.width;
    return ((feature.kind == FeatureKind::asinh ? std::asinh(g) : g) - feature.offset) *
           feature.gain;
  }
  bool is_usual(Index j, double value) const {
    return encoding_.usual.empty() ||
           (value >= encoding_.usual[j].low && value <= encoding_.usual[j].high);
  }

  const Encoding& encoding_;
  std::vector<std::int32_t> feature_at_;  // for each column; −1 if it has none
  // Visited in every row: features for which a zero is far out. They were nearly full in training,
  // and to go by way of their `rest` would cancel digits.
  std::vector<Index> listed_;
};

}  // namespace growelm::GROWELM_SIMD
