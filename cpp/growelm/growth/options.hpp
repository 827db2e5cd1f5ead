// A plain fit's options, and why any fit stopped. All else is the policy's to decide.
#pragma once

#include <functional>
#include <optional>

#include "growelm/base/matrix.hpp"

namespace growelm::GROWELM_SIMD {

struct FitOptions {
  std::string activation = "sigmoid";
  Precision precision = Precision::float64;
  Index max_nodes = 0;
  std::uint64_t seed = 0;
  std::function<void(Index nodes, double error)> report;  // it changes no work
  std::string solver = "auto", sampler = "auto";
  Index candidates = 1;
  bool screening = false;              // whether gains may be estimated
  std::optional<double> ridge;         // none: chosen after growth
  std::optional<double> target_error;  // RMSE of the scaled targets, or the share misclassified
  Vector error_units;  // if it has entries, that RMSE multiplies each output's error by its own
  Index step = 1;      // only sizes that are multiples of this are checked against it, and the last
};

enum class Stop { max_nodes, target_error, rank, validation, time_limit };

inline const char* name_of(Stop stop) {
  constexpr const char* names[] = {"max_nodes", "target_error", "rank", "validation", "time_limit"};
  return names[static_cast<int>(stop)];
}

}  // namespace growelm::GROWELM_SIMD
