// QR for rows that are not held: each pass reduces [1, H, C | T] afresh (TSQR), and the steps are
// played out on the triangle. As accurate as "qr", in O(L²) memory. Always in float64.
#include "growelm/solvers/solver.hpp"

namespace growelm::GROWELM_SIMD {
namespace {

class StreamedQrSolver final : public Solver {
 public:
  explicit StreamedQrSolver(const SolverSetup& setup)
      : Solver(setup),
        pool_(setup.pool, factor_.layout.targets(), setup.max_nodes + 1),
        all_(setup.nodes.parameters.cols() + 1, factor_.layout.targets()),
        scratch_(setup.ridge > 0 ? all_.R.cols() : 0, factor_.layout.targets()) {
    setup_.passes.reduce(setup.nodes, 0, factor_.leading(factor_.layout.intercept));
    factor_.extend(factor_.layout.intercept);
  }

  void offer(Index count) override {
    const Index size = factor_.size;
    Reduced all = all_.leading(size + count);
    setup_.passes.reduce(setup_.nodes, setup_.nodes.size + count, all);
    for (Index j = 0; j < count; ++j)
      measure(j, all.R.col(size + j).squaredNorm(), all.R(0, 0) * all.R(0, size + j));
    if (setup_.ridge > 0)
      absorb_ridge(all, setup_.ridge, factor_.layout.intercept, scratch_.leading(size + count),
                   setup_.workers);
    pool_.reset(count).assign(
        {all.R.bottomRightCorner(count, count), all.Z.bottomRows(count), all.rss});
    track_coefficients(pool_, all.R.topLeftCorner(size, size), all.R.topRightCorner(size, count),
                       false);
  }

  // The old columns are replaced too: each pass has its own Q.
  void commit() override {
    const Index size = factor_.size, count = pool_.n_taken();
    gather_columns<double>(all_.R.topRows(size), size, pool_.taken());
    factor_.R.topLeftCorner(size, size + count) = all_.R.topLeftCorner(size, size + count);
    factor_.Z.topRows(size) = all_.Z.topRows(size);
    pool_.write({factor_.R.block(size, size, count, count), factor_.Z.middleRows(size, count),
                 factor_.rss});
    factor_.restart(size + count);
    setup_.nodes.keep(pool_.taken());
  }

 private:
  Pool& pool() const override { return pool_; }

  mutable QrPool pool_;
  ReducedBuffer all_, scratch_;
};

}  // namespace

std::unique_ptr<Solver> make_streamed_qr(const SolverSetup& setup) {
  return std::make_unique<StreamedQrSolver>(setup);
}

}  // namespace growelm::GROWELM_SIMD
