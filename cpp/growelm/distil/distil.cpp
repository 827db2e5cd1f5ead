// Knowledge distillation with gradual pruning.
#include "growelm/distil/distil.hpp"

namespace growelm::GROWELM_SIMD {
namespace {

// A student starts with the nodes that its bytes would hold at so many weights each, or with fewer
// if its effort would give them less than so many steps.
constexpr double kUsualWeights = 10, kMinSteps = 2000, kMinFirstNodes = 16;
// Adam's rate rises over the first share of the work, and falls to nothing over the last.
constexpr double kStudentRate = 0.015, kShareRising = 0.03, kShareFalling = 0.7;
// It is pruned in so many cuts, between these shares of the work.
constexpr Index kCuts = 24;
constexpr double kFirstCut = 0.1, kLastCut = 0.6;

// As many as the bytes would hold if each were sparse, and as the work can train.
Index first_nodes(Index features, Index outputs, const Prices& prices, const Allowance& allowance) {
  const double held = allowance.bytes / prices.of_node(kUsualWeights, features);
  const double a_node =
      Student::cost_of_a_step(features, 1, outputs) - Student::cost_of_a_step(features, 0, outputs);
  const double trained = allowance.multiplications / (kMinSteps * a_node);
  return static_cast<Index>(std::max(std::min(held, trained), kMinFirstNodes));
}

float rate_at(double progress) {
  const double rising = progress / kShareRising, falling = (1 - progress) / kShareFalling;
  return static_cast<float>(kStudentRate * std::clamp(std::min(rising, falling), 0.005, 1.0));
}

}  // namespace

Distilled distil(const ConstBlock<float>& features, const ConstBlock<float>& targets,
                 const Loss& loss, const Vector& signs, const Prices& prices,
                 const Allowance& allowance, Index max_nodes, std::uint64_t seed,
                 ThreadPool& workers) {
  if (features.rows() < Student::kBatch || features.rows() != targets.rows() ||
      features.cols() == 0 || features.cols() != prices.features.size() ||
      features.cols() != signs.size() || max_nodes < 1)
    throw std::invalid_argument("The rows to distil on do not match the targets or the prices.");
  const Index m = targets.cols();
  const Index nodes = std::min(first_nodes(features.cols(), m, prices, allowance), max_nodes);
  Student student(features, targets, loss, signs, nodes, seed);
  const double excess =
      std::max(prices.of(Matrix<float>::Ones(features.cols(), nodes)) - allowance.bytes, 0.0);

  const auto start = std::chrono::steady_clock::now();
  double spent = 0, progress = 0;
  const auto learn_until = [&](double goal) {
    while (progress < goal) {
      student.learn_from_a_batch(rate_at(progress), workers);
      spent += Student::cost_of_a_step(student.features(), student.nodes(), m);
      const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
      progress = std::max(spent / allowance.multiplications,
                          taken.count() / std::max(allowance.seconds.value_or(HUGE_VAL), 1e-3));
    }
  };
  // The cuts are deep at first, while many weights are idle, and then ever lighter.
  for (Index cut = 1; cut <= kCuts; ++cut) {
    const double share = static_cast<double>(cut) / kCuts;
    learn_until(kFirstCut + share * (kLastCut - kFirstCut));
    if (progress >= 1 && cut < kCuts) continue;  // out of time
    Prices now = prices;
    now.features = prices.features(student.kept_features);
    student.keep_only(
        best_within(allowance.bytes + excess * std::pow(1 - share, 3), student.gains(), now));
  }
  learn_until(1);
  return {student.kept_features, student.W.value, student.V.value.transpose(), student.c.value};
}

}  // namespace growelm::GROWELM_SIMD
