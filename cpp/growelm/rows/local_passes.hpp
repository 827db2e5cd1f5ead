// Passes over rows in this process: each worker sums its tiles, and the sums are then added.
#pragma once

#include "growelm/rows/passes.hpp"
#include "growelm/rows/tiles.hpp"

namespace growelm::GROWELM_SIMD {

// One output decides by its sign; several by the first of the largest.
template <class T>
double misclassified_weight(const ConstBlock<T>& outputs, const Tile<T>& tile) {
  double weight = 0;
  for (Index i = 0; i < outputs.rows(); ++i) {
    Index best = 0;
    for (Index j = 1; j < outputs.cols(); ++j) best = outputs(i, j) > outputs(i, best) ? j : best;
    const bool says_yes = outputs.cols() > 1 || outputs(i, 0) > 0;
    if (says_yes != (tile.targets(i, best) > 0)) weight += square(tile.root_weights[i]);
  }
  return weight;
}

template <class T>
class LocalPasses final : public Passes {
 public:
  LocalPasses(const Rows& rows, const Activation& activation, const PassPlan& plan, Team& team);

  void products(const Nodes& nodes, Index count, Block<double> out, VectorBlock squares) override;
  void triangle(const Nodes& nodes, Index count, Triangle out) override;
  void mistakes(const Nodes& nodes, Index count, const ConstBlock<double>& weights,
                const ConstBlock<double>& steps, VectorBlock out) override;
  void keep(Index first, const std::vector<Index>& chosen) override { tiles_.keep(first, chosen); }

  Tiles<T>& tiles() { return tiles_; }

 private:
  const Layout layout_;
  Team& team_;
  Tiles<T> tiles_;
  // Worker 0 sums straight into the answer, so these two are for the others.
  std::vector<Buffer<double>> products_;
  std::vector<TriangleBuffer> triangles_;
  Buffer<double> sums_;  // a column a worker
  std::vector<Buffer<T>> outputs_;
  Buffer<T> weights_;
};

}  // namespace growelm::GROWELM_SIMD
