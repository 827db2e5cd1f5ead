// Fits a network into a number of bytes. It starts too large, and is pruned while it learns.
#pragma once

#include <optional>

#include "growelm/distil/pruning.hpp"
#include "growelm/distil/student.hpp"

namespace growelm::GROWELM_SIMD {

struct Allowance {
  double bytes, multiplications;
  std::optional<double> seconds;
};

struct Distilled {
  std::vector<Index> features;
  Matrix<float> nodes, coef, intercept;  // ReLU nodes [w; b], (nodes, m) and (m, 1)
};

// The first four are those of Student.
Distilled distil(const ConstBlock<float>& features, const ConstBlock<float>& targets,
                 const Loss& loss, const Vector& signs, const Prices& prices,
                 const Allowance& allowance, Index max_nodes, std::uint64_t seed,
                 ThreadPool& workers);

}  // namespace growelm::GROWELM_SIMD
