// The output weights of one automatic network: the ridge that is best on the held-back rows, and
// for classes the squared hinge.
#pragma once

#include <optional>

#include "growelm/factor.hpp"
#include "growelm/rows/tiles.hpp"

namespace growelm::GROWELM_SIMD {

// What is left to fit of a √w-weighted target. Under the hinge, nothing once it is past the margin.
inline float shortfall(float target, float output, bool classes) {
  const float gap = target - output;
  return classes && gap * target < 0 ? 0 : gap;
}

class OutputLayer {
 public:
  struct Score {
    double loss = 0;   // what is minimised, as a weighted mean
    double error = 0;  // RMSE, or the share misclassified
  };

  OutputLayer(const Rows& training, Tiles<float>& training_tiles, const Rows& held,
              Tiles<float>& held_tiles, Index max_nodes);

  // Solves for all of the nodes, on the training rows.
  void update(const Nodes& nodes, const Factor& factor);
  // Solves again for the first `count` nodes, from `start`, with the held-back rows added.
  void refit(const Nodes& nodes, Index count, const ConstBlock<double>& start, double ridge);

  // The intercept comes first, and the nodes are shifted.
  ConstBlock<double> weights() const { return weights_.topRows(size_); }
  double ridge() const { return ridge_; }
  // √w-weighted, (N, m).
  const Buffer<float>& training_outputs() const { return training_.outputs; }
  const Buffer<float>& held_outputs() const { return held_.outputs; }
  Score training_score() const { return training_.score; }
  Score held_score() const { return held_.score; }

 private:
  struct Part {
    Tiles<float>& tiles;
    Buffer<float> outputs;
    Score score;
  };

  bool factorise(double ridge, Buffer<double>& out) const;
  void solve(const Buffer<double>& factor, Block<double> out) const;
  // Sets the part's outputs and score for these weights. With a `momentum`, also adds the part's
  // share of the next right-hand side.
  void sweep(Part& part, const Nodes& nodes, const ConstBlock<double>& weights,
             std::optional<float> momentum);
  void choose_ridge(const Nodes& nodes);
  void follow_hinge(const Nodes& nodes, std::initializer_list<Part*> parts);

  const Layout layout_;
  Part training_, held_;
  Index size_ = 0;
  double ridge_ = 0.1;
  Buffer<double> gram_, right_side_, weights_, trial_weights_;
  std::vector<Buffer<double>> factors_;  // the one in use, and one on trial
  int in_use_ = 0;
  Buffer<float> narrow_, tile_outputs_;
};

}  // namespace growelm::GROWELM_SIMD
