// Passes over rows in this process: each worker sums its tiles, and the sums are then added.
#include "growelm/linalg/products.hpp"
#include "growelm/passes/overlaps.hpp"
#include "growelm/passes/rounding.hpp"

namespace growelm::GROWELM_SIMD {
namespace {

template <class T>
class LocalPasses final : public Passes {
 public:
  LocalPasses(const Rows& rows, const Activation& activation, const PassPlan& plan,
              ThreadPool& workers)
      : targets_(rows.targets),
        workers_(workers),
        tiles_(rows, activation, plan.nodes, plan.hold, workers),
        weights_(plan.nodes + 1, targets_.outputs() + kMaxStages),
        outputs_(make_buffers<T>(workers.size(), kTileRows<T>, weights_.cols())),
        column_sums_(
            make_buffers<double>(workers.size(), Rounding::kSquares, rows.layout().targets() + 1)),
        n_screened_(plan.screens * max_screened(rows.encoding.size())),
        candidates_(rows, activation, n_screened_),
        residual_(sweeps_again() ? rows.size() : plan.screens * workers.size() * kTileRows<T>,
                  targets_.outputs()),
        roots_(residual_.rows(), 1) {
    const Index targets = rows.layout().targets(), columns = 2 * (targets + 1) + plan.nodes;
    for (int worker = 0; worker < workers.size(); ++worker) {
      if (plan.precision == Precision::int16) integers_.emplace_back(kTileRows<float> / 2, columns);
      if (plan.screens) overlap_workspaces_.emplace_back(candidates_.input_columns());
      if (worker == 0) continue;
      shares_.emplace_back(columns + kMaxStages + n_screened_,
                           std::max(plan.pool, weights_.cols()));
      reductions_.emplace_back(plan.nodes + 1, targets);
    }
  }

  void products(const Nodes& nodes, Index count, Block<double> out, VectorBlock squares) override {
    clear_shares(out);
    tiles_.visit(nodes, 0, count, [&](int worker, const Tile<T>& tile) {
      add_cross<T>(tile.columns, tile.basis.rightCols(out.cols()), share(worker, out), 1,
                   out.rows() - out.cols());
      for (Index j = 0; j < squares.size(); ++j)
        column_sums_[worker](0, j) += tile.targets.col(j).squaredNorm();
    });
    add_shares(out);
    squares.setZero();
    for (const auto& sums : column_sums_) squares += sums.row(0).head(squares.size());
  }

  void integer_products(const Nodes& nodes, Index count, const ConstBlock<double>& scales,
                        Block<double> out, Block<double> squares) override {
    if (integers_.empty()) throw std::logic_error("These passes were not opened for int16.");
    clear_shares(out);
    if constexpr (std::is_same_v<T, float>)
      tiles_.visit(nodes, 0, count, [&](int worker, const Tile<T>& tile) {
        add_integer_products(tile, count, scales, integers_[worker], share(worker, out),
                             column_sums_[worker].leftCols(squares.cols()));
      });
    add_shares(out);
    if (count > 0) return;
    squares.setZero();
    for (const auto& sums : column_sums_) squares += sums.leftCols(squares.cols());
  }

  double extremes(const Nodes& nodes, VectorBlock largest) override {
    const Index ones = largest.size() - 1;
    for (auto& found : column_sums_) found.setZero();
    tiles_.visit(nodes, 0, 0, [&](int worker, const Tile<T>& tile) {
      const Eigen::Map<const Eigen::ArrayX<T>> roots(tile.root_weights, tile.targets.rows());
      auto& found = column_sums_[worker];
      for (Index j = 0; j <= ones; ++j)
        found(0, j) = std::max<double>(
            found(0, j), j < ones ? tile.targets.col(j).cwiseAbs().maxCoeff() : roots.maxCoeff());
      found(1, 0) += static_cast<double>((roots > 0).count());
    });
    double rows = 0;
    largest.setZero();
    for (const auto& found : column_sums_) {
      largest = largest.cwiseMax(found.row(0).transpose());
      rows += found(1, 0);
    }
    return rows;
  }

  void reduce(const Nodes& nodes, Index count, Reduced out) override {
    const auto share = [&](int worker) {
      return worker == 0 ? out : reductions_[worker - 1].leading(out.R.cols());
    };
    workers_.run([&](int worker) { share(worker).clear(); });
    tiles_.visit(nodes, 0, count, [&](int worker, const Tile<T>& tile) {
      absorb_rows<T>(share(worker), tile.basis, tile.targets);
    });
    for (int gap = 1; gap < workers_.size(); gap *= 2)
      workers_.run([&](int worker) {
        if (worker % (2 * gap) == 0 && worker + gap < workers_.size())
          absorb_reduced(share(worker), share(worker + gap), workers_);
      });
  }

  void errors(const Nodes& nodes, Index count, const ConstBlock<double>& weights,
              const ConstBlock<double>& steps, Block<double> out) override {
    const Index m = targets_.outputs();
    sum_over_outputs(
        nodes, count, weights, out, [&](int, const Tile<T>& tile, Block<T> Y, Block<double> sums) {
          for (Index stage = 0; stage < sums.rows(); ++stage) {
            for (Index j = 0; j < m && stage > 0; ++j)
              Y.col(j) += static_cast<T>(steps(stage - 1, j)) * Y.col(m + stage - 1);
            sums(stage, 0) += targets_.error<T>(Y.leftCols(m), tile.targets, tile.root_weights);
          }
        });
  }

  void overlaps(const Nodes& nodes, Index count, const ConstBlock<double>& weights,
                const ConstBlock<double>& lifted, Block<double> out) override {
    if (lifted.cols() > n_screened_ || overlap_workspaces_.empty())
      throw std::logic_error("These passes have no room for so many candidates.");
    tiles_.read_inputs_always();
    const Index size = out.rows() - lifted.cols(), step = candidates_.capacity();
    const auto add_candidates = [&](int worker, Index row, Index rows, Block<double> sums) {
      const Index at = place_of(worker, row);
      overlap_workspaces_[worker].add_candidates(candidates_, row, residual_.middleRows(at, rows),
                                                 &roots_(at, 0), sums);
    };
    Index done = std::min(step, lifted.cols());
    candidates_.set(lifted.leftCols(done));
    sum_over_outputs(nodes, count, weights, out.topRows(size + done),
                     [&](int worker, const Tile<T>& tile, Block<T> E, Block<double> sums) {
                       const Index at = place_of(worker, tile.first_row);
                       E = tile.targets.leftCols(E.cols()) - E;
                       overlap_workspaces_[worker].template add_basis<T>(
                           tile, E, residual_.middleRows(at, E.rows()), &roots_(at, 0),
                           sums.topRows(size));
                       add_candidates(worker, tile.first_row, E.rows(), sums.bottomRows(done));
                     });
    for (; done < lifted.cols(); done += step) {
      auto sums = out.middleRows(size + done, std::min(step, lifted.cols() - done));
      candidates_.set(lifted.middleCols(done, sums.rows()));
      clear_shares(sums);
      workers_.for_tiles(residual_.rows(), kTileRows<T>, [&](int worker, Index row, Index rows) {
        add_candidates(worker, row, rows, share(worker, sums));
      });
      add_shares(sums);
    }
  }

  void keep(Index first, const std::vector<Index>& chosen) override { tiles_.keep(first, chosen); }

 private:
  bool sweeps_again() const { return candidates_.capacity() < n_screened_; }
  // Of a tile's first row in `residual_`.
  Index place_of(int worker, Index row) const {
    return sweeps_again() ? row : worker * kTileRows<T>;
  }

  // Calls visit(worker, tile, Y, sums) with Y = A·weights, and adds the workers' sums to `out`.
  template <class Visit>
  void sum_over_outputs(const Nodes& nodes, Index count, const ConstBlock<double>& weights,
                        Block<double> out, Visit visit) {
    auto narrow = weights_.topLeftCorner(weights.rows(), weights.cols());
    narrow = weights.cast<T>();
    for (int worker = 0; worker < workers_.size(); ++worker) share(worker, out).setZero();
    tiles_.visit(nodes, 0, count, [&](int worker, const Tile<T>& tile) {
      auto Y = outputs_[worker].topLeftCorner(tile.basis.rows(), weights.cols());
      multiply<T>(tile.basis.leftCols(weights.rows()), narrow, Y);
      visit(worker, tile, Y, share(worker, out));
    });
    add_shares(out);
  }

  // Worker 0 sums straight into the answer, and the others into workspaces of their own.
  Block<double> share(int worker, Block<double> out) {
    if (worker == 0) return out;
    return shares_[worker - 1].topLeftCorner(out.rows(), out.cols());
  }

  void clear_shares(Block<double> out) {
    workers_.run([&](int worker) {
      share(worker, out).setZero();
      column_sums_[worker].setZero();
    });
  }

  void add_shares(Block<double> out) {
    if (workers_.size() == 1) return;
    // Each addition waits on memory for as long as some 16 multiplications take.
    workers_.for_parts(out.cols(), kPanel, 16.0 * out.size(), [&](Index first, Index count) {
      for (int worker = 1; worker < workers_.size(); ++worker)
        out.middleCols(first, count) += share(worker, out).middleCols(first, count);
    });
  }

  const Targets& targets_;
  ThreadPool& workers_;
  Tiles<T> tiles_;
  Buffer<T> weights_;
  std::vector<Buffer<T>> outputs_;
  std::vector<Buffer<double>> shares_;
  std::vector<ReducedBuffer> reductions_;
  std::vector<Buffer<double>> column_sums_;  // a few numbers for each column of [T, 1]
  std::vector<Buffer<IntegerPair>> integers_;
  std::vector<OverlapWorkspace> overlap_workspaces_;
  const Index n_screened_;
  Candidates candidates_;
  Buffer<double> residual_;  // of all rows if they are swept again, or else of a tile a worker
  Buffer<float> roots_;
};

}  // namespace

RowSource local_source(const Rows& rows, const Activation& activation, double total_weight,
                       ThreadPool& workers) {
  return {rows.layout(), total_weight, &rows, [&](const PassPlan& plan) -> std::unique_ptr<Passes> {
            if (plan.precision != Precision::float64)
              return std::make_unique<LocalPasses<float>>(rows, activation, plan, workers);
            return std::make_unique<LocalPasses<double>>(rows, activation, plan, workers);
          }};
}

}  // namespace growelm::GROWELM_SIMD
