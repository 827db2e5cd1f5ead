#include "growelm/growth/joint_fit.hpp"

#include "growelm/base/recipe.hpp"
#include "growelm/samplers/box_finder.hpp"

namespace growelm::GROWELM_SIMD {
namespace {

// So near 0, a sigmoid is straight to a thousandth.
constexpr double kStraightReach = 0.1;

std::vector<const Rows*> sides_of(const Fold& fold) {
  if (fold.others) return {fold.training, fold.held, fold.others};
  return {fold.training, fold.held};
}

// Links end up as one node for each output.
bool has_links(const FitOptions& options, const Fold& fold, Index n_sigmoids) {
  const Index m = fold.training->layout().outputs;
  const auto count = static_cast<Index>(options.plain_features.size());
  return fold.training->size() >= recipe::kLeastRowsForLinks &&
         m <= recipe::kMostOutputsWithLinks && count <= recipe::kMostLinks &&
         n_sigmoids + m <= fold.max_nodes;
}

JointLayer::Ridges first_ridges(const RowLoss& loss, double ridge) {
  const double unit = loss.usual_curvature;
  return {ridge * unit, recipe::kFirstRidgeOfLinks * unit, recipe::kFirstRidgeOfBoxes * unit};
}

}  // namespace

JointFit::JointFit(const FitOptions& options, const Fold& fold, const Nodes& nodes,
                   const ConstBlock<double>& start, double ridge, bool is_averaged, Team& team)
    : options_(options),
      fold_(fold),
      nodes_(nodes),
      is_averaged_(is_averaged),
      team_(team),
      basis_(sides_of(fold), nodes, start.rows() - 1, options.plain_features,
             has_links(options, fold, start.rows() - 1), team),
      most_boxes_(std::min<Index>(fold.max_nodes - n_nodes(), recipe::kMostBoxes)),
      layer_(find_named(row_losses(), options.final_loss), options.quantile, basis_, start,
             first_ridges(find_named(row_losses(), options.final_loss), ridge), most_boxes_, team) {
}

Index JointFit::n_nodes() const {
  return basis_.n_sigmoids + (basis_.n_links > 0) * basis_.layout.outputs + basis_.n_boxes;
}

double JointFit::record(AutomaticFit& fit) {
  const Score held = layer_.score(basis_.held);
  const auto size = static_cast<double>(n_nodes());
  const double training = layer_.score(basis_.training).error;
  while (!fit.rounds.empty() && fit.rounds.back()[0] >= size) fit.rounds.pop_back();
  fit.rounds.push_back({size, training, held.error});
  options_.report(n_nodes(), held.error);
  return held.loss;
}

void JointFit::keep(AutomaticFit& fit) {
  kept_weights_ = layer_.weights();
  kept_shape_ = layer_.shape;
  kept_ridges_ = layer_.ridges;
  fit.held_outputs =
      layer_.outputs().middleRows(basis_.held.first, basis_.held.size()).cast<double>();
  write_network(fit);
}

// Returns the held-back loss.
double JointFit::search_ridges(AutomaticFit& fit) {
  double lowest = HUGE_VAL;
  for (Index tries = 0; tries < recipe::kMostRidgeSearches; ++tries) {
    layer_.reshape();
    layer_.solve(basis_.training, recipe::kRoundTolerance);
    const double loss = layer_.score(basis_.held).loss;
    if (!(loss < lowest) && tries > 0) {
      layer_.restore(kept_weights_);
      layer_.ridges = kept_ridges_;
      break;
    }
    const bool gains = loss < (1 - recipe::kLeastSearchGain) * lowest;
    lowest = loss;
    record(fit);
    keep(fit);
    if (!layer_.tune_ridges(recipe::kChanceGain / fold_.held_units) || !gains) break;
  }
  kept_ridges_ = layer_.ridges;
  return lowest;
}

Stop JointFit::grow(AutomaticFit& fit) {
  double lowest = search_ridges(fit);
  layer_.score(basis_.training);  // which leaves the gradient for the first trees
  const bool is_capped = n_nodes() + most_boxes_ == fold_.max_nodes;
  if (most_boxes_ == 0) return Stop::max_nodes;

  BoxFinder finder(basis_, options_.plain_features, options_.seed, team_);
  const auto parts = std::clamp<Index>(basis_.training.end / recipe::kRowsToAPart,
                                       recipe::kLeastParts, recipe::kMostPartsOfTree);
  double last_fresh = lowest;
  for (Index stale = 0; stale < recipe::kMostStaleBoxRounds && lowest > recipe::kNoLoss;) {
    if (basis_.n_boxes == most_boxes_) return is_capped ? Stop::max_nodes : Stop::validation;
    finder.aim_at(layer_.gradient(), layer_.curvature(), layer_.ridges[JointLayer::kBoxes]);
    const Index before = basis_.n_boxes;
    const auto trees =
        static_cast<Index>(std::max(recipe::kLeastTrees, recipe::kMoreTrees * basis_.trees.size()));
    for (Index t = 0; t < trees && basis_.n_boxes < most_boxes_; ++t)
      if (Tree tree = finder.next_tree(std::min(parts, most_boxes_ - basis_.n_boxes + 1));
          !tree.boxes.empty())
        basis_.add(std::move(tree));
    if (basis_.n_boxes == before) break;

    layer_.reshape();
    layer_.solve(basis_.training, recipe::kRoundTolerance);
    const double loss = record(fit);
    const bool is_kept =
        loss <= (1 + (is_averaged_ ? recipe::kBoxSlackInAverage : recipe::kBoxSlackAlone)) * lowest;
    if (is_kept) keep(fit);
    layer_.tune_ridges(recipe::kChanceGain / fold_.held_units);
    if (is_kept) kept_ridges_ = layer_.ridges;
    lowest = std::min(lowest, loss);
    stale = loss < (1 - recipe::kLeastBoxGain) * last_fresh ? 0 : stale + 1;
    if (stale == 0) last_fresh = loss;
    if (stale > 0 && basis_.n_boxes >= recipe::kManyBoxes) break;
  }
  return Stop::validation;
}

void JointFit::solve_on_all_rows(AutomaticFit& fit) {
  if (kept_weights_.size() == 0) return;
  layer_.restore(kept_weights_);
  layer_.ridges = kept_ridges_;
  layer_.shape = kept_shape_;  // or what the held-back outputs say of its bias would not hold
  if (is_averaged_) {
    layer_.ridges[JointLayer::kBoxes] *= recipe::kBoxRidgeInAverage;
    layer_.ridges[JointLayer::kSigmoids] *= recipe::kSigmoidRidgeInAverage;
  }
  layer_.solve(fold_.trains_on_held ? basis_.all : basis_.training, recipe::kLastTolerance);
  if (!fold_.trains_on_held) return keep(fit);  // the held-back rows can still judge this
  write_network(fit);
}

void JointFit::write_network(AutomaticFit& fit) const {
  const ConstBlock<double> B = layer_.weights();
  const Index sigmoids = basis_.n_sigmoids, smooth = n_nodes() - basis_.n_boxes;
  fit.nodes.setZero(nodes_.parameters.rows(), smooth);
  fit.nodes.leftCols(sigmoids) = nodes_.parameters.leftCols(sigmoids);
  fit.weights.setZero(1 + n_nodes(), B.cols());
  fit.weights.topRows(1 + sigmoids) = nodes_.unshifted(B.topRows(1 + sigmoids), true);
  fit.weights.bottomRows(basis_.n_boxes) = B.bottomRows(basis_.n_boxes);
  // z = (4 / ε)·(sigmoid(ε·z) − ½), for the sum z of an output's links.
  for (Index j = 0; j < smooth - sigmoids; ++j) {
    const auto links = B.col(j).segment(1 + sigmoids, basis_.n_links);
    const ConstBlock<float> some_rows =
        basis_.plain().topRows(std::min(basis_.all.end, kTileRows<float>));
    const double reach = (some_rows * links.cast<float>()).cwiseAbs().maxCoeff() + 1e-30;
    for (Index k = 0; k < links.size(); ++k)
      fit.nodes(options_.plain_features[k], sigmoids + j) = links[k] * kStraightReach / reach;
    fit.weights(1 + sigmoids + j, j) = 4 * reach / kStraightReach;
    fit.weights(0, j) -= 2 * reach / kStraightReach;
  }
  fit.boxes.clear();
  for (const Tree& tree : basis_.trees)
    fit.boxes.insert(fit.boxes.end(), tree.boxes.begin(), tree.boxes.end());
}

}  // namespace growelm::GROWELM_SIMD
