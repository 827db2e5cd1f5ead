// Forward selection of new sigmoid nodes from a pool, and their refinement by Adam.
#pragma once

#include "growelm/base/thread_pool.hpp"
#include "growelm/model/nodes.hpp"

namespace growelm::GROWELM_SIMD {

class Refinement {
 public:
  Refinement(const Layout& layout, Index max_rows, Index max_nodes, Index max_candidates,
             ThreadPool& workers);

  // Moves the `count` best of the candidates to the front, chosen greedily by gain. Returns how
  // many it found: a node that is constant, or repeats the others, is not taken.
  Index choose(Block<double> candidates, Index count);
  // Adam on the error that the nodes leave, with their output weights solved for at each step.
  // It moves as if feature j were scaled by the root of its relevance. A weight by which
  // its node would move the outputs against the feature's sign is set to zero.
  void descend(Block<double> nodes, const Vector& relevance, const Vector& signs, int steps);

  // Takes the nodes' best fit off the residual.
  void deduct(const ConstBlock<double>& nodes);

  double ridge = 1;  // on the new nodes' output weights

  // The owner fills the first `rows` rows of these.
  Index rows = 0;
  Buffer<float> inputs;    // [x, 1], in as many columns as the nodes have rows
  Buffer<float> residual;  // √w·[E, 1]

 private:
  // Calls visit(workspace, first row, rows, sum) for each tile, as ThreadPool::sum_over does.
  template <class Visit>
  void sum_tiles(Block<double> out, Visit visit);
  // Fills gram_ with the nodes' centred Gram matrix plus a ridge, and overlaps_ with EᵀH.
  void measure(const ConstBlock<double>& nodes, bool keeps_hidden);
  // Solves for the nodes' output weights. False if rounding prevents it.
  bool fit(const ConstBlock<double>& nodes);
  // E ← E − √w·intercept − HB, for a tile and the `count` nodes last fitted.
  void subtract_fit(Index row, Index count, Block<float> E) const;
  void find_gradient(Block<double> gradient);

  const Index outputs_;
  const Activation& sigmoid_ = find_named(activations(), "sigmoid");
  ThreadPool& workers_;
  Buffer<float> hidden_, narrow_;
  std::vector<Buffer<float>> workspaces_;  // a tile for each worker
  Buffer<double> halves_, products_;
  Mapped<double> sums_, overlaps_, gram_;  // parts of products_, which is [E, 1, H]ᵀ[1, H]
};

}  // namespace growelm::GROWELM_SIMD
