#include "growelm/rows/local_passes.hpp"

#include "growelm/linalg/products.hpp"

namespace growelm::GROWELM_SIMD {

template <class T>
LocalPasses<T>::LocalPasses(const Rows& rows, const Activation& activation, const PassPlan& plan,
                            Team& team)
    : layout_(rows.layout),
      team_(team),
      tiles_(rows, activation, plan.nodes, plan.hold, team),
      sums_(std::max(layout_.targets(), kMostStages + 1), team.size()),
      weights_(plan.kind == PassPlan::mistakes ? plan.nodes + 1 : 0,
               layout_.outputs + kMostStages) {
  const Index size = plan.nodes + 1;
  if (plan.kind == PassPlan::products)
    products_ = make_buffers<double>(team.size() - 1, layout_.targets() + size, plan.pool);
  if (plan.kind == PassPlan::triangle)
    for (int worker = 1; worker < team.size(); ++worker)
      triangles_.emplace_back(size, layout_.targets());
  if (plan.kind == PassPlan::mistakes)
    outputs_ = make_buffers<T>(team.size(), kTileRows<T>, weights_.cols());
}

template <class T>
void LocalPasses<T>::products(const Nodes& nodes, Index count, Block<double> out,
                              VectorBlock squares) {
  const auto share = [&](int worker) -> Block<double> {
    if (worker == 0) return out;
    return products_[worker - 1].topLeftCorner(out.rows(), out.cols());
  };
  team_.run([&](int worker) { share(worker).setZero(); });
  sums_.setZero();
  tiles_.visit(nodes, 0, count, [&](int worker, const Tile<T>& tile) {
    add_cross<T>(tile.columns, tile.basis.rightCols(out.cols()), share(worker), 1,
                 out.rows() - out.cols());
    for (Index j = 0; j < squares.size(); ++j)
      sums_(j, worker) += tile.targets.col(j).squaredNorm();
  });
  for (int worker = 1; worker < team_.size(); ++worker) out += share(worker);
  for (Index j = 0; j < squares.size(); ++j) squares[j] = sums_.row(j).sum();
}

template <class T>
void LocalPasses<T>::triangle(const Nodes& nodes, Index count, Triangle out) {
  const auto share = [&](int worker) {
    return worker == 0 ? out : triangles_[worker - 1].leading(out.R.cols());
  };
  team_.run([&](int worker) { share(worker).clear(); });
  tiles_.visit(nodes, 0, count, [&](int worker, const Tile<T>& tile) {
    absorb_rows<T>(share(worker), tile.basis, tile.targets);
  });
  for (int gap = 1; gap < team_.size(); gap *= 2)
    team_.run([&](int worker) {
      if (worker % (2 * gap) == 0 && worker + gap < team_.size())
        absorb_triangle(share(worker), share(worker + gap), team_);
    });
}

template <class T>
void LocalPasses<T>::mistakes(const Nodes& nodes, Index count, const ConstBlock<double>& weights,
                              const ConstBlock<double>& steps, VectorBlock out) {
  const Index m = layout_.outputs;
  auto narrow = weights_.topLeftCorner(weights.rows(), weights.cols());
  narrow = weights.cast<T>();
  sums_.setZero();
  tiles_.visit(nodes, 0, count, [&](int worker, const Tile<T>& tile) {
    auto all = outputs_[worker].topLeftCorner(tile.basis.rows(), weights.cols());
    multiply<T>(tile.basis, narrow, all);
    for (Index stage = 0; stage < out.size(); ++stage) {
      for (Index j = 0; j < m && stage > 0; ++j)
        all.col(j) += static_cast<T>(steps(stage - 1, j)) * all.col(m + stage - 1);
      sums_(stage, worker) += misclassified_weight<T>(all.leftCols(m), tile);
    }
  });
  for (Index stage = 0; stage < out.size(); ++stage) out[stage] = sums_.row(stage).sum();
}

template class LocalPasses<float>;
template class LocalPasses<double>;

RowSource local_source(const Rows& rows, const Activation& activation, double total_weight,
                       Team& team) {
  return {rows.layout, total_weight, &rows, [&](const PassPlan& plan) -> std::unique_ptr<Passes> {
            if (plan.single)
              return std::make_unique<LocalPasses<float>>(rows, activation, plan, team);
            return std::make_unique<LocalPasses<double>>(rows, activation, plan, team);
          }};
}

}  // namespace growelm::GROWELM_SIMD
