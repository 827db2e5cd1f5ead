// Where candidates come from. They form one numbered stream, and draw t is a pure function of the
// seed, t and the network at the start of the round.
#pragma once

#include "growelm/base/random.hpp"
#include "growelm/factor/factor.hpp"
#include "growelm/model/nodes.hpp"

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

std::unique_ptr<Sampler> make_uniform_sampler(const SamplerSetup& setup);
std::unique_ptr<Sampler> make_scaled_sampler(const SamplerSetup& setup);
std::unique_ptr<Sampler> make_data_sampler(const SamplerSetup& setup);

constexpr SamplerEntry kSamplers[] = {
    {"auto", make_scaled_sampler}, {"uniform", make_uniform_sampler}, {"data", make_data_sampler}};

}  // namespace growelm::GROWELM_SIMD
