// Screening: k candidates for little more than the price of one.
//
// A gain is ‖cᵀE‖² / cᵀc. E is orthogonal to the network, so cᵀE = hᵀE, which costs O(N) with no
// projection. Only cᵀc needs one, and a sample of the rows ranks it well. So the usual steps run on
// a sample, whose products with the targets are replaced by the exact ones with E.
//
// E is renewed in rounds, and the sample grows in stages. Both end at fixed sizes, so a choice
// depends only on the nodes before it: a smaller network is the start of a larger one.
#pragma once

#include "growelm/data/sketches.hpp"
#include "growelm/growth/steps.hpp"

namespace growelm::GROWELM_SIMD {

struct ScreenSetup {
  Index candidates, max_nodes;
  double distinct_rows;
  const FarSample& sample;
  Sampler& sampler;
  Passes& passes;  // over all rows
  Nodes& nodes;
  Factor& factor;
  std::vector<std::uint64_t>& draws_used;
  ThreadPool& workers;
};

class Screen {
 public:
  static constexpr Index kMaxInRound = 96;

  // The rows of the sample with which a network of this size chooses its last node.
  static Index sample_size(Index nodes, double distinct_rows);

  explicit Screen(const ScreenSetup& setup);
  ~Screen();

  // Writes at most so many winners after the kept nodes, and returns how many.
  Index choose(Index max_steps);
  bool is_exhausted() const;

 private:
  class Overlaps;
  class SampleNetwork;
  struct Stage;

  bool tolerates(double noise, Index nodes) const;

  const ScreenSetup setup_;
  const std::unique_ptr<Overlaps> overlaps_;
  std::vector<std::unique_ptr<Stage>> stages_;
  SampleNetwork* chooser_ = nullptr;
};

}  // namespace growelm::GROWELM_SIMD
