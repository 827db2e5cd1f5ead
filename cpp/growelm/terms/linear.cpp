// The linear term: direct links from the features to the outputs, as in an RVFL network.
//
// Its one array is "coef", (features, m).
#include "growelm/linalg/products.hpp"
#include "growelm/terms/terms.hpp"

namespace growelm::GROWELM_SIMD {
namespace {

class Linear final : public Term {
 public:
  explicit Linear(const TermData& data)
      : coef_(data.array("coef", data.encoding.size(), data.outputs)) {}

  Index size() const override { return coef_.rows(); }
  Index multiplications() const override { return coef_.size(); }

  void add_outputs(FeatureTile& tile, Block<double> outputs) const override {
    Block<double> sums = tile.workspace(coef_.cols());
    multiply<double>(tile.inputs<double>().leftCols(size()), coef_, sums);
    outputs += sums.transpose();
  }

  void write_hidden(FeatureTile& tile, Block<double> hidden) const override {
    hidden = tile.inputs<double>().leftCols(size()).transpose();
  }

  std::unique_ptr<Attribution> attribution(const Background& background) const override {
    return std::make_unique<Shares>(coef_, background.columns);
  }

 private:
  struct Shares final : Attribution {
    Shares(const Matrix<double>& coef, const std::vector<Index>& columns)
        : coef(coef), columns(columns) {
      baseline.setZero(coef.cols());
    }
    void add_shares(FeatureTile& tile, Block<double> shares) const override {
      const ConstBlock<double> x = tile.inputs<double>();
      for (Index j = 0; j < coef.rows(); ++j)
        for (Index k = 0; k < coef.cols(); ++k)
          if (coef(j, k) != 0)
            shares.row(columns[j] * coef.cols() + k) += coef(j, k) * x.col(j).transpose();
    }
    const Matrix<double>& coef;
    const std::vector<Index>& columns;
  };

  const Matrix<double> coef_;
};

constexpr double kFirstRidge = 100;

// It has one round, in which every plain feature joins.
class TrainableLinear final : public DenseTerm {
 public:
  TrainableLinear(const TermSetup& setup, Index count)
      : DenseTerm(setup.set, count),
        features_(setup.plain_features),
        signs_(setup.signs),
        count_(count),
        scales_(Eigen::ArrayXf::Ones(count)) {}

  double sign(Index column) const override { return signs_[features_[column]]; }

  bool propose(const FitState& state, Index) override {
    constexpr Index kLongTable = 40'000;
    if (count_ > 0 && set_.training.count >= kLongTable) scale_rare_columns(state.gradient);
    return size_ = count_, true;
  }

  Arrays fitted(const ConstBlock<double>& weights, Vector&) override {
    RowMajorMatrix coef =
        RowMajorMatrix::Zero(size_ > 0 ? set_.layout.features : 0, weights.cols());
    for (Index k = 0; k < size_; ++k) coef.row(features_[k]) = scales_[k] * weights.row(k);
    return {{"coef", coef}};
  }

 private:
  // A long table's validation rows hardly hold a rare flag, and the ridge that they choose would
  // erase it. So a column is scaled up until Σ w·x² outweighs the ridge, if it passes a score test
  // twice: with the variance of all rows, and with that of its own, which takes several that agree.
  void scale_rare_columns(const Matrix<float>& gradient) {
    constexpr double kWantedSquares = 25 * kFirstRidge, kMaxScale = 32, kZ = 5, kOwnZ = 2;
    const RowRange& rows = set_.training;
    const Index m = gradient.cols();
    Matrix<double> sums(count_, 2 * m + 1);  // of x·g, (x·g)² and w·x²
    set_.sum_tiles(rows, sums, [&](const RowTile& tile, Block<double> sum) {
      const ConstBlock<float> features = set_.features(tile);
      for (Index k = 0; k < count_; ++k) {
        const auto x = features.col(features_[k]).array();
        for (Index j = 0; j < m; ++j) {
          const auto scores = x * gradient.col(j).segment(tile.first, tile.count).array();
          sum(k, j) += scores.sum(), sum(k, m + j) += scores.square().sum();
        }
        sum(k, 2 * m) += (x.square() * tile.of(set_.weights)).sum();
      }
    });
    const double weight = set_.weights.segment(rows.first, rows.count).cast<double>().sum();
    for (Index j = 0; j < m; ++j) {
      const double variance =
          gradient.col(j).segment(rows.first, rows.count).cast<double>().squaredNorm() / weight;
      for (Index k = 0; k < count_; ++k) {
        const double squares = sums(k, 2 * m);
        if (square(sums(k, j)) >
            std::max(kZ * kZ * variance * squares, kOwnZ * kOwnZ * sums(k, m + j)))
          scales_[k] =
              static_cast<float>(std::clamp(std::sqrt(kWantedSquares / squares), 1.0, kMaxScale));
      }
    }
  }

  void compute(const RowTile& tile, Index first, Block<float> out) override {
    const ConstBlock<float> x = set_.features(tile);
    for (Index k = 0; k < out.cols(); ++k)
      out.col(k) = scales_[first + k] * x.col(features_[first + k]);
  }

  const std::vector<Index>& features_;
  const Vector& signs_;
  const Index count_;
  Eigen::ArrayXf scales_;
};

std::pair<std::unique_ptr<TrainableTerm>, Schedule> start_linear(const TermSetup& setup) {
  constexpr Index kMinRows = 6, kMaxFeatures = 400, kMaxOutputs = 32;
  auto count = static_cast<Index>(setup.plain_features.size());
  count *= setup.set.training.count >= kMinRows && count <= kMaxFeatures &&
           setup.set.layout.outputs <= kMaxOutputs;
  return {std::make_unique<TrainableLinear>(setup, count),
          Schedule{count, false, 0.9, kFirstRidge, 8}};
}

}  // namespace

TermKind linear_term() {
  return {
      "linear",
      [](const TermData& data) -> std::unique_ptr<Term> { return std::make_unique<Linear>(data); },
      start_linear};
}

}  // namespace growelm::GROWELM_SIMD
