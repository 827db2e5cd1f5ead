// The term of smooth nodes: activation(w·x + b), or exp(−b·‖x − w‖²) if they are radial.
//
// Its arrays are "parameters", which is [w; b] with a column a node, and "coef".
#include "growelm/model/nodes.hpp"

#include "growelm/linalg/products.hpp"
#include "growelm/model/sparse_product.hpp"
#include "growelm/terms/node_proposer.hpp"

namespace growelm::GROWELM_SIMD {
namespace {

// Integrated gradients, in closed form, along straight paths from a few starts. `lifted_t` is
// (L, lifted features), and `coef` is (L, m).
class IntegratedGradients final : public Attribution {
 public:
  // The starts are the first background rows, moved so that their mean is that of all.
  IntegratedGradients(const Activation& activation, Matrix<double> lifted_t, Matrix<double> coef,
                      const Background& background)
      : activation_(activation),
        columns_(background.columns),
        lifted_t_(std::move(lifted_t)),
        coef_(std::move(coef)) {
    constexpr Index kPaths = 6;  // each costs about as much as a prediction, for each output
    const Matrix<double>& rows = background.features;
    starts_.setOnes(
        activation.radial ? 1 : std::clamp<Index>(kPaths / coef_.cols(), 1, rows.rows()),
        lifted_t_.cols());
    auto x = starts_.leftCols(rows.cols());
    x = rows.topRows(x.rows());
    x.rowwise() -= x.colwise().mean().eval();
    x.rowwise() += rows.colwise().mean();
    if (activation.radial) starts_.rightCols(1) = x.rowwise().squaredNorm();
    const auto activated = [&](Matrix<double> z) {
      return activation.apply(z.data(), z.size()), z;
    };
    constexpr double step = 1e-5;
    start_z_ = starts_.lazyProduct(lifted_t_.transpose());
    start_h_ = activated(start_z_);
    start_slope_ =
        (activated(start_z_.array() + step) - activated(start_z_.array() - step)) / (2 * step);
    baseline = coef_.transpose() * start_h_.colwise().mean().transpose();
  }

  void add_shares(FeatureTile& tile, Block<double> shares) const override {
    const Index L = coef_.rows(), m = coef_.cols(), features = static_cast<Index>(columns_.size());
    const ConstBlock<double> x = tile.inputs<double>();
    if (L == 0) return;
    Block<double> space = tile.workspace(4 * L + x.cols() + features * m);
    auto z = space.leftCols(L), h = space.middleCols(L, L), slopes = space.middleCols(2 * L, L),
         weighted = space.middleCols(3 * L, L), gradient = space.middleCols(4 * L, x.cols());
    auto by_feature = space.rightCols(features * m).setZero();
    multiply<double>(x, lifted_t_, z, Into::assign, Second::transposed);
    h = z;
    for (Index l = 0; l < L; ++l) activation_.apply(&h(0, l), h.rows());

    const auto share = 1 / static_cast<double>(starts_.rows());
    for (Index start = 0; start < starts_.rows(); ++start) {
      const auto step = [&](Index j) { return x.col(j).array() - starts_(start, j); };
      secants(z, h, start, slopes);
      if (activation_.radial) radial_integrals(x, z, start, slopes);
      for (Index output = 0; output < m; ++output) {
        weighted.noalias() = slopes * (share * coef_.col(output)).asDiagonal();
        multiply<double>(weighted, lifted_t_, gradient);  // its mean along the path
        if (activation_.radial) {
          // It also has a part along the step itself, whose size is what the sum still lacks.
          Eigen::ArrayXd lack =
              share * ((h.rowwise() - start_h_.row(start)) * coef_.col(output)).array();
          Eigen::ArrayXd length = Eigen::ArrayXd::Constant(x.rows(), 1e-300);
          for (Index j = 0; j < features; ++j) {
            gradient.col(j) += 2 * starts_(start, j) * gradient.col(features + 1);
            lack -= step(j) * gradient.col(j).array();
            length += step(j).square();
          }
          for (Index j = 0; j < features; ++j) gradient.col(j).array() += lack * (step(j) / length);
        }
        for (Index j = 0; j < features; ++j)
          by_feature.col(j * m + output).array() += step(j) * gradient.col(j).array();
      }
    }
    for (Index j = 0; j < features; ++j)
      shares.middleRows(columns_[j] * m, m) += by_feature.middleCols(j * m, m).transpose();
  }

 private:
  // z is linear along the path, so the mean slope of a node is its secant.
  void secants(const ConstBlock<double>& Z, const ConstBlock<double>& H, Index start,
               Block<double> slopes) const {
    constexpr double kMinRise = 1e-11;  // below it, the slope at the start stands for the secant
    for (Index l = 0; l < Z.cols(); ++l) {
      const double z0 = start_z_(start, l), h0 = start_h_(start, l),
                   slope0 = start_slope_(start, l);
      const double *z = Z.col(l).data(), *h = H.col(l).data();
      double* __restrict slope = &slopes(0, l);
      for (Index i = 0, n = Z.rows(); i < n; ++i) {
        const double rise = z[i] - z0, secant = (h[i] - h0) / rise;
        slope[i] = std::abs(rise) > kMinRise ? secant : slope0;
      }
    }
  }

  // Along the path, z = z₀ + p·t − a·t². The mean of exp(z) is a difference of error functions.
  void radial_integrals(const ConstBlock<double>& x, const ConstBlock<double>& Z, Index start,
                        Block<double> slopes) const {
    constexpr double kHalfRootOfPi = 0.886226925452758, kMinBend = 1e-8;
    const Index features = x.cols() - 2;
    for (Index i = 0; i < x.rows(); ++i) {
      const double length = (x.row(i) - starts_.row(start)).head(features).squaredNorm();
      for (Index l = 0; l < Z.cols(); ++l) {
        const double a = -lifted_t_(l, features + 1) * length, z0 = start_z_(start, l);
        if (a < kMinBend) continue;
        const double root = std::sqrt(a), peak = (Z(i, l) - z0 + a) / (2 * root);
        slopes(i, l) = kHalfRootOfPi / root * std::exp(std::min(0.0, z0 + peak * peak)) *
                       (std::erf(root - peak) + std::erf(peak));
      }
    }
  }

  const Activation& activation_;
  const std::vector<Index>& columns_;
  const Matrix<double> lifted_t_, coef_;
  Matrix<double> starts_;  // a row each, lifted
  Matrix<double> start_z_, start_h_, start_slope_;
};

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
    return std::make_unique<IntegratedGradients>(
        activation_, lifted_.topRows(size_).template cast<double>(),
        coef_.topRows(size_).template cast<double>() * scales_.asDiagonal(), background);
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

  double sign(Index node) const override { return proposer_.sign(parameters_.col(node)); }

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

  Arrays fitted(const ConstBlock<double>& weights, Vector& intercept) override {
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
