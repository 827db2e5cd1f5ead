#include "growelm/passes/local_passes.hpp"

#include "growelm/linalg/products.hpp"

namespace growelm::GROWELM_SIMD {

template <class T>
LocalPasses<T>::LocalPasses(const Rows& rows, const Activation& activation, const PassPlan& plan,
                            Team& team)
    : targets_(rows.targets),
      team_(team),
      tiles_(rows, activation, plan.nodes, plan.hold, team),
      weights_(plan.nodes + 1, 2 * targets_.outputs() + kMostStages),
      outputs_(make_buffers<T>(team.size(), kTileRows<T>, weights_.cols())),
      squares_(rows.layout().targets(), team.size()) {
  for (int worker = 1; worker < team.size(); ++worker) {
    shares_.emplace_back(squares_.rows() + plan.nodes + kSums,
                         std::max(plan.pool, weights_.cols()));
    reductions_.emplace_back(plan.nodes + 1, squares_.rows());
  }
}

template <class T>
Block<double> LocalPasses<T>::share(int worker, Block<double> out) {
  if (worker == 0) return out;
  return shares_[worker - 1].topLeftCorner(out.rows(), out.cols());
}

template <class T>
void LocalPasses<T>::products(const Nodes& nodes, Index count, Block<double> out,
                              VectorBlock squares) {
  team_.run([&](int worker) { share(worker, out).setZero(); });
  squares_.setZero();
  tiles_.visit(nodes, 0, count, [&](int worker, const Tile<T>& tile) {
    add_cross<T>(tile.columns, tile.basis.rightCols(out.cols()), share(worker, out), 1,
                 out.rows() - out.cols());
    for (Index j = 0; j < squares.size(); ++j)
      squares_(j, worker) += tile.targets.col(j).squaredNorm();
  });
  for (int worker = 1; worker < team_.size(); ++worker) out += share(worker, out);
  for (Index j = 0; j < squares.size(); ++j) squares[j] = squares_.row(j).sum();
}

template <class T>
void LocalPasses<T>::reduce(const Nodes& nodes, Index count, Reduced out) {
  const auto share = [&](int worker) {
    return worker == 0 ? out : reductions_[worker - 1].leading(out.R.cols());
  };
  team_.run([&](int worker) { share(worker).clear(); });
  tiles_.visit(nodes, 0, count, [&](int worker, const Tile<T>& tile) {
    absorb_rows<T>(share(worker), tile.basis, tile.targets);
  });
  for (int gap = 1; gap < team_.size(); gap *= 2)
    team_.run([&](int worker) {
      if (worker % (2 * gap) == 0 && worker + gap < team_.size())
        absorb_reduced(share(worker), share(worker + gap), team_);
    });
}

template <class T>
template <class Visit>
void LocalPasses<T>::sum_over_outputs(const Nodes& nodes, Index count,
                                      const ConstBlock<double>& weights, Block<double> out,
                                      Visit visit) {
  auto narrow = weights_.topLeftCorner(weights.rows(), weights.cols());
  narrow = weights.cast<T>();
  for (int worker = 1; worker < team_.size(); ++worker) share(worker, out).setZero();
  tiles_.visit(nodes, 0, count, [&](int worker, const Tile<T>& tile) {
    auto Y = outputs_[worker].topLeftCorner(tile.basis.rows(), weights.cols());
    multiply<T>(tile.basis.leftCols(weights.rows()), narrow, Y);
    visit(tile, Y, outputs_[worker].rightCols(1).data(), share(worker, out));
  });
  for (int worker = 1; worker < team_.size(); ++worker) out += share(worker, out);
}

template <class T>
void LocalPasses<T>::scores(const Nodes& nodes, Index count, const Loss& loss,
                            const ConstBlock<double>& weights, const ConstBlock<double>& steps,
                            Block<double> out) {
  const Index m = targets_.outputs();
  out.setZero();
  sum_over_outputs(
      nodes, count, weights, out,
      [&](const Tile<T>& tile, Block<T> Y, T* scratch, Block<double> sums) {
        sums.row(kWeight).array() +=
            Eigen::Map<const Eigen::VectorX<T>>(tile.root_weights, Y.rows()).squaredNorm();
        for (Index stage = 0; stage < sums.cols(); ++stage) {
          for (Index j = 0; j < m; ++j) {
            if (stage > 0) Y.col(j) += static_cast<T>(steps(stage - 1, j)) * Y.col(m + stage - 1);
            std::copy_n(&Y(0, j), Y.rows(), scratch);
            sums(kLoss, stage) += loss.on<T>().value(tile.targets.col(j).data(), scratch, Y.rows());
          }
          sums(kError, stage) += targets_.error<T>(Y.leftCols(m), tile.targets, tile.root_weights);
        }
      });
}

template <class T>
void LocalPasses<T>::descent(const Nodes& nodes, Index count, const Loss& loss,
                             const ConstBlock<double>& weights, double momentum,
                             Block<double> out) {
  const Index m = targets_.outputs();
  const auto push = static_cast<T>(momentum);
  sum_over_outputs(nodes, count, weights, out,
                   [&](const Tile<T>& tile, Block<T> Y, T* scratch, Block<double> sums) {
                     for (Index j = 0; j < m; ++j) {
                       T *y = &Y(0, j), *earlier = &Y(0, Y.cols() - m + j);
                       for (Index i = 0; i < Y.rows(); ++i)
                         scratch[i] = y[i] += push * (y[i] - earlier[i]);
                       loss.on<T>().shortfall(tile.targets.col(j).data(), scratch, Y.rows());
                       for (Index i = 0; i < Y.rows(); ++i) y[i] += scratch[i];
                     }
                     add_cross<T>(tile.basis, Y.leftCols(m), sums);
                   });
}

template class LocalPasses<float>;
template class LocalPasses<double>;

RowSource local_source(const Rows& rows, const Activation& activation, double total_weight,
                       Team& team) {
  return {rows.layout(), total_weight, &rows, [&](const PassPlan& plan) -> std::unique_ptr<Passes> {
            if (plan.precision == Precision::float32)
              return std::make_unique<LocalPasses<float>>(rows, activation, plan, team);
            return std::make_unique<LocalPasses<double>>(rows, activation, plan, team);
          }};
}

}  // namespace growelm::GROWELM_SIMD
