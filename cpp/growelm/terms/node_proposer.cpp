#include "growelm/terms/node_proposer.hpp"

#include "growelm/linalg/products.hpp"

namespace growelm::GROWELM_SIMD {
namespace {

// A round adds half as many nodes as there are, within these bounds.
constexpr Index kMinRound = 8, kMaxRound = 192;
// It works on so many tiles of a long table, and the next round on others.
constexpr Index kRoundTiles = 20, kGuideRows = 1024;
// Its nodes are made in groups, each against what the last left: the cost of choosing and refining
// grows with the square of a group's size.
constexpr Index kGroup = 16;
constexpr double kCandidatesPerNode = 7, kAdamSteps = 8;
// About so many features take part in a round, however irrelevant they seem.
constexpr double kMinFeatures = 40;
constexpr float kIdleResidual = 0.03f;

}  // namespace

NodeProposer::NodeProposer(const TermSetup& setup)
    : set_(setup.set),
      features_(set_.layout.features),
      outputs_(set_.layout.outputs),
      effort_(setup.effort),
      signs_(setup.signs),
      random_(setup.seed, 0),
      guide_(find_named(activations(), "sigmoid"), features_, outputs_, kGuideRows),
      refinement_(set_.layout, std::min(set_.training.count, kRoundTiles * kTileRows<float>),
                  kGroup, pool_size(kGroup), set_.workers),
      overlaps_(features_, outputs_ + 1) {}

Index NodeProposer::pool_size(Index group) const {
  return static_cast<Index>(effort_ * kCandidatesPerNode * std::max<Index>(group, 12));
}

// Weighted least squares: a row's weight u mixes its curvature with its sample weight, and its
// target is −gradient / u. Under squared error, those are the sample weight and the residual.
void NodeProposer::gather_residuals(const FitState& state, const RowRange& rows) {
  const Index m = outputs_, d = features_;
  const auto w = set_.weights.segment(rows.first, rows.count);
  Eigen::ArrayXf u = state.curvature.middleRows(rows.first, rows.count).rowwise().mean();
  u = (w.sum() / (u.sum() + 1e-30f) * u + w) / 2;
  auto E = refinement_.residual.topRows(refinement_.rows = rows.count);
  E.col(m) = u.sqrt();
  E.leftCols(m) =
      state.gradient.middleRows(rows.first, rows.count).array().colwise() / -E.col(m).array();
  set_.sum_tiles(rows, overlaps_, [&](const RowTile& tile, Block<double> sum) {
    const ConstBlock<float> x = set_.features(tile);
    add_cross<float>(x.leftCols(d), E.block(tile.first - rows.first, 0, tile.count, m),
                     sum.leftCols(m));
    for (Index j = 0; j < d; ++j) sum(j, m) += x.col(j).squaredNorm();
  });
  guide_.rows = 0;
  for (Index t = 0; t < rows.tiles; ++t) {
    const RowTile tile = set_.tile(rows.first_tile + t);
    const Index count = std::min(tile.count, kGuideRows / rows.tiles);
    const Index first = random_.below(tile.count - count + 1);
    guide_.x.middleCols(guide_.rows, count) =
        set_.features(tile).block(first, 0, count, d).transpose().cast<double>();
    guide_.residual.middleCols(guide_.rows, count) =
        E.block(tile.first - rows.first + first, 0, count, m).transpose().cast<double>();
    guide_.rows += count;
  }
}

// A feature that no node uses has no relevance, and would never gain any. So it also counts if the
// residual is correlated with it beyond chance.
void NodeProposer::weigh_features(const FitState& state, const ConstBlock<double>& nodes) {
  Vector& relevance = guide_.relevance;
  guide_.learn_relevance(nodes, state.weights);
  if (state.weights.rows() == 0) relevance.setConstant(0.3);
  const auto E = refinement_.residual.topLeftCorner(refinement_.rows, outputs_);
  const double noise = E.squaredNorm() / static_cast<double>(E.rows());
  // About the largest z² that so many unrelated features would show.
  const double chance = 1 + 2 * std::log(features_ + 1.0) / std::sqrt(outputs_);
  const Eigen::ArrayXd z_squared = overlaps_.leftCols(outputs_).rowwise().squaredNorm().array() /
                                   (noise * overlaps_.col(outputs_).array() + 1e-30);
  const Vector evidence = (z_squared - chance).max(0);
  relevance = (relevance.cwiseAbs2() + evidence / (evidence.maxCoeff() + 8)).cwiseSqrt();
}

// Features of little relevance sit most rounds out, which saves time and spares the nodes noise.
// Some take part in any case: a feature that acts only together with others shows no other way.
void NodeProposer::gather_features(const RowRange& rows) {
  Vector& relevance = guide_.relevance;
  const double sure = std::min(0.35, relevance.maxCoeff()), min_chance = kMinFeatures / features_;
  active_.clear();
  for (Index j = 0; j < features_; ++j)
    if (random_.uniform() > std::max(square(relevance[j] / sure), min_chance))
      relevance[j] = 0;
    else
      active_.push_back(j);
  active_.push_back(features_);
  set_.for_tiles(rows, [&](const RowTile& tile) {
    const ConstBlock<float> x = set_.features(tile);
    for (std::size_t k = 0; k < active_.size(); ++k)
      refinement_.inputs.col(k).segment(tile.first - rows.first, tile.count) = x.col(active_[k]);
  });
}

// Rows that are classified with confidence only hold the new nodes flat. A sample does that as
// well.
void NodeProposer::thin_idle_rows() {
  if (set_.layout.kind == TargetKind::values) return;
  const auto E = refinement_.residual.topRows(refinement_.rows);
  const Eigen::ArrayXf sizes =
      E.leftCols(outputs_).cwiseAbs().rowwise().maxCoeff().array() / E.col(outputs_).array();
  std::vector<Index> kept;
  for (Index i = 0; i < E.rows(); ++i)
    if (i < 256 || sizes[i] > kIdleResidual || random_.uniform() < 0.25) kept.push_back(i);
  refinement_.rows = static_cast<Index>(kept.size());
  for (Block<float> columns : {Block<float>(refinement_.inputs.leftCols(active_.size())),
                               Block<float>(refinement_.residual)})
    for (Index j = 0; j < columns.cols(); ++j)
      for (Index i = 0; i < refinement_.rows; ++i) columns(i, j) = columns(kept[i], j);
}

Index NodeProposer::propose(const FitState& state, Block<double> nodes) {
  const Index size = state.weights.rows(), tiles = std::min(kRoundTiles, set_.training.tiles);
  const Index wanted =
      std::min(std::clamp(static_cast<Index>(size / (2 * effort_)), kMinRound, kMaxRound),
               nodes.cols() - size);
  const RowRange rows = set_.range(std::min(first_tile_, set_.training.tiles - tiles), tiles);
  first_tile_ = (rows.first_tile + tiles) % set_.training.tiles;
  gather_residuals(state, rows);
  weigh_features(state, nodes);
  gather_features(rows);
  thin_idle_rows();
  // The noisier the table, the more the new nodes are kept from chasing single rows.
  const double noise = 2 * state.validation_loss / static_cast<double>(outputs_);
  refinement_.ridge = std::clamp(10 * state.ridge / state.usual_curvature * noise, 0.01, 30.0);

  const auto width = static_cast<Index>(active_.size());
  const std::vector features(active_.begin(), active_.end() - 1);
  const Vector relevance = guide_.relevance(features), signs = signs_(features);
  Vector drawn(features_ + 1);
  Index end = size;
  for (Index groups = ceil_div(wanted, kGroup), group = 0; group < groups; ++group) {
    const Index count = wanted * (group + 1) / groups - wanted * group / groups;
    Matrix<double> pool(width, pool_size(count));
    for (auto candidate : pool.colwise()) {
      guide_.draw(random_, drawn);
      candidate = drawn(active_);
    }
    auto chosen = pool.leftCols(refinement_.choose(pool, count));
    refinement_.descend(chosen, relevance, signs, static_cast<int>(effort_ * kAdamSteps));
    if (group + 1 < groups) refinement_.deduct(chosen);
    for (const auto node : chosen.colwise()) nodes.col(end++).setZero()(active_) = node;
  }
  return end - size;
}

}  // namespace growelm::GROWELM_SIMD
