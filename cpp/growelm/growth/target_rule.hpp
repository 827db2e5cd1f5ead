// Stops at the first size whose training error meets a target, and reports progress.
#pragma once

#include "growelm/growth/loop.hpp"
#include "growelm/growth/options.hpp"

namespace growelm::GROWELM_SIMD {

inline bool meets(double error, double target) { return error <= target * (1 + 1e-12); }

class TargetRule final : public StoppingRule {
 public:
  TargetRule(FitOptions options, const GrowthPlan& plan, const Layout& layout, Passes& passes,
             ThreadPool& workers);

  Index nodes_until_check(Index nodes) const override;
  std::optional<Stop> check(const Nodes& nodes, Factor& factor, bool last) override;

 private:
  void score_by_passes(const Nodes& nodes, Factor& factor, VectorBlock out);

  const FitOptions options_;
  Passes& passes_;
  ThreadPool& workers_;
  Index unchecked_;  // the smallest size not yet ruled out
  Vector errors_;
  Buffer<double> weights_;
};

}  // namespace growelm::GROWELM_SIMD
