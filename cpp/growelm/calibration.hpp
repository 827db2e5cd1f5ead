// Probabilities are softmax(sharpness · outputs); one output stands for the pair (0, output).
// One number for all classes keeps the most probable class the predicted one.
#pragma once

#include "growelm/factor.hpp"
#include "growelm/nodes.hpp"

namespace growelm::GROWELM_SIMD {

// An estimate, with the curvature of the log loss there: how firmly the rows so far hold it.
struct Sharpness {
  double value = 2, firmness = 0;
};

// Minimises the weighted log loss of `outputs`, (n, m), plus the pull of the earlier estimate.
// `codes` are ±1.
Sharpness fit_sharpness(const ConstBlock<double>& outputs, const ConstBlock<double>& codes,
                        const Vector& weights, Sharpness earlier);

// The sharpness of the networks of each of `sizes` (ascending), fitted to the leave-one-out outputs
// of `sample`, whose rows are among those in the factor. `estimates` holds the earlier ones.
void calibrate_sizes(Factor& factor, const Nodes& nodes, const Rows& sample,
                     const std::vector<Index>& sizes, std::vector<Sharpness>& estimates,
                     Team& team);

}  // namespace growelm::GROWELM_SIMD
