// From a table's raw columns to the features that the nodes see.
#pragma once

#include "growelm/data/table.hpp"

namespace growelm::GROWELM_SIMD {

// feature = (g(x) − offset) · gain, with x from `column`. The numbers are part of the file format.
enum class FeatureKind {
  linear = 0,   // g = (x − center) / width; 0 if missing
  asinh = 1,    // g = asinh((x − center) / width); 0 if missing
  missing = 2,  // g = 1 if x is NaN, else 0
  equals = 3,   // g = 1 if x == center, else 0
  lookup = 4,   // g = lookup[center + x] for 0 ≤ x < width, else 0
};

struct Feature {
  FeatureKind kind;
  Index column;  // from Encoding::columns on, one of the dials
  double center, width, offset, gain;
};

// A column derived from one that holds times, such as the hour or the weekday: the slot
// floor((x − origin) / step). It wraps round at `slots`, or else stops at 0 and slots − 1.
struct Dial {
  Index column;
  double origin, step, slots;
  bool wraps;
};

// Sums of squares of such features still fit in T.
template <class T>
constexpr double kLargestFeature = sizeof(T) == sizeof(float) ? 1e14 : 1e100;

struct Range {
  double low, high;
  bool has_nan;
};

struct Encoding {
  Index columns = 0;
  bool takes_missing = false;
  std::vector<Feature> features;
  std::vector<double> lookup;
  std::vector<Dial> dials;
  std::vector<Range> usual;  // for the column of each feature, or none
  double limit = HUGE_VAL;   // features saturate at ±limit

  Index size() const { return static_cast<Index>(features.size()); }

  // Throws unless every feature stays within the columns and the lookup table.
  void check() const;

  // Encodes out.rows() ≤ kTileRows<float> rows. Throws on a value that cannot be used. Rows whose
  // entry in `root_weights` is zero come out as zeros. Returns whether a value was not usual.
  template <class T>
  bool apply(const Table& table, Index first_row, Block<T> out,
             const T* root_weights = nullptr) const;
};

// The error for a NaN, an infinity or an overlarge value in the array called `name`.
[[noreturn]] void refuse_value(const char* name, double value, Index column);

}  // namespace growelm::GROWELM_SIMD
