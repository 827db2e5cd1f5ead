// The automatic networks' sampler. Each round draws a guided pool, chooses from it and refines the
// chosen nodes; the growth loop then takes them as they come.
#pragma once

#include "growelm/outputs/output_layer.hpp"
#include "growelm/passes/tiles.hpp"
#include "growelm/samplers/guide.hpp"
#include "growelm/samplers/refinement.hpp"

namespace growelm::GROWELM_SIMD {

class RefinedSampler final : public Sampler {
 public:
  // `held` is kept up to date with the layer's score on held-back rows. `effort` multiplies the
  // work spent on each node.
  RefinedSampler(const Rows& rows, Tiles<float>& tiles, const OutputLayer& layer, const Score& held,
                 Index max_nodes, double effort, std::uint64_t seed, Team& team);

  Index prepare(const Nodes& nodes, const Factor& factor) override;
  void draw(std::uint64_t index, VectorBlock node) override;

 private:
  Index pool_size(Index group) const;
  // Calls visit(tile, place) for the round's tiles; `place` is the tile's first row in the sample.
  template <class Visit>
  void for_sampled_tiles(const Nodes& nodes, Visit visit);
  void gather_residuals(const Nodes& nodes);
  void weigh_features(const Nodes& nodes);
  void gather_features(const Nodes& nodes);
  void thin_idle_rows(Index width);
  void make_group(Index first, Index count);

  const Layout layout_;
  Tiles<float>& tiles_;
  const OutputLayer& layer_;
  const Score& held_;
  const Index n_tiles_, max_nodes_;
  const double effort_;
  Random random_;
  Guide guide_;
  Buffer<double> candidates_;  // over the round's features
  Refinement refinement_;
  Buffer<float> weights_;
  Buffer<double> correlations_;
  Vector feature_squares_, round_relevance_, drawn_;
  std::vector<Index> round_features_;  // the last stands for the bias
  std::vector<Index> round_rows_;
  Index first_tile_ = 0, ready_ = 0, handed_out_ = 0;
};

}  // namespace growelm::GROWELM_SIMD
