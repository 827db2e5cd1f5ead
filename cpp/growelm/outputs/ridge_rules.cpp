#include "growelm/outputs/ridge_rules.hpp"

namespace growelm::GROWELM_SIMD {
namespace {

constexpr Index kRidgesPerDecade = 4, kRidges = 13 * kRidgesPerDecade + 1;

// Made cautious for nodes that approach the rows. A degree of freedom counts 1.4 times. The luck of
// choosing among candidates lies in the weakest directions, so it counts up to 2.2 times as those
// are let in. One standard error is added. Direct links are neither drawn nor chosen, so as many
// degrees as there are links count once.
double cautious_gcv(double rss, double freedom, const CrossValidation& how) {
  const double luck = how.chosen_nodes > 0 ? 0.8 * square(freedom / how.chosen_nodes) : 0;
  const double of_links = std::min(freedom, static_cast<double>(how.links));
  const double spare = how.distinct_rows - of_links - (1.4 + luck) * (freedom - of_links) - 1;
  return spare > 0 ? rss / square(spare) * (1 + std::sqrt(2 / spare)) : HUGE_VAL;
}

}  // namespace

RidgeRule given_ridge(double ridge) {
  return [ridge](OutputLayer& layer) {
    if (!layer.try_ridge(ridge)) throw std::invalid_argument("The rows cannot be solved for.");
    layer.accept();
  };
}

RidgeRule cross_validated_ridge(const Factor& grown, CrossValidation how, ThreadPool& workers) {
  return [&grown, how, &workers](OutputLayer& layer) {
    Vector ridges(kRidges);
    for (Index k = 0; k < kRidges; ++k)
      ridges[k] = grown.ridge * std::pow(10.0, 1.0 * k / kRidgesPerDecade);
    const RidgeProfile profile = ridge_profile(grown, ridges, workers);
    const Vector scores = profile.rss.binaryExpr(profile.freedom, [&](double rss, double freedom) {
      return cautious_gcv(rss, freedom, how);
    });
    const auto best_below = [&](Index end) {
      const auto best = std::min_element(scores.begin(), scores.begin() + end);
      return std::isfinite(*best) ? best - scores.begin() : end - 1;
    };
    const auto is_allowed = [&](const double& ridge) {
      const double mean = profile.rss[&ridge - ridges.data()] / grown.total_weight;
      return ridge == grown.ridge || !how.is_allowed ||
             how.is_allowed(ridge, std::sqrt(mean / grown.layout.outputs));
    };
    Index best = best_below(kRidges);
    while (!is_allowed(ridges[best]))
      best = best_below(std::partition_point(ridges.data(), &ridges[best], is_allowed) -
                        ridges.data());
    given_ridge(ridges[best])(layer);
  };
}

}  // namespace growelm::GROWELM_SIMD
