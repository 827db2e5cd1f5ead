// sampler="data": guided draws, with the residuals and relevance renewed in rounds. The rounds end
// at fixed sizes, so a smaller network is the start of a larger one.
#include "growelm/linalg/products.hpp"
#include "growelm/samplers/guide.hpp"

namespace growelm::GROWELM_SIMD {
namespace {

constexpr double kJitter = 0.25;  // of a node's width

class DataSampler final : public Sampler {
 public:
  explicit DataSampler(const SamplerSetup& setup)
      : activation_(setup.activation),
        seed_(setup.seed),
        layout_(setup.sample.layout()),
        guide_(setup.activation, layout_.features, layout_.outputs, setup.sample.size()),
        inputs_(setup.sample.size(), setup.activation.lifted_size(layout_.features)),
        targets_(inputs_.rows(), layout_.outputs),
        residual_(inputs_.rows(), layout_.outputs),
        hidden_(inputs_.rows(), kPanel),
        weights_(setup.max_nodes + 1, layout_.outputs) {
    for (Index row = 0; row < inputs_.rows(); row += kTileRows<double>) {
      const Index count = std::min(kTileRows<double>, inputs_.rows() - row);
      setup.activation.read_inputs<double>(setup.sample.encoding, setup.sample.x, row,
                                           inputs_.middleRows(row, count));
      for (Index j = 0; j < layout_.outputs; ++j)
        setup.sample.targets.read(setup.sample.y, j, row, count, &targets_(row, j));
    }
    guide_.rows = inputs_.rows();
    guide_.x.leftCols(guide_.rows) = inputs_.leftCols(layout_.features).transpose();
  }

  Index prepare(const Nodes& nodes, const Factor& factor) override {
    const auto end_of_round = [](Index start) { return start + std::max<Index>(8, start / 2); };
    const Index size = nodes.size - nodes.links;
    Index start = 0;
    while (end_of_round(start) <= size) start = end_of_round(start);
    if (start != learned_) learn(nodes, factor, nodes.links + (learned_ = start));
    return end_of_round(start) - size;
  }

  void draw(std::uint64_t index, VectorBlock node) override {
    Random random(seed_, index);
    guide_.draw(random, node);
    // A guided node lies on a row or between two. Jitter keeps their cells out of the model.
    const Index d = layout_.features;
    if (activation_.radial) {
      const double jitter = kJitter / std::sqrt(node[d] * static_cast<double>(d));
      for (double& centre : node.head(d)) centre += jitter * random.bell();
    } else {
      node *= random.log_uniform(1 - kJitter, 1 + kJitter);
      node[d] += kJitter * activation_.unit_spread * random.bell();
    }
  }

 private:
  void learn(const Nodes& nodes, const Factor& factor, Index count) {
    const Index ones = layout_.intercept;
    factor.solve(weights_.topRows(ones + count));
    residual_.leftCols(layout_.outputs) = targets_;
    if (ones == 1) residual_.rowwise() -= weights_.row(0);
    for (Index first = 0; first < count; first += kPanel) {
      auto H = hidden_.leftCols(std::min(kPanel, count - first));
      nodes.evaluate<double>(inputs_, nodes.lifted().middleCols(first, H.cols()), first, nullptr,
                             H);
      multiply<double>(H, weights_.middleRows(ones + first, H.cols()), residual_, Into::subtract);
    }
    guide_.residual.leftCols(guide_.rows) = residual_.transpose();
    guide_.learn_relevance(nodes.parameters, weights_.middleRows(ones, count));
  }

  const Activation& activation_;
  const std::uint64_t seed_;
  const Layout layout_;
  Guide guide_;
  Buffer<double> inputs_, targets_, residual_, hidden_, weights_;
  Index learned_ = -1;
};

}  // namespace

std::unique_ptr<Sampler> make_data_sampler(const SamplerSetup& setup) {
  return std::make_unique<DataSampler>(setup);
}

}  // namespace growelm::GROWELM_SIMD
