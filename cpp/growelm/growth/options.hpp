// What a plain fit is asked for. All else is the policy's to decide.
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

}  // namespace growelm::GROWELM_SIMD
