// What a node makes of its pre-activation z.
#pragma once

#include <string>

#include "growelm/base/matrix.hpp"

namespace growelm::GROWELM_SIMD {

struct Activation {
  const char* name;
  bool radial;   // z = −b·‖x − w‖² in place of w·x + b
  double reach;  // the spread of z that bends the node as much as a spread of 1 bends a sigmoid
  void (*apply_float)(float*, Index);
  void (*apply_double)(double*, Index);

  void apply(float* z, Index count) const { apply_float(z, count); }
  void apply(double* z, Index count) const { apply_double(z, count); }

  // Every z is linear in the lifted input: [x, 1], or [x, 1, ‖x‖²] for a radial node.
  Index lifted_size(Index features) const { return features + 1 + radial; }
  // Nodes [w; b], a column each → their coefficients on the lifted input.
  void lift_nodes(const ConstBlock<double>& nodes, Block<double> lifted) const;
  // Fills the last columns of the rows' lifted inputs, given the features in the first ones.
  template <class T>
  void lift_inputs(Block<T> inputs) const {
    const Index features = inputs.cols() - 1 - radial;
    inputs.col(features).setOnes();
    if (!radial) return;
    inputs.col(features + 1).setZero();
    for (Index j = 0; j < features; ++j) inputs.col(features + 1) += inputs.col(j).cwiseAbs2();
  }
};

const std::vector<Activation>& activations();
const Activation& find_activation(const std::string& name);

}  // namespace growelm::GROWELM_SIMD
