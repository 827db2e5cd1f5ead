#include "growelm/automatic/output_layer.hpp"

#include <utility>

#include "growelm/linalg/products.hpp"
#include "growelm/linalg/triangular.hpp"
#include "growelm/rows/local_passes.hpp"

namespace growelm::GROWELM_SIMD {

OutputLayer::OutputLayer(const Rows& training, Tiles<float>& training_tiles, const Rows& held,
                         Tiles<float>& held_tiles, Index max_nodes)
    : layout_(training.layout),
      training_{training_tiles, {training.size(), layout_.outputs}, {}},
      held_{held_tiles, {held.size(), layout_.outputs}, {}},
      gram_(max_nodes + 1, max_nodes + 1),
      right_side_(max_nodes + 1, layout_.outputs),
      weights_(max_nodes + 1, layout_.outputs),
      trial_weights_(max_nodes + 1, layout_.outputs),
      factors_(make_buffers<double>(2, max_nodes + 1, max_nodes + 1)),
      narrow_(max_nodes + 1, layout_.outputs),
      tile_outputs_(kTileRows<float>, layout_.outputs) {
  training_.outputs.setZero();
  held_.outputs.setZero();
}

bool OutputLayer::factorise(double ridge, Buffer<double>& out) const {
  for (Index j = 0; j < size_; ++j) out.col(j).head(j + 1) = gram_.col(j).head(j + 1);
  out.diagonal().segment(1, size_ - 1).array() += ridge;
  // A pivot below the ridge's own can only be float32's rounding.
  return cholesky_in_place(out.topLeftCorner(size_, size_),
                           std::sqrt(0.5 * std::min(ridge, gram_(0, 0))));
}

void OutputLayer::solve(const Buffer<double>& factor, Block<double> out) const {
  out = right_side_.topRows(size_);
  solve_upper_transposed(factor.topLeftCorner(size_, size_), out);
  solve_upper(factor.topLeftCorner(size_, size_), out);
}

void OutputLayer::sweep(Part& part, const Nodes& nodes, const ConstBlock<double>& weights,
                        std::optional<float> momentum) {
  const Index m = layout_.outputs;
  const bool classes = layout_.classes;
  narrow_.topRows(weights.rows()) = weights.cast<float>();
  double squares = 0, wrong = 0, total = 0;
  part.tiles.visit(nodes, 0, size_ - 1, [&](int, const Tile<float>& tile) {
    const Index rows = tile.basis.rows();
    auto fresh = tile_outputs_.topRows(rows);
    multiply<float>(tile.basis.leftCols(weights.rows()), narrow_.topRows(weights.rows()), fresh);
    total += tile.basis.col(0).squaredNorm();
    if (classes && !momentum) wrong += misclassified_weight<float>(fresh, tile);
    const float push = momentum.value_or(0);
    for (Index j = 0; j < m; ++j) {
      const float* target = &tile.targets.coeffRef(0, j);
      float *stored = &part.outputs(tile.first_row, j), *value = &fresh(0, j);
      for (Index i = 0; i < rows; ++i) {
        const float ahead = value[i] + push * (value[i] - stored[i]);
        stored[i] = value[i];
        value[i] = (momentum ? ahead : 0) + shortfall(target[i], ahead, classes);
      }
      if (!momentum) squares += fresh.col(j).squaredNorm();
    }
    if (momentum) add_cross<float>(tile.basis, fresh, right_side_.topRows(size_));
  });
  const double loss = squares / (total * static_cast<double>(m));
  if (!momentum) part.score = {loss, classes ? wrong / total : std::sqrt(loss)};
}

// The ridge moves by at most one factor of ten in a round, unless rounding forces it up.
void OutputLayer::choose_ridge(const Nodes& nodes) {
  double least_loss = std::numeric_limits<double>::infinity();
  const double highest = std::min(10 * ridge_, 100.0);
  for (double ridge = std::max(ridge_ / 10, 1e-4); ridge < 1.01 * highest || std::isinf(least_loss);
       ridge *= 10) {
    if (!std::isfinite(ridge)) throw std::invalid_argument("The rows cannot be solved for.");
    if (!factorise(ridge, factors_[1 - in_use_])) continue;
    solve(factors_[1 - in_use_], trial_weights_.topRows(size_));
    sweep(held_, nodes, trial_weights_.topRows(size_), std::nullopt);
    if (!(held_.score.loss < least_loss)) continue;
    least_loss = held_.score.loss;
    ridge_ = ridge;
    in_use_ = 1 - in_use_;
    weights_.topRows(size_) = trial_weights_.topRows(size_);
  }
}

// Targets past the margin move to their outputs, and the same factor solves again: a descent on
// the squared hinge, with Nesterov's momentum.
void OutputLayer::follow_hinge(const Nodes& nodes, std::initializer_list<Part*> parts) {
  if (!layout_.classes || size_ == 1) return;
  const int passes = layout_.outputs == 1 ? 8 : 4;  // a pass is cheap for one output
  for (int pass = 0; pass < passes; ++pass) {
    right_side_.topRows(size_).setZero();
    for (Part* part : parts) sweep(*part, nodes, weights(), pass / (pass + 3.0f));
    solve(factors_[in_use_], weights_.topRows(size_));
  }
}

void OutputLayer::update(const Nodes& nodes, const Factor& factor) {
  const Index old = std::exchange(size_, factor.size), count = size_ - old;
  // The factor's RᵀR is the Gram matrix plus its own ridge.
  gram_.block(0, old, size_, count).setZero();
  add_cross<double>(factor.R.topLeftCorner(size_, size_), factor.R.block(0, old, size_, count),
                    gram_.block(0, old, size_, count), 1, old);
  for (Index j = std::max<Index>(old, 1); j < size_; ++j) gram_(j, j) -= factor.ridge;

  right_side_.topRows(size_).setZero();
  if (layout_.classes)
    sweep(training_, nodes, weights_.topRows(old), 0.0f);
  else
    add_cross<double>(factor.R.topLeftCorner(size_, size_), factor.Z.topRows(size_),
                      right_side_.topRows(size_));
  if (size_ > 1) {
    choose_ridge(nodes);
  } else {
    weights_.row(0) = right_side_.row(0) / gram_(0, 0);
  }
  follow_hinge(nodes, {&training_});
  for (Part* part : {&training_, &held_}) sweep(*part, nodes, weights(), std::nullopt);
}

void OutputLayer::refit(const Nodes& nodes, Index count, const ConstBlock<double>& start,
                        double ridge) {
  size_ = count + 1;
  held_.tiles.visit(nodes, 0, count, [&](int, const Tile<float>& tile) {
    add_cross<float>(tile.basis, tile.basis, gram_.topLeftCorner(size_, size_), 1, 0);
  });
  for (ridge_ = ridge; !factorise(ridge_, factors_[in_use_]) && std::isfinite(ridge_);)
    ridge_ *= 10;
  right_side_.topRows(size_).setZero();
  for (Part* part : {&training_, &held_}) sweep(*part, nodes, start, 0.0f);
  solve(factors_[in_use_], weights_.topRows(size_));
  follow_hinge(nodes, {&training_, &held_});
}

}  // namespace growelm::GROWELM_SIMD
