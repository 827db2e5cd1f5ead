// Forward selection of sigmoid nodes, and variable projection by Adam.
#include "growelm/samplers/refinement.hpp"

#include "growelm/linalg/products.hpp"
#include "growelm/linalg/triangular.hpp"
#include "growelm/solvers/pools.hpp"

namespace growelm::GROWELM_SIMD {

Refinement::Refinement(const Layout& layout, Index max_rows, Index max_nodes, Index max_candidates,
                       ThreadPool& workers)
    : inputs(max_rows, layout.features + 1),
      residual(max_rows, layout.outputs + 1),
      outputs_(layout.outputs),
      workers_(workers),
      hidden_(max_rows, max_nodes),
      narrow_(max_nodes + 1, outputs_),
      workspaces_(
          make_buffers<float>(workers.size(), kTileRows<float>, max_candidates + outputs_ + 1)),
      halves_(1, max_candidates),
      products_(outputs_ + 1 + max_candidates, 1 + max_candidates),
      sums_(&products_(0, 0), outputs_ + 1, 1, products_.outerStride()),
      overlaps_(&products_(0, 1), outputs_ + 1, max_candidates, products_.outerStride()),
      gram_(&products_(outputs_ + 1, 1), max_candidates, max_candidates, products_.outerStride()) {
  halves_.setConstant(0.5);
}

template <class Visit>
void Refinement::sum_tiles(Block<double> out, Visit visit) {
  workers_.sum_over(
      ceil_div(rows, kTileRows<float>), out, [&](int worker, Index tile, Block<double> sum) {
        const Index row = tile * kTileRows<float>, size = std::min(kTileRows<float>, rows - row);
        visit(workspaces_[worker].topRows(size), row, size, sum);
      });
}

void Refinement::measure(const ConstBlock<double>& nodes, bool keeps_hidden) {
  const Index count = nodes.cols(), m = outputs_;
  auto gram = gram_.topLeftCorner(count, count);
  auto overlaps = overlaps_.leftCols(count);
  const Matrix<float> lifted = nodes.cast<float>();
  auto products = products_.topLeftCorner(m + 1 + count, 1 + count);
  sum_tiles(products, [&](Block<float> workspace, Index row, Index size, Block<double> sum) {
    Block<float> H = keeps_hidden ? Block<float>(hidden_.block(row, 0, size, count))
                                  : Block<float>(workspace.leftCols(count));
    const auto E = residual.middleRows(row, size);
    evaluate_nodes<float>(sigmoid_, inputs.block(row, 0, size, nodes.rows()), lifted, &halves_, 0,
                          &residual(row, m), H);
    add_cross<float>(H, H, sum.bottomRightCorner(count, count), 1, 0);
    add_cross<float>(E, H, sum.topRightCorner(m + 1, count));
    add_cross<float>(E, E.rightCols(1), sum.topLeftCorner(m + 1, 1));
  });
  const double total = sums_(m, 0);
  ridge = std::max(ridge, 2e-6 * total);  // for float32
  for (Index j = 0; j < count; ++j) {
    const double mean = overlaps(m, j) / total;
    gram.col(j).head(j + 1) -= mean * overlaps.row(m).head(j + 1).transpose();
    gram(j, j) += ridge;
    overlaps.col(j).head(m) -= mean * sums_.col(0).head(m);
  }
}

Index Refinement::choose(Block<double> candidates, Index count) {
  const Index size = candidates.cols();
  measure(candidates, false);
  GramPool pool(size, outputs_, workers_);
  pool.reset(gram_.topLeftCorner(size, size), overlaps_.topLeftCorner(outputs_, size),
             Vector::Zero(outputs_));
  while (pool.n_taken() < count) {
    Index best = -1;
    double best_gain = -1;
    for (Index j = 0; j < size; ++j) {
      if (!(pool.remaining(j) > ridge + 1e-6)) continue;
      const double gain = pool.overlap(j, outputs_) / pool.remaining(j);
      if (gain > best_gain) best = j, best_gain = gain;
    }
    if (best < 0) break;
    pool.take_out_of_turn(best);
  }
  candidates.leftCols(pool.n_taken()) = candidates(Eigen::placeholders::all, pool.taken()).eval();
  return pool.n_taken();
}

bool Refinement::fit(const ConstBlock<double>& nodes) {
  const Index count = nodes.cols(), m = outputs_;
  measure(nodes, true);
  auto factor = gram_.topLeftCorner(count, count);
  if (!cholesky_in_place(factor)) return false;
  Matrix<double> B = overlaps_.topLeftCorner(m, count).transpose();
  solve_cholesky(factor, B);
  narrow_.topRows(count) = B.cast<float>();
  for (Index j = 0; j < m; ++j)
    narrow_(count, j) = static_cast<float>(
        (sums_(j, 0) - overlaps_.row(m).head(count).dot(B.col(j))) / sums_(m, 0));
  return true;
}

void Refinement::subtract_fit(Index row, Index count, Block<float> E) const {
  for (Index j = 0; j < outputs_; ++j)
    E.col(j) -= narrow_(count, j) * residual.col(outputs_).segment(row, E.rows());
  multiply<float>(hidden_.block(row, 0, E.rows(), count), narrow_.topRows(count), E,
                  Into::subtract);
}

void Refinement::deduct(const ConstBlock<double>& nodes) {
  if (fit(nodes)) subtract_fit(0, nodes.cols(), residual.topLeftCorner(rows, outputs_));
}

// With h = σ − ½, the slope is ¼ − h², and the error falls along Xᵀ((E − HB)Bᵀ ∘ slope).
void Refinement::find_gradient(Block<double> gradient) {
  const Index m = outputs_, count = gradient.cols();
  const auto B = narrow_.topRows(count);
  sum_tiles(gradient, [&](Block<float> workspace, Index row, Index size, Block<double> sum) {
    const auto root = residual.col(m).segment(row, size);
    auto E = workspace.leftCols(m);
    auto over_root = workspace.col(m);
    over_root = root.cwiseInverse();
    E = residual.block(row, 0, size, m);
    subtract_fit(row, count, E);
    auto pull = workspace.middleCols(m + 1, count);
    multiply<float>(E, B, pull, Into::assign, Second::transposed);
    for (Index j = 0; j < count; ++j) {
      const auto h = hidden_.col(j).segment(row, size).array();
      pull.col(j).array() *= 0.25f * root.array() - h.square() * over_root.array();
    }
    add_cross<float>(inputs.block(row, 0, size, gradient.rows()), pull, sum);
  });
}

void Refinement::descend(Block<double> nodes, const Vector& relevance, const Vector& signs,
                         int steps) {
  constexpr double momentum_decay = 0.8, energy_decay = 0.95;
  const Index count = nodes.cols(), width = nodes.rows();
  Vector scale(width);
  scale << relevance.head(width - 1).cwiseSqrt(), 1;
  const double rate = 0.25 / std::sqrt(std::max(1.0, scale.squaredNorm() / 10));
  Buffer<double> gradient(width, count);
  Matrix<double> momentum = Matrix<double>::Zero(width, count);
  Vector energy = Vector::Zero(count);
  const auto project = [&] {
    for (Index j = 0; j < count; ++j) {
      auto w = nodes.col(j).head(width - 1).array();
      w = (signs.array() * w * (narrow_.row(j).sum() < 0 ? -1 : 1) < 0).select(0, w);
    }
  };
  narrow_.setZero();
  for (int step = 1; step <= steps && fit(nodes); ++step) {
    find_gradient(gradient);
    const double momentum_share = 1 - std::pow(momentum_decay, step);
    const double energy_share = 1 - std::pow(energy_decay, step);
    for (Index j = 0; j < count; ++j) {
      auto g = gradient.col(j);
      g.array() *= scale.array();
      momentum.col(j) = momentum_decay * momentum.col(j) + (1 - momentum_decay) * g;
      energy[j] =
          energy_decay * energy[j] + (1 - energy_decay) * g.squaredNorm() / scale.squaredNorm();
      const double length = rate / (momentum_share * (std::sqrt(energy[j] / energy_share) + 1e-12));
      nodes.col(j) += length * scale.cwiseProduct(momentum.col(j));
    }
    project();
  }
  project();
}

}  // namespace growelm::GROWELM_SIMD
