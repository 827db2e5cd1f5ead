// The ways to choose the ridge of the output weights.
#pragma once

#include "growelm/outputs/output_layer.hpp"

namespace growelm::GROWELM_SIMD {

RidgeRule given_ridge(double ridge);

struct CrossValidation {
  double distinct_rows;
  Index chosen_nodes;  // those that won over other candidates
  Index links;
  // If set, only ridges for which this holds compete. It is taken to hold for the factor's own
  // ridge, and up to some limit. It gets the ridge and its training RMSE.
  std::function<bool(double, double)> is_allowed;
};

// The ridge of least generalised cross-validation error, from the factor alone.
RidgeRule cross_validated_ridge(const Factor& grown, CrossValidation how, ThreadPool& workers);

}  // namespace growelm::GROWELM_SIMD
