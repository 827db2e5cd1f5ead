// Samplers that never look at the data.
#include "growelm/samplers/sampler.hpp"

namespace growelm::GROWELM_SIMD {
namespace {

// Wider nodes are drawn to a float's precision, so that SparseProduct can keep them in floats.
constexpr Index kMaxFeaturesInDoubles = 4096;

class BlindSampler final : public Sampler {
 public:
  using Recipe = void (*)(const Activation&, Random&, VectorBlock weights, double& bias);
  BlindSampler(const SamplerSetup& setup, Recipe recipe)
      : activation_(setup.activation), seed_(setup.seed), recipe_(recipe) {}

  void draw(std::uint64_t index, VectorBlock node) override {
    Random random(seed_, index);
    recipe_(activation_, random, node.head(node.size() - 1), node[node.size() - 1]);
    if (node.size() - 1 > kMaxFeaturesInDoubles) node = node.cast<float>().cast<double>();
  }

 private:
  const Activation& activation_;
  const std::uint64_t seed_;
  const Recipe recipe_;
};

// The papers' U[−1, 1]; a radial node's b must be positive.
void draw_uniform(const Activation& activation, Random& random, VectorBlock weights, double& bias) {
  for (double& weight : weights) weight = random.uniform(-1, 1);
  bias = random.uniform(activation.radial ? 0 : -1, 1);
}

// As Random::bell, but from four bytes, so two weights come of one draw. Among thousands of
// features, the drawing is much of a sparse fit's time.
void fill_with_quick_bells(Random& random, VectorBlock weights) {
  constexpr std::uint64_t kEvenBytes = 0x00ff00ff00ff00ff;
  const auto bell = [](std::uint64_t sum) {
    return (static_cast<int>(sum & 0xffff) - 510) * (1 / 147.8);
  };
  for (Index i = 0; i < weights.size(); i += 2) {
    const std::uint64_t bits = random.bits(),
                        pairs = (bits & kEvenBytes) + (bits >> 8 & kEvenBytes),
                        sums = pairs + (pairs >> 16);
    weights[i] = bell(sums), weights[std::min(i + 1, weights.size() - 1)] = bell(sums >> 32);
  }
}

// On standardised features, w·x has about the drawn spread whatever d is. Few features leave room
// for sharper nodes, and need them: gentle ones soon become dependent.
void draw_scaled(const Activation& activation, Random& random, VectorBlock weights, double& bias) {
  const auto d = static_cast<double>(weights.size());
  const double spread = activation.unit_spread * random.log_uniform(0.7, 2.5 + 8 / d);
  if (weights.size() > kMaxFeaturesInDoubles)
    fill_with_quick_bells(random, weights);
  else
    for (double& weight : weights) weight = random.bell();
  if (activation.radial) {
    bias = square(spread) / (2 * d);
  } else {
    weights *= spread / std::sqrt(d);
    bias = spread * random.bell();
  }
}

}  // namespace

std::unique_ptr<Sampler> make_uniform_sampler(const SamplerSetup& setup) {
  return std::make_unique<BlindSampler>(setup, draw_uniform);
}

std::unique_ptr<Sampler> make_scaled_sampler(const SamplerSetup& setup) {
  return std::make_unique<BlindSampler>(setup, draw_scaled);
}

}  // namespace growelm::GROWELM_SIMD
