// Passes over rows in this process: each worker sums its tiles, and the sums are then added.
#pragma once

#include "growelm/passes/overlaps.hpp"
#include "growelm/passes/rounding.hpp"

namespace growelm::GROWELM_SIMD {

template <class T>
class LocalPasses final : public Passes {
 public:
  LocalPasses(const Rows& rows, const Activation& activation, const PassPlan& plan,
              ThreadPool& workers);

  void products(const Nodes& nodes, Index count, Block<double> out, VectorBlock squares) override;
  void reduce(const Nodes& nodes, Index count, Reduced out) override;
  void errors(const Nodes& nodes, Index count, const ConstBlock<double>& weights,
              const ConstBlock<double>& steps, Block<double> out) override;
  void overlaps(const Nodes& nodes, Index count, const ConstBlock<double>& weights,
                const ConstBlock<double>& lifted, Block<double> out) override;
  double extremes(const Nodes& nodes, VectorBlock largest) override;
  void integer_products(const Nodes& nodes, Index count, const ConstBlock<double>& scales,
                        Block<double> out, Block<double> squares) override;
  void keep(Index first, const std::vector<Index>& chosen) override { tiles_.keep(first, chosen); }

 private:
  // Calls visit(worker, tile, Y, sums) with Y = A·weights, and adds the workers' sums to
  // `out`.
  template <class Visit>
  void sum_over_outputs(const Nodes& nodes, Index count, const ConstBlock<double>& weights,
                        Block<double> out, Visit visit);
  // Worker 0 sums straight into the answer, and the others into room of their own.
  Block<double> share(int worker, Block<double> out);
  void clear_shares(Block<double> out);
  void add_shares(Block<double> out);

  const Targets& targets_;
  ThreadPool& workers_;
  Tiles<T> tiles_;
  Buffer<T> weights_;
  std::vector<Buffer<T>> outputs_;
  std::vector<Buffer<double>> shares_;
  std::vector<ReducedBuffer> reductions_;
  std::vector<Buffer<double>> column_sums_;  // a few numbers for each column of [T, 1]
  std::vector<Buffer<IntegerPair>> integers_;
  std::vector<OverlapRoom> overlap_rooms_;
  Candidates candidates_;
};

}  // namespace growelm::GROWELM_SIMD
