// The term of smooth nodes: activation(w·x + b), or exp(−b·‖x − w‖²) if they are radial.
//
// Its arrays are "parameters", which is [w; b] with a column a node, and "coef".
#include "growelm/model/nodes.hpp"

#include "growelm/linalg/products.hpp"
#include "growelm/model/sparse_product.hpp"
#include "growelm/terms/integrated_gradients.hpp"
#include "growelm/terms/node_proposer.hpp"

namespace growelm::GROWELM_SIMD {
namespace {

// The nodes lie along the SIMD lanes, so one row is as efficient as many.
template <class T>
class SmoothNodes final : public Term {
 public:
  SmoothNodes(const TermData& data, const ConstBlock<double>& nodes_t)
      : activation_(data.activation),
        size_(nodes_t.rows()),
        sparse_(SparseEncoding::of(data.encoding)),
        lifted_(round_up(size_, kLanes<T>), activation_.lifted_size(data.encoding.size())),
        coef_(lifted_.rows(), data.outputs),
        z0_(lifted_.rows(), 1),
        scales_(Vector::Ones(data.outputs)) {
    if (activation_.radial) {
      Matrix<double> lifted(lifted_.cols(), size_);
      activation_.lift_nodes(nodes_t.transpose(), lifted);
      transpose_into<T>(lifted, lifted_.topRows(size_));
    } else {
      lifted_.topRows(size_) = nodes_t.cast<T>();
    }
    lifted_.bottomRows(lifted_.rows() - size_).setZero();
    coef_.setZero();
    const auto& coef = data.array("coef", size_, data.outputs);
    for (Index j = 0; j < data.outputs && size_ > 0; ++j) {
      const double largest = coef.col(j).cwiseAbs().maxCoeff();
      if (std::is_same_v<T, float> && std::isnormal(largest))
        scales_[j] = std::ldexp(1.0, std::ilogb(largest));
      coef_.col(j).head(size_) = (coef.col(j) / scales_[j]).cast<T>();
    }
    if (sparse_) fold_rest_into_biases<T, T>(*sparse_, lifted_, z0_);
  }

  Index size() const override { return size_; }
  Index multiplications() const override { return size_ * (lifted_.cols() + 23 + coef_.cols()); }

  void add_outputs(FeatureTile& tile, Block<double> outputs) const override {
    if (std::is_same_v<T, float>) outputs.array().colwise() /= scales_.array();
    sweep(tile, [&](Index row, Index node, const Mapped<T>& hidden) {
      add_cross<T>(coef_.middleRows(node, hidden.rows()), hidden,
                   outputs.middleCols(row, hidden.cols()));
    });
    if (std::is_same_v<T, float>) outputs.array().colwise() *= scales_.array();
  }

  void write_hidden(FeatureTile& tile, Block<double> out) const override {
    sweep(tile, [&](Index row, Index node, const Mapped<T>& hidden) {
      const Index count = std::min(hidden.rows(), size_ - node);
      out.block(node, row, count, hidden.cols()) = hidden.topRows(count).template cast<double>();
    });
  }

  std::unique_ptr<Attribution> attribution(const Background& background) const override {
    return integrated_gradients(activation_, lifted_.topRows(size_).template cast<double>(),
                                coef_.topRows(size_).template cast<double>() * scales_.asDiagonal(),
                                background);
  }

 private:
  // Calls use(first row, first node, Hᵀ) for blocks that stay in the first-level cache.
  template <class Use>
  void sweep(FeatureTile& tile, Use use) const {
    constexpr Index kRows = 12, kNodes = 192;
    const bool is_sparse = tile.x.is_sparse() && sparse_ && size_ > 0;
    if (!is_sparse) tile.inputs<T>();  // which checks the rows, even if there is no node
    alignas(kCacheLine) T values[kNodes * kRows];
    for (Index node = 0; node < lifted_.rows(); node += kNodes)
      for (Index row = 0; row < tile.count; row += kRows) {
        const auto lifted = lifted_.middleRows(node, std::min(kNodes, lifted_.rows() - node));
        Mapped<T> z(values, lifted.rows(), std::min(kRows, tile.count - row),
                    Eigen::OuterStride<>(lifted.rows()));
        if (!is_sparse)
          multiply<T>(lifted, tile.inputs<T>().middleRows(row, z.cols()), z, Into::assign,
                      Second::transposed);
        for (Index i = 0; is_sparse && i < z.cols(); ++i)
          tile.unusual |= sparse_row_product<T, T>(*sparse_, tile.x, tile.first + row + i, lifted,
                                                   z0_.data() + node, &z(0, i));
        activation_.apply(values, z.size());
        use(row, node, z);
      }
  }

  const Activation& activation_;
  const Index size_;
  const std::optional<SparseEncoding> sparse_;
  Buffer<T> lifted_;  // (L, lifted features), with L padded by nodes of no weight
  Buffer<T> coef_;    // (L, m), over scales_
  Buffer<T> z0_;      // for sparse rows
  Vector scales_;     // powers of two, so that float32 holds the weights in any units
};

std::unique_ptr<Term> load_nodes(const TermData& data) {
  const auto& parameters = data.array("parameters", data.encoding.size() + 1, -1);
  if (data.precision == Precision::float32)
    return std::make_unique<SmoothNodes<float>>(data, parameters.transpose());
  return std::make_unique<SmoothNodes<double>>(data, parameters.transpose());
}

// Sigmoids. Each is shifted by about its mean, which saves digits in the Gram matrix.
class TrainableNodes final : public DenseTerm {
 public:
  explicit TrainableNodes(const TermSetup& setup)
      : DenseTerm(setup.set, setup.max_smooth_nodes),
        proposer_(setup),
        parameters_(set_.layout.features + 1, setup.max_smooth_nodes),
        narrow_(parameters_.rows(), parameters_.cols()),
        shifts_(1, parameters_.cols()) {}

  bool propose(const FitState& state, Index room) override {
    const Index count = proposer_.propose(state, parameters_.leftCols(size_ + room));
    narrow_.middleCols(size_, count) = parameters_.middleCols(size_, count).cast<float>();
    const ConstBlock<float> x = set_.features(set_.tile(0));
    Matrix<float> values(std::min<Index>(x.rows(), 16), count);
    evaluate_nodes<float>(sigmoid_, x.topRows(values.rows()), narrow_.middleCols(size_, count),
                          nullptr, 0, nullptr, values);
    shifts_.middleCols(size_, count) = values.colwise().mean().cast<double>();
    size_ += count;
    return count > 0;
  }

  Arrays fitted(const ConstBlock<double>& weights, Vector& intercept) const override {
    intercept -= (shifts_.leftCols(size_) * weights).transpose();
    return {{"parameters", parameters_.leftCols(size_)}, {"coef", weights}};
  }

 private:
  void compute(const RowTile& tile, Index first, Block<float> out) override {
    evaluate_nodes<float>(sigmoid_, set_.features(tile), narrow_.middleCols(first, out.cols()),
                          &shifts_, first, nullptr, out);
  }

  const Activation& sigmoid_ = find_named(activations(), "sigmoid");
  NodeProposer proposer_;
  Buffer<double> parameters_;
  Buffer<float> narrow_;
  Buffer<double> shifts_;
};

std::pair<std::unique_ptr<TrainableTerm>, Schedule> start_nodes(const TermSetup& setup) {
  const bool has_classes = setup.set.layout.kind != TargetKind::values;
  Schedule schedule{setup.max_smooth_nodes, true, 0.55, 0.1, 2};
  // An average gains from slight overfitting, and large rounds are dear.
  schedule.last_ridge_factor = setup.is_averaged ? 0.5 : 1;
  schedule.slack = !setup.is_averaged ? 0.08 : (has_classes ? 0.4 : 0.2);
  schedule.min_gain = 0.005, schedule.patience = 3;
  schedule.large = 220, schedule.large_gain = 0.05,
  schedule.negligible = 3e-4 * setup.set.layout.outputs;
  return {std::make_unique<TrainableNodes>(setup), schedule};
}

}  // namespace

TermKind nodes_term() { return {"nodes", load_nodes, start_nodes}; }

}  // namespace growelm::GROWELM_SIMD
