// Stops at the first size whose training error meets a target, and reports progress.
#pragma once

#include "growelm/growth.hpp"

namespace growelm::GROWELM_SIMD {

struct Target {
  std::optional<double> error;  // RMSE in the targets' scaled units, or the share misclassified
  Index step = 1;               // only sizes that are multiples of this are checked, and the last
  std::function<void(Index nodes, double rmse)> report;
};

class TargetRule final : public StoppingRule {
 public:
  TargetRule(const Target& target, const GrowthPlan& plan, const RowSource& source, Team& team);

  Index leeway(Index nodes) const override;
  std::optional<Stop> check(const Nodes& nodes, Factor& factor, bool last) override;

 private:
  void count_mistakes(const Nodes& nodes, Factor& factor, VectorBlock out);

  const Target& target_;
  const Index max_nodes_;
  Team& team_;
  Index unchecked_;  // the smallest size not yet ruled out
  Vector errors_;
  std::unique_ptr<Passes> passes_;  // for classes only
  Buffer<double> weights_;
};

}  // namespace growelm::GROWELM_SIMD
