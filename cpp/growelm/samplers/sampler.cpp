#include "growelm/samplers/sampler.hpp"

namespace growelm::GROWELM_SIMD {

const std::vector<SamplerEntry>& samplers() {
  static const std::vector<SamplerEntry> list{
      {"auto", make_scaled_sampler},
      {"uniform", make_uniform_sampler},
      {"data", make_data_sampler},
  };
  return list;
}

std::unique_ptr<Sampler> make_sampler(const std::string& name, const SamplerSetup& setup) {
  for (const SamplerEntry& entry : samplers())
    if (name == entry.name) return entry.make(setup);
  throw std::invalid_argument("Unknown sampler: " + name);
}

}  // namespace growelm::GROWELM_SIMD
