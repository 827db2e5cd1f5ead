// The hidden layer while it grows: the nodes kept so far, followed by the candidates on offer.
// Direct links are its first nodes. Link j's value is feature j, and its parameters are zero.
#pragma once

#include "growelm/data/rows.hpp"
#include "growelm/model/activations.hpp"

namespace growelm::GROWELM_SIMD {

class Nodes {
 public:
  Nodes(const Activation& activation, const Layout& layout, Index capacity);
  // These nodes, all kept, with no shift.
  Nodes(const Activation& activation, const Layout& layout, const ConstBlock<double>& given);

  // With an intercept, solvers see each node less its mean over the first few rows of `sample`.
  // That changes no fit, and saves the Gram matrix the digits that a large mean would take.
  // Integers reach furthest from the middle of the activation's range, so they take that instead.
  void centre_on(const Rows& sample, Precision precision);

  // Derives `lifted` and `shift` after the parameters of these nodes were written.
  void prepare(Index first, Index count);

  // Keeps the candidates size + chosen[i].
  void keep(const std::vector<Index>& chosen);

  // As evaluate_nodes, for the nodes from `first` on. `own` is their columns of `lifted`.
  template <class T>
  void evaluate(const ConstBlock<T>& inputs, const ConstBlock<T>& own, Index first,
                const T* root_weights, Block<T> out) const;
  // Output weights for the shifted nodes, the intercept first → for the nodes as they are.
  Matrix<double> unshifted(const ConstBlock<double>& weights, bool intercept) const;

  const Activation& activation;
  const Index links;
  Index size = 0;
  Buffer<double> parameters;  // [w; b], a column a node
  Buffer<double> shift;       // (1, capacity)

  // It is `parameters`, unless the nodes are radial.
  const Buffer<double>& lifted() const { return activation.radial ? radial_ : parameters; }

 private:
  static constexpr Index kAnchors = 16;
  Index anchor_count_ = 0;
  double middle_ = 0;
  Buffer<double> radial_, anchors_, on_anchors_;
};

// z → √w·(activation(z) − shift), as below.
template <class T>
void activate_columns(const Activation& activation, const Buffer<double>* shift, Index first_node,
                      const T* root_weights, Block<T> z);

// out = √w·(activation(inputs·lifted) − shift) for one tile. Null `shift` or `root_weights`
// leave that part out.
template <class T>
void evaluate_nodes(const Activation& activation, const ConstBlock<T>& inputs,
                    const ConstBlock<T>& lifted, const Buffer<double>* shift, Index first_node,
                    const T* root_weights, Block<T> out);

}  // namespace growelm::GROWELM_SIMD
