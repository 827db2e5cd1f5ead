// Integrated gradients for smooth nodes, in closed form, along straight paths from a few starts.
#pragma once

#include "growelm/model/term.hpp"

namespace growelm::GROWELM_SIMD {

// `lifted_t` is (L, lifted features), and `coef` is (L, m).
std::unique_ptr<Attribution> integrated_gradients(const Activation& activation,
                                                  Matrix<double> lifted_t, Matrix<double> coef,
                                                  const Background& background);

}  // namespace growelm::GROWELM_SIMD
