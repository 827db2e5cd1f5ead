// Where candidates come from. They form one numbered stream, and draw t is a pure function of the
// seed, t and the network at the start of the round.
#pragma once

#include <string>

#include "growelm/base/random.hpp"
#include "growelm/factor.hpp"
#include "growelm/nodes.hpp"

namespace growelm::GROWELM_SIMD {

constexpr Index kUnlimited = std::numeric_limits<Index>::max();

class Sampler {
 public:
  virtual ~Sampler() = default;
  // Looks at the network. Returns how many nodes may be added before it must look again.
  virtual Index prepare(const Nodes& /*nodes*/, const Factor& /*factor*/) { return kUnlimited; }
  // Writes [w; b].
  virtual void draw(std::uint64_t index, VectorBlock node) = 0;
};

struct SamplerSetup {
  const Activation& activation;
  const Rows& sample;  // a few distinct training rows, in random order
  Index max_nodes;
  std::uint64_t seed;
};

struct SamplerEntry {
  const char* name;
  std::unique_ptr<Sampler> (*make)(const SamplerSetup&);
};

const std::vector<SamplerEntry>& samplers();
std::unique_ptr<Sampler> make_sampler(const std::string& name, const SamplerSetup& setup);

std::unique_ptr<Sampler> make_uniform_sampler(const SamplerSetup& setup);
std::unique_ptr<Sampler> make_scaled_sampler(const SamplerSetup& setup);
std::unique_ptr<Sampler> make_data_sampler(const SamplerSetup& setup);

}  // namespace growelm::GROWELM_SIMD
