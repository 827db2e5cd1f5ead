#include "growelm/samplers/refined_sampler.hpp"

#include "growelm/base/recipe.hpp"
#include "growelm/linalg/products.hpp"

namespace growelm::GROWELM_SIMD {

RefinedSampler::RefinedSampler(const Rows& rows, Tiles<float>& tiles, const OutputLayer& layer,
                               const Score& held, Index max_nodes, double effort,
                               std::uint64_t seed, Team& team)
    : layout_(rows.layout()),
      tiles_(tiles),
      layer_(layer),
      held_(held),
      n_tiles_(ceil_div(rows.size(), kTileRows<float>)),
      max_nodes_(max_nodes),
      effort_(effort),
      random_(seed, 0),
      guide_(find_named(activations(), "sigmoid"), layout_.features, layout_.outputs,
             recipe::kGuideRows),
      candidates_(layout_.features + 1,
                  recipe::largest_round(max_nodes) + pool_size(recipe::kGroup)),
      refinement_(layout_, std::min(rows.size(), recipe::kRoundTiles * kTileRows<float>),
                  recipe::kGroup, pool_size(recipe::kGroup), team),
      weights_(max_nodes + 1, layout_.outputs),
      correlations_(layout_.features, layout_.outputs),
      feature_squares_(layout_.features),
      round_relevance_(layout_.features),
      drawn_(layout_.features + 1) {
  round_rows_.reserve(refinement_.inputs.rows());
  round_features_.reserve(layout_.features + 1);
}

Index RefinedSampler::pool_size(Index group) const {
  return static_cast<Index>(effort_ * recipe::kCandidatesPerNode * std::max<Index>(group, 12));
}

template <class Visit>
void RefinedSampler::for_sampled_tiles(const Nodes& nodes, Visit visit) {
  Index place = 0;
  tiles_.visit(nodes, 0, nodes.size, [&](int, const Tile<float>& tile) {
    if ((tile.first_row / kTileRows<float> + n_tiles_ - first_tile_) % n_tiles_ >=
        recipe::kRoundTiles)
      return;
    visit(tile, place);
    place += tile.inputs.rows();
  });
  refinement_.rows = place;
}

void RefinedSampler::gather_residuals(const Nodes& nodes) {
  const Index m = layout_.outputs, d = layout_.features;
  const Loss& loss = layer_.loss();
  auto weights = weights_.topRows(layer_.weights().rows());
  weights = layer_.weights().cast<float>();
  correlations_.setZero();
  feature_squares_.setZero();
  guide_.rows = 0;
  for_sampled_tiles(nodes, [&](const Tile<float>& tile, Index place) {
    const Index rows = tile.inputs.rows();
    auto E = refinement_.residual.middleRows(place, rows);
    multiply<float>(tile.basis, weights, E.leftCols(m));
    for (Index j = 0; j < m; ++j)
      loss.on<float>().shortfall(
          {tile.targets.col(j).data(), tile.root_weights, &E(0, j), rows, loss.shape});
    E.col(m) = tile.basis.col(0);
    add_cross<float>(tile.inputs.leftCols(d), E.leftCols(m), correlations_);
    for (Index j = 0; j < d; ++j) feature_squares_[j] += tile.inputs.col(j).squaredNorm();

    const Index count =
        std::min(rows, recipe::kGuideRows / std::min(n_tiles_, recipe::kRoundTiles));
    const Index first = random_.below(rows - count + 1);
    guide_.x.middleCols(guide_.rows, count) =
        tile.inputs.block(first, 0, count, d).transpose().cast<double>();
    guide_.residual.middleCols(guide_.rows, count) =
        E.block(first, 0, count, m).transpose().cast<double>();
    guide_.rows += count;
  });
}

// A feature that no node uses has no relevance, and would never gain any. So it also counts if the
// residual is correlated with it beyond chance.
void RefinedSampler::weigh_features(const Nodes& nodes) {
  Vector& relevance = guide_.relevance;
  guide_.learn_relevance(nodes, layer_.weights().bottomRows(nodes.size));
  if (nodes.size == 0) relevance.setConstant(0.3);
  const auto E = refinement_.residual.topLeftCorner(refinement_.rows, layout_.outputs);
  const double noise = E.squaredNorm() / static_cast<double>(E.rows());
  // About the largest z² that so many unrelated features would show.
  const double chance = 1 + 2 * std::log(layout_.features + 1.0) / std::sqrt(layout_.outputs);
  auto evidence = correlations_.col(0);
  for (Index j = 0; j < layout_.features; ++j) {
    const double z_squared =
        correlations_.row(j).squaredNorm() / (noise * feature_squares_[j] + 1e-30);
    evidence[j] = std::max(0.0, z_squared - chance);
  }
  relevance = (relevance.cwiseAbs2() + evidence / (evidence.maxCoeff() + 8)).cwiseSqrt();
}

// Features of little relevance sit most rounds out, which saves time and spares the nodes noise.
// Some take part in any case: a feature that acts only together with others shows no other way.
void RefinedSampler::gather_features(const Nodes& nodes) {
  Vector& relevance = guide_.relevance;
  const double sure = std::min(0.35, relevance.maxCoeff());
  const double least_chance = recipe::kLeastFeatures / layout_.features;
  round_features_.clear();
  for (Index j = 0; j < layout_.features; ++j) {
    if (random_.uniform() > std::max(square(relevance[j] / sure), least_chance)) {
      relevance[j] = 0;
      continue;
    }
    round_relevance_[round_features_.size()] = relevance[j];
    round_features_.push_back(j);
  }
  round_features_.push_back(layout_.features);
  for_sampled_tiles(nodes, [&](const Tile<float>& tile, Index place) {
    for (std::size_t k = 0; k < round_features_.size(); ++k)
      refinement_.inputs.col(k).segment(place, tile.inputs.rows()) =
          tile.inputs.col(round_features_[k]);
  });
}

// Rows that are past the margin in every output only hold the new nodes flat. A sample of them
// does that as well.
void RefinedSampler::thin_idle_rows(Index width) {
  if (layout_.kind != TargetKind::classes) return;
  const Index m = layout_.outputs;
  round_rows_.clear();
  for (Index i = 0; i < refinement_.rows; ++i)
    if (i < 256 || !refinement_.residual.row(i).head(m).isZero(0) || random_.uniform() < 0.25)
      round_rows_.push_back(i);
  refinement_.rows = static_cast<Index>(round_rows_.size());
  const auto compact = [&](Block<float> columns) {
    for (Index j = 0; j < columns.cols(); ++j)
      for (Index i = 0; i < refinement_.rows; ++i) columns(i, j) = columns(round_rows_[i], j);
  };
  compact(refinement_.inputs.leftCols(width));
  compact(refinement_.residual);
}

void RefinedSampler::make_group(Index first, Index count) {
  const auto width = static_cast<Index>(round_features_.size());
  auto pool = candidates_.block(0, first, width, pool_size(count));
  for (Index j = 0; j < pool.cols(); ++j) {
    guide_.draw(random_, drawn_);
    for (Index k = 0; k < width; ++k) pool(k, j) = drawn_[round_features_[k]];
  }
  refinement_.choose(pool, count);
  refinement_.descend(pool.leftCols(count), round_relevance_,
                      static_cast<int>(effort_ * recipe::kDescentSteps));
  if (first + count < ready_) refinement_.deduct(pool.leftCols(count));
}

Index RefinedSampler::prepare(const Nodes& nodes, const Factor&) {
  const auto wanted =
      std::max<Index>(recipe::kLeastRound, static_cast<Index>(nodes.size / (2 * effort_)));
  ready_ = std::min({wanted, recipe::largest_round(max_nodes_), max_nodes_ - nodes.size});
  handed_out_ = 0;
  first_tile_ = (first_tile_ + recipe::kRoundTiles) % n_tiles_;
  gather_residuals(nodes);
  weigh_features(nodes);
  gather_features(nodes);
  thin_idle_rows(static_cast<Index>(round_features_.size()));
  // The noisier the table, the more the new nodes are held back from chasing single rows.
  refinement_.ridge = std::clamp(10 * layer_.factor().ridge * held_.loss, 0.01, 30.0);
  const Index groups = ceil_div(ready_, recipe::kGroup);
  for (Index group = 0; group < groups; ++group) {
    const Index first = ready_ * group / groups;
    make_group(first, ready_ * (group + 1) / groups - first);
  }
  return ready_;
}

void RefinedSampler::draw(std::uint64_t, VectorBlock node) {
  if (handed_out_ == ready_) return guide_.draw(random_, node);  // in place of a dependent one
  node.setZero();
  for (std::size_t k = 0; k < round_features_.size(); ++k)
    node[round_features_[k]] = candidates_(k, handed_out_);
  ++handed_out_;
}

}  // namespace growelm::GROWELM_SIMD
