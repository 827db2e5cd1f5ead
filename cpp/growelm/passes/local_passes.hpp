// Passes over rows in this process: each worker sums its tiles, and the sums are then added.
#pragma once

#include "growelm/passes/passes.hpp"
#include "growelm/passes/tiles.hpp"

namespace growelm::GROWELM_SIMD {

template <class T>
class LocalPasses final : public Passes {
 public:
  LocalPasses(const Rows& rows, const Activation& activation, const PassPlan& plan, Team& team);

  void products(const Nodes& nodes, Index count, Block<double> out, VectorBlock squares) override;
  void reduce(const Nodes& nodes, Index count, Reduced out) override;
  void scores(const Nodes& nodes, Index count, const Loss& loss, const ConstBlock<double>& weights,
              const ConstBlock<double>& steps, Block<double> out) override;
  void descent(const Nodes& nodes, Index count, const Loss& loss, const ConstBlock<double>& weights,
               double momentum, Block<double> out) override;
  void keep(Index first, const std::vector<Index>& chosen) override { tiles_.keep(first, chosen); }

  Tiles<T>& tiles() { return tiles_; }

 private:
  // Calls visit(tile, Y, a spare column, sums) with Y = A·weights, and adds the workers' sums to
  // `out`.
  template <class Visit>
  void sum_over_outputs(const Nodes& nodes, Index count, const ConstBlock<double>& weights,
                        Block<double> out, Visit visit);
  // Worker 0 sums straight into the answer, and the others into room of their own.
  Block<double> share(int worker, Block<double> out);

  const Targets& targets_;
  Team& team_;
  Tiles<T> tiles_;
  Buffer<T> weights_;
  std::vector<Buffer<T>> outputs_;
  std::vector<Buffer<double>> shares_;
  std::vector<ReducedBuffer> reductions_;
  Buffer<double> squares_;  // a column a worker
};

}  // namespace growelm::GROWELM_SIMD
