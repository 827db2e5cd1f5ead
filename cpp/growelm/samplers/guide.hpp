// Draws that are guided by a sample of rows, their residuals, and each feature's relevance.
#pragma once

#include "growelm/samplers/sampler.hpp"

namespace growelm::GROWELM_SIMD {

class Guide {
 public:
  Guide(const Activation& activation, Index features, Index outputs, Index max_rows);

  // A sparse, a pair or a dense node. Features of zero relevance get no weight.
  void draw(Random& random, VectorBlock node);

  // A feature's relevance is the root of Σ (weight · slope · output weight)² over the nodes,
  // scaled so that the leading features have about 1. `output_weights` has a row a node.
  void learn_relevance(const ConstBlock<double>& nodes, const ConstBlock<double>& output_weights);

  // The owner fills the first `rows` columns of these two: a column is a row of the sample.
  Index rows = 0;
  Buffer<double> x, residual;
  Vector relevance;

 private:
  static constexpr Index kProbeRows = 96;

  void draw_dense(Random& random, VectorBlock w, double& b);
  void draw_sparse(Random& random, VectorBlock w, double& b);
  void draw_pair(Random& random, VectorBlock w, double& b);
  void draw_radial(Random& random, VectorBlock w, double& b);
  // Two rows, with odds ‖residual difference‖ / distance, and their squared distance.
  double choose_pair(Random& random, Index& first, Index& second) const;
  // Scales w to give w·x this spread, and puts the node's middle on a random row.
  void place(Random& random, double spread, VectorBlock w, double& b);

  const Activation& activation_;
  Buffer<double> probe_;
};

}  // namespace growelm::GROWELM_SIMD
