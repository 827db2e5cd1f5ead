// Makes a Solver of a Projection: feeds it the nodes' columns, and keeps the factor in step.
#pragma once

#include "growelm/passes/tiles.hpp"
#include "growelm/solvers/projection.hpp"
#include "growelm/solvers/solver.hpp"

namespace growelm::GROWELM_SIMD {

template <class T>
class InMemorySolver final : public Solver {
 public:
  InMemorySolver(const SolverSetup& setup, std::unique_ptr<Projection<T>> basis);

  void offer(Index count) override;
  void commit() override;

 private:
  Pool& pool() const override { return basis_->pool(); }
  void write_nodes(Index first, Block<T> out);
  void extend_factor();

  const std::unique_ptr<Projection<T>> basis_;
  Tiles<T> tiles_;
};

template <template <class> class Basis>
std::unique_ptr<Solver> make_in_memory(const SolverSetup& setup) {
  const ProjectionShape shape{setup.source.local->size(),
                              setup.max_nodes + 1,
                              setup.source.layout.targets(),
                              setup.pool,
                              setup.ridge > 0,
                              setup.workers.size()};
  if (setup.precision == Precision::float32)
    return std::make_unique<InMemorySolver<float>>(setup, std::make_unique<Basis<float>>(shape));
  return std::make_unique<InMemorySolver<double>>(setup, std::make_unique<Basis<double>>(shape));
}

}  // namespace growelm::GROWELM_SIMD
