// What a node makes of its pre-activation z.
#pragma once

#include "growelm/data/encoding.hpp"

namespace growelm::GROWELM_SIMD {

struct Activation {
  const char* name;
  bool radial;         // z = −b·‖x − w‖² in place of w·x + b
  double unit_spread;  // of z: it bends the node as much as a spread of 1 bends a sigmoid
  double min, max;     // of its values
  void (*apply_float)(float*, Index);
  void (*apply_double)(double*, Index);

  void apply(float* z, Index count) const { apply_float(z, count); }
  void apply(double* z, Index count) const { apply_double(z, count); }

  // Every z is linear in the lifted input: [x, 1], or [x, 1, ‖x‖²] for a radial node.
  Index lifted_size(Index features) const { return features + 1 + radial; }
  // Nodes [w; b], a column each → their coefficients on the lifted input.
  void lift_nodes(const ConstBlock<double>& nodes, Block<double> lifted) const;
  // A tile of lifted inputs; the other arguments and the result are those of Encoding::apply.
  template <class T>
  bool read_inputs(const Encoding& encoding, const Table& x, Index first_row, Block<T> inputs,
                   const T* root_weights = nullptr) const {
    const Index features = encoding.size();
    const bool unusual = encoding.apply<T>(x, first_row, inputs.leftCols(features), root_weights);
    inputs.col(features).setOnes();
    if (!radial) return unusual;
    inputs.col(features + 1).setZero();
    for (Index j = 0; j < features; ++j) inputs.col(features + 1) += inputs.col(j).cwiseAbs2();
    return unusual;
  }
};

// It has no destructor, so a thread may still read it while the process exits.
std::initializer_list<Activation> activations();

}  // namespace growelm::GROWELM_SIMD
