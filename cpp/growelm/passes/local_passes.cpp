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
      column_sums_(
          make_buffers<double>(team.size(), Rounding::kSquares, rows.layout().targets() + 1)),
      candidates_(rows, activation, plan.screens * kMostScreened) {
  const Index targets = rows.layout().targets(), columns = 2 * (targets + 1) + plan.nodes;
  for (int worker = 0; worker < team.size(); ++worker) {
    if (plan.precision == Precision::int16) integers_.emplace_back(kTileRows<float> / 2, columns);
    if (plan.screens) overlap_rooms_.emplace_back(candidates_.input_columns(), targets_.outputs());
    if (worker == 0) continue;
    shares_.emplace_back(columns + kSums + candidates_.capacity(),
                         std::max(plan.pool, weights_.cols()));
    reductions_.emplace_back(plan.nodes + 1, targets);
  }
}

template <class T>
Block<double> LocalPasses<T>::share(int worker, Block<double> out) {
  if (worker == 0) return out;
  return shares_[worker - 1].topLeftCorner(out.rows(), out.cols());
}

template <class T>
void LocalPasses<T>::clear_shares(Block<double> out) {
  team_.run([&](int worker) {
    share(worker, out).setZero();
    column_sums_[worker].setZero();
  });
}

template <class T>
void LocalPasses<T>::add_shares(Block<double> out) {
  if (team_.size() == 1) return;
  // Each addition waits on memory for as long as some 16 multiplications take.
  team_.for_parts(out.cols(), kPanel, 16.0 * out.size(), [&](Index first, Index count) {
    for (int worker = 1; worker < team_.size(); ++worker)
      out.middleCols(first, count) += share(worker, out).middleCols(first, count);
  });
}

template <class T>
void LocalPasses<T>::products(const Nodes& nodes, Index count, Block<double> out,
                              VectorBlock squares) {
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

template <class T>
void LocalPasses<T>::integer_products(const Nodes& nodes, Index count,
                                      const ConstBlock<double>& scales, Block<double> out,
                                      Block<double> squares) {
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

template <class T>
double LocalPasses<T>::extremes(const Nodes& nodes, VectorBlock largest) {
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
    visit(worker, tile, Y, share(worker, out));
  });
  add_shares(out);
}

template <class T>
void LocalPasses<T>::scores(const Nodes& nodes, Index count, const Loss& loss,
                            const ConstBlock<double>& weights, const ConstBlock<double>& steps,
                            Block<double> out) {
  const Index m = targets_.outputs();
  const LossKernels<T>& kernels = loss.on<T>();
  out.setZero();
  sum_over_outputs(
      nodes, count, weights, out,
      [&](int worker, const Tile<T>& tile, Block<T> Y, Block<double> sums) {
        T* scratch = outputs_[worker].rightCols(1).data();
        sums.row(kWeight).array() +=
            Eigen::Map<const Eigen::VectorX<T>>(tile.root_weights, Y.rows()).squaredNorm();
        for (Index stage = 0; stage < sums.cols(); ++stage) {
          for (Index j = 0; j < m; ++j) {
            if (stage > 0) Y.col(j) += static_cast<T>(steps(stage - 1, j)) * Y.col(m + stage - 1);
            const LossRun<T> run{tile.targets.col(j).data(), tile.root_weights, scratch, Y.rows(),
                                 loss.shape};
            std::copy_n(&Y(0, j), Y.rows(), scratch);
            sums(kLoss, stage) += kernels.value(run);
            if (!kernels.squared_error) continue;
            std::copy_n(&Y(0, j), Y.rows(), scratch);
            sums(kError, stage) += kernels.squared_error(run);
          }
          if (!kernels.squared_error)
            sums(kError, stage) +=
                targets_.error<T>(Y.leftCols(m), tile.targets, tile.root_weights);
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
                   [&](int worker, const Tile<T>& tile, Block<T> Y, Block<double> sums) {
                     T* scratch = outputs_[worker].rightCols(1).data();
                     for (Index j = 0; j < m; ++j) {
                       T *y = &Y(0, j), *earlier = &Y(0, Y.cols() - m + j);
                       for (Index i = 0; i < Y.rows(); ++i)
                         scratch[i] = y[i] += push * (y[i] - earlier[i]);
                       loss.on<T>().shortfall({tile.targets.col(j).data(), tile.root_weights,
                                               scratch, Y.rows(), loss.shape});
                       for (Index i = 0; i < Y.rows(); ++i) y[i] += scratch[i];
                     }
                     add_cross<T>(tile.basis, Y.leftCols(m), sums);
                   });
}

template <class T>
void LocalPasses<T>::overlaps(const Nodes& nodes, Index count, const ConstBlock<double>& weights,
                              const ConstBlock<double>& lifted, Block<double> out) {
  if (lifted.cols() > candidates_.capacity() || overlap_rooms_.empty())
    throw std::logic_error("These passes have no room for so many candidates.");
  tiles_.read_inputs_always();
  candidates_.set(lifted);
  out.setZero();
  sum_over_outputs(nodes, count, weights, out,
                   [&](int worker, const Tile<T>& tile, Block<T> E, Block<double> sums) {
                     E = tile.targets.leftCols(E.cols()) - E;
                     overlap_rooms_[worker].template add<T>(candidates_, tile, E, sums);
                   });
}

template class LocalPasses<float>;
template class LocalPasses<double>;

RowSource local_source(const Rows& rows, const Activation& activation, double total_weight,
                       Team& team) {
  return {rows.layout(), total_weight, &rows, [&](const PassPlan& plan) -> std::unique_ptr<Passes> {
            if (plan.precision != Precision::float64)
              return std::make_unique<LocalPasses<float>>(rows, activation, plan, team);
            return std::make_unique<LocalPasses<double>>(rows, activation, plan, team);
          }};
}

}  // namespace growelm::GROWELM_SIMD
