// The steps of growth: candidates are offered to a solver, and the best of each k is taken.
#pragma once

#include "growelm/samplers/sampler.hpp"
#include "growelm/solvers/solver.hpp"

namespace growelm::GROWELM_SIMD {

// Thrown when a node that must be kept is dependent on these rows.
struct KeptNodeIsDependent {};

// Each step reads the stream of draws until it has seen k independent candidates, and takes the
// best. Several steps' draws are offered to the solver at once, which changes no choice.
// draws_used[i] becomes the stream's position after node i, from where a warm start goes on.
class Growth {
 public:
  Growth(Index candidates, Sampler& sampler, Solver& solver, std::vector<std::uint64_t>& draws_used)
      : k_(candidates),
        sampler_(sampler),
        nodes_(solver.setup().nodes),
        solver_(solver),
        draws_used_(draws_used) {}

  // Takes `count` nodes whose parameters and draws_used stand after the kept ones already.
  void add_given(Index count);
  // Offers one pool, and takes as many of these steps as it has candidates for.
  void add_block(Index steps);

  bool is_exhausted() const;
  // While add_block makes its offer: the draw that candidate j came from.
  std::uint64_t draw_of(Index j) const {
    const Index carried = step_.seen > 0;
    return j < carried ? step_.best_draw : next_draw_ + (j - carried);
  }

 private:
  // If a block leaves a step unfinished, the best draw so far leads the next pool.
  struct Step {
    Index seen = 0, leader = 0;
    double best_gain = -1;
    std::uint64_t best_draw = 0;
  };

  bool choose_among_k(Index& next, Index count);
  Index draw_pool(Index steps);

  const Index k_;
  Sampler& sampler_;
  Nodes& nodes_;
  Solver& solver_;
  std::vector<std::uint64_t>& draws_used_;
  std::uint64_t next_draw_ = 0;
  Step step_;
  Index dependent_in_a_row_ = 0, dependent_in_block_ = 0;
};

}  // namespace growelm::GROWELM_SIMD
