// Solves the output layer after each round, remembers the best, and stops when gains dry up.
#pragma once

#include <array>

#include "growelm/base/recipe.hpp"
#include "growelm/growth/loop.hpp"
#include "growelm/outputs/ridge_rules.hpp"

namespace growelm::GROWELM_SIMD {

class HeldBackRule final : public StoppingRule {
 public:
  // It keeps the last round whose loss is within `slack` of the best.
  HeldBackRule(OutputLayer& layer, Passes& training, Passes& held, Index max_nodes, double slack,
               std::function<void(Index, double)> report)
      : layer_(layer),
        training_(training),
        held_(held),
        ridge_rule_(held_back_ridge(held)),
        max_nodes_(max_nodes),
        slack_(slack),
        report_(std::move(report)),
        weights_(max_nodes + 1, layer.layout().outputs) {
    rounds.reserve(max_nodes + 1);
  }

  std::optional<Stop> check(const Nodes& nodes, Factor&, bool) override {
    if (!rounds.empty() && nodes.size == rounds.back()[0]) return std::nullopt;
    layer_.solve(ridge_rule_);
    held_score = layer_.score(held_, layer_.weights());
    const auto [loss, error] = held_score;
    rounds.push_back({1.0 * nodes.size, layer_.score(training_, layer_.weights()).error, error});
    if (loss <= (1 + slack_) * lowest_) {
      kept_nodes = nodes.size;
      kept_ridge = layer_.factor().ridge;
      weights_.topRows(kept_nodes + 1) = layer_.weights();
    }
    report_(nodes.size, error);

    const bool gains_too_little =
        nodes.size >= recipe::kLargeNetwork &&
        loss > (1 - recipe::kLargeGain) * lowest_ - recipe::kLeastLargeGain;
    lowest_ = std::min(lowest_, loss);
    stale_rounds_ = loss < (1 - recipe::kSmallGain) * last_fresh_ ? 0 : stale_rounds_ + 1;
    if (stale_rounds_ == 0) last_fresh_ = loss;
    if (nodes.size == max_nodes_) return std::nullopt;
    if (gains_too_little || stale_rounds_ >= recipe::kMostStaleRounds || loss < recipe::kNoLoss)
      return Stop::validation;
    return std::nullopt;
  }

  ConstBlock<double> kept_weights() const { return weights_.topRows(kept_nodes + 1); }

  Index kept_nodes = 0;
  double kept_ridge = 0;
  Score held_score;                           // of the last round
  std::vector<std::array<double, 3>> rounds;  // nodes, training error, held-back error

 private:
  OutputLayer& layer_;
  Passes &training_, &held_;
  const RidgeRule ridge_rule_;
  const Index max_nodes_;
  const double slack_;
  const std::function<void(Index, double)> report_;
  Buffer<double> weights_;
  Index stale_rounds_ = 0;
  double lowest_ = HUGE_VAL, last_fresh_ = HUGE_VAL;
};

}  // namespace growelm::GROWELM_SIMD
